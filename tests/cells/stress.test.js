// A random mix of completing, failing and terminated cells. STRESS_CELLS=10000 gives the long form.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  defineShellTool,
  getContentText,
  getOutputText,
  killIfRunning,
  listChildren,
  listDescriptors,
  listWorkers,
  openCrib,
  readProcFile,
  runCell,
  waitUntil,
} from "../support/harness.js";

const CELL_COUNT = Number(process.env.STRESS_CELLS ?? 300);
const CONCURRENCY = 4;
const LONG_YIELD_PRAGMA = '// @exec: {"yield_time_ms": 120000}\n';

let state = Number(process.env.STRESS_SEED ?? 1);
function generateRandomInt(n) {
  state = (state * 48271) % 2147483647;
  return state % n;
}

const INFINITE_LOOP = "for (;;);";
const kinds = [
  // [weight, code, what it prints, the error that it ends with]
  [30, (n) => `text(await tools.echo("${n}"))`, String],
  [10, (n) => `store("k${n % 50}", "x".repeat(999)); text(load("k${n % 50}").length)`, () => "999"],
  [8, (n) => `text(await tools.say("${n}"))`, String],
  [8, (n) => `text(${n}); await tools.echo(1); throw Error("thrown")`, String, /thrown/],
  [4, (n) => `text(${n}); Promise.reject(Error("stray"))`, String, /stray/],
  [4, () => "let let", () => "", /SyntaxError/],
  [4, (n) => `tools.nap(""); tools.blockForever(); text(${n})`, String],
  [3, (n) => `text(${n}); try { exit() } catch {} ${INFINITE_LOOP}`, String],
  [3, () => `text((await tools.echo("x".repeat(3e5))).length)`, () => "300000"],
  [
    2,
    () => "text((await Promise.all(Array.from({ length: 2000 }, (_, i) => tools.echo(i)))).length)",
    () => "2000",
  ],
  [
    1,
    () => "const all = []; for (;;) all.push(new Uint8Array(1e7).fill(1))",
    () => "",
    /cell_memory_mb/,
  ],
  [1, () => `for (;;) text("y".repeat(999))`, undefined, /cell_output_mb/],
].flatMap(([weight, ...kind]) => Array(weight).fill(kind));
const nonterminatingScripts = [
  INFINITE_LOOP,
  "for (;;) await tools.echo(1)",
  'for (;;) await tools.say("a")',
  'await tools.nap("")',
];

async function runRandomCell(crib, n, cellIds) {
  const choice = generateRandomInt(100);
  let reply;
  if (choice < 6) {
    reply = await crib.exec(LONG_YIELD_PRAGMA + nonterminatingScripts[generateRandomInt(4)], {
      signal: AbortSignal.timeout(generateRandomInt(15)),
    });
  } else if (choice < 12) {
    const { cellId } = await crib.exec(
      `// @exec: {"yield_time_ms": ${generateRandomInt(8)}}\n${nonterminatingScripts[generateRandomInt(4)]}`,
    );
    reply = await crib.wait(cellId, { terminate: true });
  } else {
    const [code, output, error] = kinds[generateRandomInt(kinds.length)];
    const pending = crib.exec(LONG_YIELD_PRAGMA + code(n));
    if (choice === 12) {
      const workers = listWorkers(crib.pid);
      const index = generateRandomInt(1000) % workers.length;
      if (workers.length > 0) killIfRunning(workers[index]);
    }
    reply = await pending;
    if (!/was killed/.test(reply.error)) {
      assert.match(reply.error ?? reply.status, error ?? /^completed$/, getContentText(reply));
      if (output) assert.equal(getOutputText(reply), output(n));
    }
  }
  if (choice < 12) assert.match(reply.error ?? reply.status, /^terminated$|was killed/);
  assert.ok(!cellIds.has(reply.cellId));
  cellIds.add(reply.cellId);
}

async function measureIdleHost(crib) {
  await runCell(crib, 'await tools.say("a")');
  await waitUntil(() => listChildren(crib.pid).length <= 2); // The fork server and the reaper.
  await waitUntil(() => listWorkers(crib.pid).length <= 2);
  await sleep(300);
  return {
    children: listChildren(crib.pid).length,
    descriptors: listDescriptors(crib.pid).length - listWorkers(crib.pid).length,
    mib: Number(/RssAnon:\s+(\d+)/.exec(readProcFile(crib.pid, "status"))[1]) / 1024,
  };
}

test(`${CELL_COUNT} mixed cells each get one reply, and the host leaks no memory or descriptors`, async (t) => {
  const crib = await openCrib(t, {
    tools: { echo: (input) => input, blockForever: () => new Promise(() => {}) },
    agentFiles: {
      "toolcrib.toml": "[limits]\ncell_memory_mb = 200\ncell_output_mb = 1\njournal_mb = 2",
      "dynamic-tools/say.toml": 'usage = "say"\ncommand = "echo"',
      "dynamic-tools/nap.toml": defineShellTool("sleep 99"),
    },
  });
  const cellIds = new Set();
  let started = 0;
  async function runCellsUpTo(count) {
    const runRemainingCells = async () => {
      while (started < count) await runRandomCell(crib, started++, cellIds);
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, runRemainingCells));
    return measureIdleHost(crib);
  }

  const host = crib.pid;
  const early = await runCellsUpTo(CELL_COUNT / 4);
  const late = await runCellsUpTo(CELL_COUNT);
  t.diagnostic(JSON.stringify({ early, late }));
  assert.equal(cellIds.size, CELL_COUNT);
  assert.equal(crib.pid, host);
  // Either sample may have met a worker that was starting or exiting, and so had only its socket or
  // only its process.
  assert.ok(late.descriptors <= early.descriptors + 2);
  // ASan quarantines freed memory, so under it the leak check at the host's exit is used instead.
  if (!readProcFile(host, "maps").includes("libasan")) assert.ok(late.mib < early.mib + 8);
});
