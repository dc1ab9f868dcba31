// Calls one method of node-resque's Queue and prints the answer as JSON:
//   node client.js HOST:PORT METHOD ARGUMENTS_AS_JSON
// @ts-check
const { Queue } = require("node-resque");

/** @param {string} address @param {string} method @param {string} args */
async function main(address, method, args) {
  const [host, port] = address.split(":");
  const queue = new Queue({ connection: { host, port: Number(port) } });
  await queue.connect();
  const answer =
    method === "retryFirstFailed"
      ? await queue.retryAndRemoveFailed((await queue.failed(0, 0))[0])
      : await queue[method](...JSON.parse(args));
  console.log(JSON.stringify(answer ?? null));
  await queue.end();
}

main(process.argv[2], process.argv[3], process.argv[4]);
