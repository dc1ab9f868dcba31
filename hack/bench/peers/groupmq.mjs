// Usage: node groupmq.mjs fill|work PORT JOBS GROUPS|CONCURRENCY. The worker prints "done" after its last job.
import { Queue, Worker } from "groupmq";
import Redis from "ioredis";

const [mode, ...numbers] = process.argv.slice(2);
const [port, jobs, count] = numbers.map(Number);
const redis = new Redis({ host: "127.0.0.1", port, maxRetriesPerRequest: null });
const queue = new Queue({ redis, namespace: "default" });

if (mode === "fill") {
  for (let first = 0; first < jobs; first += 1000) {
    const batch = Array.from({ length: Math.min(1000, jobs - first) }, (_, i) => first + i);
    await Promise.all(batch.map((n) => queue.add({ groupId: String(n % count), data: [n] })));
  }
  process.exit(0);
} else {
  let completed = 0;
  const worker = new Worker({ queue, handler: async () => {}, concurrency: count });
  worker.on("completed", () => {
    if (++completed === jobs) console.log("done");
  });
  worker.run();
}
