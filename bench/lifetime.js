// Measures startup, termination and idle resource usage of toolcrib and its peers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHeader, createRow, names, openRuntime } from "./support/compare.js";
import { binary, makeAgentDir, openCrib } from "./support/crib.js";
import { rounds as requestedRounds, selectCases } from "./support/options.js";
import { printTable } from "./support/table.js";
import { computeMedian, measureDuration, rotateItems } from "./support/timing.js";

const ROUNDS = requestedRounds ?? 21;
const BURST_SIZE = 40;

const mapRuntimes = (getValue) => Object.fromEntries(names.map((name) => [name, getValue(name)]));

function runProbe(kind, name) {
  const args = [join(import.meta.dirname, "support/probe.js"), kind, name];
  return JSON.parse(execFileSync(process.execPath, args, { timeout: 60_000 }));
}

/** Returns `{ name: median }` of the values that `sample(name)` resolves to. */
async function sampleInterleaved(sample) {
  const samples = mapRuntimes(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of rotateItems(names, round)) samples[name].push(await sample(name));
  }
  return mapRuntimes((name) => computeMedian(samples[name]));
}

/** Returns the time from the termination request for an infinite loop to the end of its cell. */
async function timeTermination(name) {
  const runtime = await openRuntime(name);
  const started = Promise.withResolvers();
  const stop = new AbortController();
  async function run() {
    started.resolve();
    return "";
  }

  const tools = { started: { description: "Signals that the cell has started.", run } };
  const cell = runtime.run('await tools.started(""); for (;;);', tools, stop.signal);
  await Promise.race([started.promise, cell]);
  await sleep(50);
  const { ms, value } = await measureDuration(() => {
    stop.abort();
    return cell;
  });
  await runtime.close();
  assert.equal(value.ok, false);
  return ms;
}

/** Starts BURST_SIZE cells at once on a host of `binary`, and returns the time until all yield. */
async function timeBurst(binary) {
  const code = "yield_control(); await new Promise((resolve) => setTimeout(resolve, 1e5))";
  const previousBinary = process.env.TOOLCRIB_BINARY;
  process.env.TOOLCRIB_BINARY = binary;
  const crib = await openCrib(makeAgentDir());
  process.env.TOOLCRIB_BINARY = previousBinary;
  await crib.exec(";");
  await sleep(100);

  const { ms, value } = await measureDuration(() =>
    Promise.all(Array.from({ length: BURST_SIZE }, () => crib.exec(code))),
  );
  await crib.close();
  await sleep(100);
  assert.ok(value.every(({ status }) => status === "running"));
  return ms;
}

/** $BASELINE may name the program of another build, which is timed in the same run. */
async function measureBurst() {
  const binaries = {
    "this build": binary,
    ...(process.env.BASELINE && { baseline: process.env.BASELINE }),
  };
  const samples = Object.keys(binaries).map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, path] of Object.values(binaries).entries())
      samples[index].push(await timeBurst(path));
  }
  return Object.keys(binaries).map((name, index) => [
    `Start ${BURST_SIZE} live cells, ms (${name})`,
    computeMedian(samples[index]),
  ]);
}

const measureStartup = async () => [
  createRow("Cold start, ms", await sampleInterleaved((name) => runProbe("start", name).ms)),
  createRow(
    "Cold start with a tool call, ms",
    await sampleInterleaved((name) => runProbe("call", name).ms),
  ),
];

const measureTermination = async () => [
  createRow("Terminate an endless loop, ms", await sampleInterleaved(timeTermination)),
];

function measureMemory() {
  const reports = mapRuntimes((name) => runProbe("memory", name));
  const getValues = (key) => mapRuntimes((name) => reports[name][key]);
  return [
    createRow("Idle after one cell, MiB", getValues("idle")),
    createRow("20 waiting cells, MiB", getValues("parked")),
    createRow("A second after their end, MiB", getValues("released")),
    createRow("Idle CPU, ms a second", getValues("idleCpu")).slice(0, -1),
  ];
}

const cases = {
  burst: measureBurst,
  start: measureStartup,
  terminate: measureTermination,
  memory: measureMemory,
};

const rows = [];
for (const measure of selectCases(cases)) rows.push(...(await measure()));
printTable(
  "Start, stop and memory",
  `Times are medians of ${ROUNDS} runs; a cold start runs from opening the runtime in a new Node ` +
    "process to its first reply. Memory is the PSS of the runtime's processes; Pi lives in the " +
    "caller's, so it counts what that has gained.",
  createHeader("Measure"),
  rows,
);
