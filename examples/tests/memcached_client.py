"""Drives the memcached example with pymemcache. Usage: memcached_client.py ADDRESS"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from pymemcache import serde
from pymemcache.client.base import Client


def connect():
    return Client(sys.argv[1], serde=serde.pickle_serde, default_noreply=False, timeout=60)


def count_up(_):
    own = connect()
    for _ in range(100):
        own.incr("count", 1)


client = connect()
# The client tells these types apart by their flags.
items = {"text": "héllo", "number": 7, "bytes": b"\r\n" * 100_000, "list": [1, 2]}
assert client.set_many(items) == []
assert client.get_many([*items, "none"]) == items
assert not client.add("text", "no") and not client.replace("none", "no")
assert client.add("new", "a") and client.replace("new", "b") and client.get("new") == "b"
assert client.delete("new") and not client.delete("new")
assert (client.incr("number", 3), client.decr("number", 99), client.incr("none", 1)) == (
    10,
    0,
    None,
)

client.set("count", 0, noreply=True)
assert client.get("count") == 0
with ThreadPoolExecutor(8) as pool:
    list(pool.map(count_up, range(8)))
assert client.get("count") == 800

assert client.set("past", 1, expire=-1) and client.get("past") is None
assert client.touch("text", expire=1) and not client.touch("none", expire=1)
time.sleep(1.1)
assert client.get("text") is None
assert client.flush_all() and client.get("count") is None
