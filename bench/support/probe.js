// probe.js KIND RUNTIME: a measurement that needs a Node process of its own. Prints JSON.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { drivers } from "../peers/index.js";
import { readCpuMs, readPssMiB } from "./proc.js";
import { measureDuration } from "./timing.js";

const STABILIZATION_MS = 1000;
const IDLE_MS = 2000;
const WAITING_CELL_COUNT = 20;

/** Times open() and the first reply. This includes Pi's compilation and the others' spawning. */
async function timeFirstReply(open, code, tools) {
  let runtime;
  const { ms, value } = await measureDuration(async () => {
    runtime = await open();
    return runtime.run(code, tools);
  });
  await runtime.close();
  assert.equal(value.text, "hi", value.error);
  return { ms };
}

const echo = { description: "Returns its input.", run: async (input) => input };
const measureStartup = (open) => timeFirstReply(open, 'text("hi")');
const measureFirstCall = (open) => timeFirstReply(open, 'text(await tools.echo("hi"))', { echo });

/** Starts cells that each wait for a tool, and resolves to a function that lets them finish. */
async function startWaitingCells(runtime) {
  const barrier = Promise.withResolvers();
  const arrivals = Array.from({ length: WAITING_CELL_COUNT }, () => Promise.withResolvers());
  function run(index) {
    arrivals[index].resolve();
    return barrier.promise;
  }
  const tools = { slow: { description: "Waits.", run } };
  const cells = [];
  for (const [index, arrival] of arrivals.entries()) {
    cells.push(runtime.run(`text(await tools.slow("${index}"))`, tools));
    await Promise.race([arrival.promise, cells.at(-1)]);
  }

  return async () => {
    barrier.resolve("done");
    for (const cell of await Promise.all(cells)) assert.equal(cell.text, "done", cell.error);
  };
}

async function measureMemory(open) {
  const bare = readPssMiB([process.pid]);
  const runtime = await open();
  async function measureStableMemory() {
    await sleep(STABILIZATION_MS);
    const pids = runtime.listPids();
    return readPssMiB(pids) - (pids.includes(process.pid) ? bare : 0);
  }

  await runtime.run(";");
  const idle = await measureStableMemory();
  const pids = runtime.listPids();
  const before = readCpuMs(pids);
  await sleep(IDLE_MS);
  const idleCpu = ((readCpuMs(pids) - before) * 1000) / IDLE_MS;

  const release = await startWaitingCells(runtime);
  const parked = await measureStableMemory();
  await release();
  const released = await measureStableMemory();
  await runtime.close();
  return { idle, idleCpu, parked, released };
}

const [kind, name] = process.argv.slice(2);
const { open } = await drivers[name]();
const probes = { start: measureStartup, call: measureFirstCall, memory: measureMemory };
console.log(JSON.stringify(await probes[kind](open)));
