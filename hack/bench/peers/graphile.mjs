// Usage: node graphile.mjs PORT JOBS CONCURRENCY.
// Prints the milliseconds from the start of the first job until PostgreSQL holds none.
import { Logger, makeWorkerUtils, run } from "graphile-worker";

const [port, jobs, concurrency] = process.argv.slice(2).map(Number);
const shared = {
  connectionString: `postgres://bench@127.0.0.1:${port}/postgres`,
  logger: new Logger(() => (level, message) => level === "error" && console.error(message)),
};

const utils = await makeWorkerUtils(shared);
const query = (text) => utils.withPgClient((client) => client.query(text));
for (let first = 0; first < jobs; first += 1000) {
  await utils.addJobs(Array.from({ length: Math.min(1000, jobs - first) }, (_, i) => ({ identifier: "Empty", payload: [first + i] })));
}
await query("analyze");

let began;
let started = 0;
let lastStarted;
const allStarted = new Promise((resolve) => (lastStarted = resolve));
const runner = await run({
  ...shared,
  taskList: {
    Empty() {
      began ??= performance.now();
      if (++started === jobs) lastStarted();
    },
  },
  // These are the settings that its own page on performance gives for speed.
  preset: { worker: { concurrentJobs: concurrency, maxPoolSize: concurrency + 1, localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 } },
});
await allStarted;
while ((await query("select 1 from graphile_worker.jobs limit 1")).rowCount > 0);
console.log(performance.now() - began);
await runner.stop();
await utils.release();
