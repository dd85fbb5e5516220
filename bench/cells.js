// Measures warm cells on toolcrib and its peers. A complete run also generates the README's chart.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SUBJECT } from "./peers/index.js";
import { drawChart } from "./support/chart.js";
import {
  createHeader,
  createRow,
  formatAdvantage,
  getBestPeerValue,
  names,
  openRuntime,
} from "./support/compare.js";
import { root } from "./support/crib.js";
import { isFullRun, rounds as requestedRounds, selectCases } from "./support/options.js";
import { printTable } from "./support/table.js";
import {
  computeGeometricMean,
  computeMedian,
  measureDuration,
  rotateItems,
} from "./support/timing.js";
import { agentWorkloads } from "./workloads/agent.js";
import { engineWorkloads } from "./workloads/engine.js";

const ROUNDS = requestedRounds ?? 21;
const DEADLINE_MS = 10_000; // Codex 0.144 hangs on more than 128 calls at once
const PAUSE_MS = 30; // keeps one cell's teardown out of the next one's time

const getTools = ({ tools }, serial) => (typeof tools === "function" ? tools(serial) : tools);

/** Returns the expected output of a workload, by running it in Node. */
async function computeExpectedText(workload) {
  const AsyncFunction = (async () => {}).constructor;
  const entries = Object.entries(getTools(workload, 0) ?? {});
  const tools = Object.fromEntries(entries.map(([name, { run }]) => [name, run]));
  const texts = [];
  await new AsyncFunction("tools", "text", workload.code)(tools, (text) => texts.push(text));
  return texts.join("\n");
}

/** Times one cell. A model never sends the same source twice, so each run must miss the engine's cache. */
async function timeCell(runtime, workload, round) {
  const code = `${workload.code}\n// ${round}`;
  const tools = getTools(workload, round);
  const timeout = sleep(DEADLINE_MS, { error: "no reply" }, { ref: false });
  await sleep(PAUSE_MS);
  return measureDuration(() => Promise.race([runtime.run(code, tools), timeout]));
}

/** Runs the workload once on each runtime that has not failed it. Restarts a runtime that fails. */
async function runRound(runtimes, { workload, expected, samples }, round) {
  for (const name of rotateItems([...samples.keys()], round)) {
    const { ms, value } = await timeCell(runtimes[name], workload, round);
    if (value.ok && value.text === expected) {
      if (round > 0) samples.get(name).push(ms);
      continue;
    }
    console.error(`${name} failed "${workload.title}": ${value.error ?? "wrong output"}`);
    if (name === SUBJECT) process.exitCode = 1;
    samples.delete(name);
    await runtimes[name].close();
    runtimes[name] = await openRuntime(name);
  }
}

const trials = [];
for (const workload of selectCases({ ...engineWorkloads, ...agentWorkloads })) {
  const samples = new Map(names.map((name) => [name, []]));
  trials.push({ workload, expected: await computeExpectedText(workload), samples });
}

// The workloads are interleaved too, as in a real session: no workload runs twice in a row.
const runtimes = {};
try {
  for (const name of names) runtimes[name] = await openRuntime(name);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const trial of trials) await runRound(runtimes, trial, round);
  }
} finally {
  await Promise.all(Object.values(runtimes).map((runtime) => runtime.close()));
}

const results = trials.map(({ workload: { title }, samples }) => {
  const ms = Object.fromEntries(
    [...samples].map(([name, values]) => [name, computeMedian(values)]),
  );
  return { title, ms, ours: ms[SUBJECT], theirs: getBestPeerValue(ms) };
});
const mean = computeGeometricMean(results.map(({ ours, theirs }) => theirs / ours));
printTable(
  "Warm cells beside the peers",
  `Milliseconds through the JS client: the median of ${ROUNDS} interleaved runs after one that ` +
    "warms up. The tools are functions in Node, and each output is checked against Node's own.",
  createHeader("Workload"),
  [
    ...results.map(({ title, ms }) => createRow(title, ms)),
    ["Geometric mean", ...names.map(() => ""), formatAdvantage(mean)],
  ],
);
if (isFullRun && !process.exitCode)
  writeFileSync(join(root, "docs/benchmark.svg"), drawChart(results, mean));
