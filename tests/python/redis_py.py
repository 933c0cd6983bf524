"""What an application does with redis-py, in both protocols. Usage: redis_py.py PORT"""

import asyncio
import sys

import redis
import redis.asyncio

ADDRESS = {"host": "127.0.0.1", "port": int(sys.argv[1]), "socket_timeout": 60}


def strings_and_keys(client):
    assert client.set("name", b"a\x00b", ex=9000, nx=True)
    assert client.get("name") == b"a\x00b"
    assert 8000 < client.ttl("name") <= 9000
    assert client.mset({f"key:{index}": index for index in range(500)})
    assert len(set(client.scan_iter("key:*"))) == 500
    assert client.incrbyfloat("key:1", 0.5) == 1.5
    assert client.info()["db0"]["keys"] == 501
    assert client.config_get("appendfsync") == {"appendfsync": "everysec"}


def collections(client):
    assert client.hset("user", mapping={"name": "ada", "age": 36}) == 2
    assert client.hgetall("user") == {b"name": b"ada", b"age": b"36"}
    assert client.rpush("jobs", "a", "b") == 2
    assert list(client.blpop(["none", "jobs"], 1)) == [b"jobs", b"a"]
    assert client.sadd("tags", "x", "y") == 2
    assert set(client.smembers("tags")) == {b"x", b"y"}
    assert client.zadd("rank", {"ada": 1.5, "bob": 1}) == 2
    assert client.zscore("rank", "ada") == 1.5
    entry = client.xadd("events", {"kind": "login"})
    assert client.xrange("events") == [(entry, {b"kind": b"login"})]


def transactions(client):
    assert client.pipeline().incr("left").decr("right").execute() == [1, -1]
    with client.pipeline() as pipeline:
        pipeline.watch("left")
        client.incr("left")
        pipeline.multi()
        pipeline.set("left", 0)
        try:
            pipeline.execute()
        except redis.WatchError:
            pass
    assert client.get("left") == b"2"


def messages(client):
    with client.pubsub() as listener:
        listener.subscribe("news")
        assert listener.get_message(timeout=60)["type"] == "subscribe"
        assert client.publish("news", "hello") >= 1
        assert listener.get_message(timeout=60)["data"] == b"hello"


async def concurrent_tasks(options):
    async with redis.asyncio.Redis(**ADDRESS, **options) as client:
        counts = await asyncio.gather(*(client.incr("visits") for _ in range(20)))
    assert sorted(counts) == list(range(1, 21))


for options in ({}, {"protocol": 2}, {"protocol": 3}):
    with redis.Redis(**ADDRESS, **options) as client:
        client.flushall()
        for check in (strings_and_keys, collections, transactions, messages):
            check(client)
    asyncio.run(concurrent_tasks(options))
