// Usage: node node-redis.js URL
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createClient, WatchError } from "redis";

const connect = () => createClient({ url: process.argv[2] }).on("error", assert.ifError).connect();
const [client, other] = await Promise.all([connect(), connect()]);

const keys = Array.from({ length: 500 }, (_, index) => `key:${index}`);
await Promise.all(keys.map((key) => client.set(key, key)));
assert.deepEqual(await client.mGet(keys), keys);
const scanned = [];
for await (const page of client.scanIterator({ MATCH: "key:*" })) scanned.push(...page);
assert.deepEqual(new Set(scanned), new Set(keys));

const replies = await client.multi().zAdd("rank", { score: 1.5, value: "ada" }).zScore("rank", "ada").exec();
assert.deepEqual(replies, [1, 1.5]);
await client.watch("stock");
await other.set("stock", "1");
await assert.rejects(client.multi().decr("stock").exec(), WatchError);

const id = await client.xAdd("events", "*", { kind: "sale" });
const [entry] = await client.xRange("events", "-", "+");
assert.deepEqual([entry.id, entry.message.kind], [id, "sale"]);
assert.match(await client.sendCommand(["CLIENT", "INFO"]), /lib-name=node-redis/);

const inbox = new EventEmitter();
await other.subscribe("news", (message) => inbox.emit("message", message));
const heard = once(inbox, "message");
assert.equal(await client.publish("news", "hello"), 1);
assert.deepEqual(await heard, ["hello"]);

await Promise.all([client.close(), other.close()]);
