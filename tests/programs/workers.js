// Node workers take turns through Atomics.wait and use libuv's thread pool.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const { pbkdf2 } = require("crypto");
const { once } = require("events");

const WORKERS = 8, ROUNDS = 500, TURN = 0, HASH = 1;

if (isMainThread) {
  const shared = new Int32Array(new SharedArrayBuffer(8));
  const answers = Array.from({ length: WORKERS }, (_, id) =>
    once(new Worker(__filename, { workerData: { id, shared } }), "message"));
  Promise.all(answers).then((keys) => console.log(shared[HASH], keys.join()));
} else {
  const { id, shared } = workerData;
  for (let round = 0; round < ROUNDS; round++) {
    for (let seen; (seen = Atomics.load(shared, TURN)) % WORKERS !== id;) {
      Atomics.wait(shared, TURN, seen);
    }
    const garbage = Array.from({ length: 500 }, (_, i) => ({ value: i * id }));
    shared[HASH] = Math.imul(shared[HASH], 31) + garbage[round].value;
    Atomics.add(shared, TURN, 1);
    Atomics.notify(shared, TURN);
  }
  pbkdf2("weft", `${id}`, 50000, 8, "sha256", (error, key) => {
    if (error) throw error;
    parentPort.postMessage(key.toString("hex"));
  });
}
