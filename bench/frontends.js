// Measures every feature through every frontend, at its typical size and at ten times that size.
import assert from "node:assert/strict";
import { makeAgentDir } from "./support/crib.js";
import { frontends } from "./support/frontends.js";
import { rounds as requestedRounds, selectCases } from "./support/options.js";
import { formatNumber, printTable } from "./support/table.js";
import { compareMs } from "./support/timing.js";
import { features } from "./workloads/features.js";

const ROUNDS = requestedRounds ?? 7;

async function measureFeature(feature, size) {
  const { tools, run, expected } = feature.createFeature(size);
  const title = feature.formatTitle(formatNumber(size));
  const agentDir = makeAgentDir(tools);
  const opened = [];
  try {
    for (const [name, open] of Object.entries(frontends)) {
      if (name !== "Shell" || !feature.session) opened.push([name, await open(agentDir)]);
    }
    const actions = Object.fromEntries(
      opened.map(([name, frontend]) => [name, () => run(frontend)]),
    );
    const checkOutput = (text, name) =>
      assert.ok(text.includes(expected), `${title}, ${name}: ${text}`);
    const ms = await compareMs(actions, { rounds: ROUNDS, pauseMs: 20, check: checkOutput });
    return [title, ...Object.keys(frontends).map((name) => ms[name])];
  } finally {
    await Promise.all(opened.map(([, frontend]) => frontend.close()));
  }
}

const rows = [];
for (const feature of selectCases(features)) {
  for (const scale of feature.usual ? [1, 10] : [1]) {
    rows.push(await measureFeature(feature, scale * (feature.usual ?? 1)));
  }
}
printTable(
  "Each feature through each frontend",
  `Milliseconds, the median of ${ROUNDS} runs, at the usual size and at ten times it. The shell's ` +
    "times hold the start of toolcrib and of its worker, and MCP's hold the official SDK's client.",
  ["Feature", ...Object.keys(frontends)],
  rows,
);
