// Usage: node bullmq-load.js PORT JOBS
// Adds empty jobs, 50 at a time, while a worker completes and removes them, 50 at a time.
import { Queue, Worker } from "bullmq";

const CONCURRENCY = 50;
const [port, jobs] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };
const queue = new Queue("load", { connection, defaultJobOptions: { removeOnComplete: true } });
const worker = new Worker("load", async () => {}, { connection, concurrency: CONCURRENCY });

let [added, completed] = [0, 0];
const finished = new Promise((resolve, reject) => {
  worker.on("completed", () => ++completed === jobs && resolve()).on("error", reject);
});
async function produce() {
  while (added < jobs) await queue.add("job", { number: added++ });
}
await Promise.all([finished, ...Array.from({ length: CONCURRENCY }, produce)]);
await Promise.all([worker.close(), queue.close()]);
