// Workers are forked by one server process, and are as independent as if they had been spawned.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createFixture, createModernCall, sendHttpRequest, serveHttp } from "../server/support.js";
import {
  isRunning,
  listForkServers,
  listWorkers,
  openCrib,
  readProcFile,
  runCell,
  waitUntil,
  writeFiles,
} from "../support/harness.js";

const WAIT_FOREVER = "yield_control(); await new Promise((resolve) => setTimeout(resolve, 1e6))";

test("each live cell has its own process and its own random numbers", async (t) => {
  const crib = await openCrib(t);
  const code = `text(Math.random()); text(crypto.randomUUID()); ${WAIT_FOREVER}`;
  const replies = await Promise.all(Array.from({ length: 6 }, () => crib.exec(code)));

  assert.equal(new Set(replies.flatMap(({ output }) => output.map(({ text }) => text))).size, 12);
  assert.ok(listWorkers(crib.pid).length >= 6);
  assert.equal(listForkServers(crib.pid).length, 1);
});

test("killing the fork server fails its live cells once, and the next cell runs", async (t) => {
  let callCount = 0;
  const crib = await openCrib(t, { tools: { countCalls: () => ++callCount } });
  const { cellId } = await crib.exec(`await tools.countCalls(); ${WAIT_FOREVER}`);
  const workers = listWorkers(crib.pid);

  process.kill(listForkServers(crib.pid)[0], "SIGKILL");
  assert.match((await crib.wait(cellId)).error, /was killed/);
  await waitUntil(() => !workers.some(isRunning));
  assert.equal(await runCell(crib, "text(await tools.countCalls())"), "2");
});

test("no worker or fork server survives SIGKILL of the host", async (t) => {
  const crib = await openCrib(t);
  await crib.exec("yield_control(); for (;;);");
  const processes = [...listForkServers(crib.pid), ...listWorkers(crib.pid)];

  assert.ok(processes.length >= 2);
  process.kill(crib.pid, "SIGKILL");
  await waitUntil(() => !processes.some(isRunning));
});

test("a stopped fork server does not block the host", async (t) => {
  const crib = await openCrib(t);
  const { cellId } = await crib.exec(WAIT_FOREVER);
  const [server] = listForkServers(crib.pid);

  process.kill(server, "SIGSTOP");
  const replies = Promise.all(Array.from({ length: 4 }, () => runCell(crib, "text(1)")));
  assert.equal((await crib.wait(cellId, { terminate: true })).status, "terminated");
  process.kill(server, "SIGCONT");
  assert.deepEqual(await replies, ["1", "1", "1", "1"]);
});

test("a worker that has run one HTTP client's cell never runs another's", async (t) => {
  const fixture = createFixture(t);
  const tokens = ["first-secret-token", "second-secret-token"];
  writeFiles(fixture.cwd, { tokens: tokens.join("\n") });
  const { url, child } = await serveHttp(fixture, ["--token-file", "tokens"], {});
  const readInputBytes = (pid) => Number(/^rchar: (\d+)/.exec(readProcFile(pid, "io"))?.[1] ?? 0);
  const byteCounts = new Map();

  // A cell's worker is the one that reads its megabyte of input.
  async function findWorker(token) {
    const args = { code: "text(1)", inputs: { padding: "x".repeat(1e6) } };
    await sendHttpRequest(url, createModernCall("exec", args), { token });
    const workers = listWorkers(child.pid);
    const worker = workers.find((pid) => readInputBytes(pid) - (byteCounts.get(pid) ?? 0) >= 1e6);
    for (const pid of workers) byteCounts.set(pid, readInputBytes(pid));
    return worker;
  }

  const workersByClient = [new Set(), new Set()];
  for (let round = 0; round < 12; round++) {
    const worker = await findWorker(tokens[round % 2]);
    if (worker !== undefined) workersByClient[round % 2].add(worker);
  }
  assert.ok(workersByClient.every(({ size }) => size > 0));
  assert.ok(workersByClient[0].isDisjointFrom(workersByClient[1]));
});
