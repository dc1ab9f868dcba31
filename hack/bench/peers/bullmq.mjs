// Usage: node bullmq.mjs fill|work PORT JOBS [CONCURRENCY]. The worker prints "done" after its last job.
import { Queue, Worker } from "bullmq";

const [mode, ...numbers] = process.argv.slice(2);
const [port, jobs, concurrency] = numbers.map(Number);
const connection = { host: "127.0.0.1", port };

if (mode === "fill") {
  const queue = new Queue("default", { connection });
  for (let first = 0; first < jobs; first += 1000) {
    const batch = Array.from({ length: Math.min(1000, jobs - first) }, (_, i) => first + i);
    await queue.addBulk(batch.map((n) => ({ name: "Empty", data: [n], opts: { removeOnComplete: true } })));
  }
  await queue.close();
} else {
  let completed = 0;
  new Worker("default", async () => {}, { connection, concurrency }).on("completed", () => {
    if (++completed === jobs) console.log("done");
  });
}
