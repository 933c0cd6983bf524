"""Writes through Sentinel across a failover. Usage: sentinel_client.py SENTINEL_PORT...

Prints "ready" once some writes are confirmed, and expects the primary to be killed then.
"""

import sys
import time

import redis

sentinel = redis.Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1:]], socket_timeout=60)
client = sentinel.master_for("main", socket_timeout=60)
first = sentinel.discover_master("main")
confirmed = []
deadline = time.monotonic() + 90

for number in range(sys.maxsize):
    assert time.monotonic() < deadline, "no new primary took a write"
    try:
        has_moved = sentinel.discover_master("main") != first
        batch = client.pipeline(transaction=False).set(f"key:{number}", number)
        if batch.wait(2, 100).execute()[1] == 2:
            confirmed.append(number)
            if len(confirmed) == 50:
                print("ready", flush=True)
        if has_moved:
            break
    except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError):
        time.sleep(0.05)

assert len(confirmed) >= 50
assert client.mget(f"key:{number}" for number in confirmed) == [b"%d" % n for n in confirmed]
