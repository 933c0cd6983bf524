"""Django's cache back end and redis-py's Lock, each across a crash."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.cache.backends.redis import RedisCache
from redis.exceptions import LockNotOwnedError
from servers import PATIENCE_S, wait_until


def test_django_cache(server):
    cache = RedisCache(server.url, {})
    pages = {f"page:{number}": {"body": "é" * number} for number in range(200)}
    cache.set_many(pages, timeout=9000)
    assert cache.add("visits", 1, timeout=None)
    assert not cache.add("visits", 7)
    assert cache.incr("visits", 4) == 5
    cache.set("brief", "soon gone", timeout=1)
    cache.set("kept", "touched", timeout=9000)
    assert cache.touch("kept", None)
    cache.delete_many(["page:0", "page:1"])

    server.crash()
    cache = RedisCache(server.url, {})
    assert cache.get_many(pages) == dict(list(pages.items())[2:])
    assert cache.decr("visits") == 4
    assert cache.get_or_set("kept", "lost") == "touched"
    assert server.client().ttl(cache.make_key("kept")) == -1
    assert 8000 < server.client().ttl(cache.make_key("page:2")) <= 9000
    wait_until(lambda: not cache.has_key("brief"), "an entry to expire")
    cache.clear()

    server.crash()
    assert server.client().dbsize() == 0


def test_lock_keeps_its_owner_and_deadline(server):
    client = server.client()
    held, rival = client.lock("held", timeout=1000), client.lock("held")
    brief = client.lock("brief", timeout=1)
    assert held.acquire() and held.extend(8000) and brief.acquire()
    with client.lock("released"):
        pass

    server.crash()
    assert held.owned() and not rival.acquire(blocking=False)
    assert 8000 < client.ttl("held") <= 9000
    assert not client.lock("released").locked()
    assert client.lock("brief").acquire(blocking_timeout=PATIENCE_S)
    with pytest.raises(LockNotOwnedError):
        brief.release()
    held.release()
    assert rival.acquire(blocking=False)


def test_lock_excludes(server):
    client = server.client()

    def add_one(_):
        with client.lock("guard", sleep=0.001, blocking_timeout=PATIENCE_S):
            client.set("count", int(client.get("count") or 0) + 1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(200)))
    assert client.get("count") == b"200"
