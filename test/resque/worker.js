// A stock node-resque worker, set up from the variables that the native handler provides.
// Its jobs are those of jobs.php.
// @ts-check
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker } = require("node-resque");

/** @typedef {{dir: string, name: string}} Task */

/** @param {Task} task */
const note = (task) => fs.appendFileSync(`${task.dir}/runs`, `node ${task.name}\n`);

const jobs = {
  Note: async (/** @type {Task} */ task) => note(task),
  Fail: async (/** @type {Task} */ task) => {
    note(task);
    throw new RangeError("out of stock");
  },
  Wait: async (/** @type {Task} */ task) => {
    note(task);
    while (!fs.existsSync(`${task.dir}/go`)) await sleep(10);
  },
};

async function main() {
  const { REDIS_BACKEND = "", REDIS_BACKEND_DB, PREFIX, QUEUE = "" } = process.env;
  const [host, port] = REDIS_BACKEND.split(":");
  const connection = { host, port: Number(port), database: Number(REDIS_BACKEND_DB), namespace: PREFIX };
  const worker = new Worker({ connection, queues: QUEUE.split(","), timeout: 50 }, jobs);
  // node-resque leaves signals to the app.
  process.on("SIGQUIT", () => worker.end().then(() => process.exit(0)));
  await worker.connect();
  await worker.start();
}

main();
