// Usage: node ioredis.js URL
import assert from "node:assert/strict";
import { once } from "node:events";
import { Redis } from "ioredis";

const client = new Redis(process.argv[2]);
client.on("error", assert.ifError);

const keys = Array.from({ length: 500 }, (_, index) => `key:${index}`);
await client.pipeline(keys.map((key) => ["set", key, key])).exec();
assert.deepEqual(await client.mget(keys), keys);
const pages = await client.scanStream({ match: "key:*" }).toArray();
assert.deepEqual(new Set(pages.flat()), new Set(keys));

const replies = await client.multi().hset("user", { name: "ada" }).hgetall("user").exec();
assert.deepEqual(replies, [[null, 1], [null, { name: "ada" }]]);
await assert.rejects(client.incr("user"), /WRONGTYPE/);

client.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('incrby', KEYS[1], ARGV[1])" });
assert.deepEqual([await client.add("sum", 2), await client.add("sum", 3)], [2, 5]);

const other = client.duplicate();
const popped = other.blpop("jobs", 0);
await client.rpush("jobs", "first");
assert.deepEqual(await popped, ["jobs", "first"]);

await other.subscribe("news");
const heard = once(other, "message");
assert.equal(await client.publish("news", "hello"), 1);
assert.deepEqual(await heard, ["news", "hello"]);

await Promise.all([client.quit(), other.quit()]);
