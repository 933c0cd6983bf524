// Usage: node bullmq.js PORT
// Prints "midway" with jobs of every kind unfinished. Some stay so until its input is closed.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { FlowProducer, Queue, Worker } from "bullmq";

const PLAIN_JOBS = 300;
const DELAY_MS = 3000;
const connection = { host: "127.0.0.1", port: Number(process.argv[2]) };
const released = once(process.stdin.resume(), "end");

const handlers = {
  async plain({ data }) {
    if (data === 100) console.log("midway");
    return data * 2;
  },
  delayed: (job) => released.then(() => Date.now() - job.timestamp),
  async retried({ attemptsMade }) {
    if (attemptsMade > 0) await released;
    if (attemptsMade < 2) throw new Error("not yet");
    return attemptsMade;
  },
  child: ({ data }) => (data === 3 ? released.then(() => data) : data),
  parent: async (job) => Object.values(await job.getChildrenValues()).toSorted(),
};

const queue = new Queue("work", { connection });
const flows = new FlowProducer({ connection });
const delayed = await queue.add("delayed", {}, { delay: DELAY_MS });
const retried = await queue.add("retried", {}, { attempts: 3, backoff: 100 });
const children = [1, 2, 3].map((data) => ({ name: "child", queueName: "work", data }));
const { job: parent } = await flows.add({ name: "parent", queueName: "work", children });
const plain = await queue.addBulk(Array.from({ length: PLAIN_JOBS }, (_, index) => ({ name: "plain", data: index + 1 })));
assert.deepEqual([await delayed.getState(), await parent.getState()], ["delayed", "waiting-children"]);

// A job whose reply the crash swallowed comes back as stalled, once its lock has expired.
const recovery = { lockDuration: 5000, stalledInterval: 1000, maxStalledCount: 100 };
const worker = new Worker("work", async (job) => handlers[job.name](job), { connection, concurrency: 8, ...recovery });
for (const part of [queue, flows, worker]) part.on("error", (error) => console.error(error.message));

await released;
while ((await queue.getCompletedCount()) < PLAIN_JOBS + 6) {
  assert.equal(await queue.getFailedCount(), 0);
  await sleep(100);
}
const result = async ({ id }) => (await queue.getJob(id)).returnvalue;
assert.deepEqual(await Promise.all(plain.map(result)), plain.map(({ data }) => data * 2));
assert.ok((await result(delayed)) >= DELAY_MS);
assert.equal(await result(retried), 2);
assert.deepEqual(await result(parent), [1, 2, 3]);
assert.equal(await queue.getJobCountByTypes("waiting", "active", "delayed", "waiting-children"), 0);

await Promise.all([worker.close(), flows.close(), queue.close()]);
