// Usage: node bullmq.mjs fill|flow|work PORT JOBS [CONCURRENCY].
// flow prints the milliseconds that adding took. The worker prints "done" after its last job.
import { FlowProducer, Queue, Worker } from "bullmq";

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
} else if (mode === "flow") {
  const job = (n) => ({ name: "Empty", queueName: "default", data: [n], opts: { removeOnComplete: true } });
  const producer = new FlowProducer({ connection });
  await producer.waitUntilReady();
  const began = performance.now();
  await producer.add({ ...job(-1), children: Array.from({ length: jobs }, (_, n) => job(n)) });
  console.log(performance.now() - began);
  await producer.close();
} else {
  let completed = 0;
  new Worker("default", async () => {}, { connection, concurrency }).on("completed", () => {
    if (++completed === jobs) console.log("done");
  });
}
