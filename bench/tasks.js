// Context bytes and turns for whole tasks over real MCP servers: with direct calls, with Pi's
// codemode, and with toolcrib. With $TRANSCRIPT set, each call and its reply go to stderr.
import assert from "node:assert/strict";
import { join } from "node:path";
import { makeAgentDir } from "./support/crib.js";
import { selectCases } from "./support/options.js";
import { formatNumber, printTable } from "./support/table.js";
import { ARMS } from "./support/task-arms.js";
import { computeSum } from "./support/timing.js";
import { createTaskWorkspace } from "./workloads/task-workspace.js";
import { BULK_TASKS, SMALL_TASKS } from "./workloads/tasks.js";

// The tasks share a workspace, and in this order none changes the answer of a later one.
const TASKS = [...BULK_TASKS, ...SMALL_TASKS];
const ARM_NAMES = Object.keys(ARMS);

/** Runs `task` and checks its answer. Counts each call's name and arguments, and each reply. */
async function measureTask(arm, task, directory) {
  const cost = { promptBytes: arm.promptBytes, exchangeBytes: 0, turnCount: 0 };
  async function takeTurn(calls, callTools) {
    const replies = await callTools(calls);
    const texts = calls.flatMap(({ tool, args }, i) => [tool + JSON.stringify(args), replies[i]]);
    if (process.env.TRANSCRIPT) console.error([`--- ${task.name}`, ...texts].join("\n"));
    cost.exchangeBytes += Buffer.byteLength(texts.join(""));
    cost.turnCount++;
    return replies.join("\n");
  }

  const reply = await arm.runTask(task, takeTurn);
  const answer = task.readAnswer?.(directory) ?? reply;
  assert.ok(answer.includes(task.expected), `${task.name}: expected ${task.expected} in ${answer}`);
  return cost;
}

/** Runs `tasks` in a new workspace, with the servers in `serverNames` or else with all. */
async function measureArm(openArm, tasks, serverNames) {
  const directory = join(makeAgentDir(), "work");
  const servers = Object.entries(createTaskWorkspace(directory));
  const selected = servers.filter(([name]) => serverNames?.includes(name) ?? true);
  const arm = await openArm(Object.fromEntries(selected), directory);
  const costs = [];
  try {
    for (const task of tasks) costs.push(await measureTask(arm, task, directory));
  } finally {
    await arm.close();
  }
  return costs;
}

/** Resolves to `[task, [direct, codemode, toolcrib]]` for each of `tasks`. */
async function measureArms(tasks, serverNames) {
  const costs = await Promise.all(
    Object.values(ARMS).map((openArm) => measureArm(openArm, tasks, serverNames)),
  );
  return tasks.map((task, index) => [task, costs.map((armCosts) => armCosts[index])]);
}

const getTotalBytes = ({ promptBytes, exchangeBytes }) => promptBytes + exchangeBytes;

function formatBytes([direct, codemode, toolcrib]) {
  return [direct, codemode, toolcrib, (toolcrib / direct).toFixed(2)];
}

function printCosts(title, method, costsByTask) {
  function createRow(name, tasks) {
    const sumCosts = (getValue) =>
      ARM_NAMES.map((_, arm) =>
        computeSum(tasks.map((task) => getValue(costsByTask.get(task)[arm]))),
      );
    return [
      name,
      ...formatBytes(sumCosts(getTotalBytes)),
      sumCosts((cost) => cost.exchangeBytes)
        .map(formatNumber)
        .join(" / "),
      sumCosts((cost) => cost.turnCount).join(" / "),
    ];
  }

  printTable(
    title,
    `${method} The last two columns are ${ARM_NAMES.join(" / ")}.`,
    ["Task", "Direct", "codemode", "toolcrib", "toolcrib / direct", "Without the prompt", "Turns"],
    Object.entries({ small: SMALL_TASKS, bulk: BULK_TASKS }).flatMap(([size, tasks]) => [
      ...tasks.map((task) => createRow(task.name, [task])),
      createRow(`**All ${tasks.length} ${size} tasks**`, tasks),
    ]),
  );
}

async function reportAllServers() {
  const costsByTask = new Map(await measureArms(TASKS));
  const promptSizes = costsByTask
    .get(TASKS[0])
    .map(({ promptBytes }, arm) => `${ARM_NAMES[arm]} ${formatNumber(promptBytes)}`);
  printCosts(
    "Tasks with six servers",
    `Bytes in the model's context. Each figure includes the prompt: ${promptSizes.join(", ")}.`,
    costsByTask,
  );
}

async function reportNeededServers() {
  const entries = [];
  for (const tasks of Map.groupBy(TASKS, ({ servers }) => servers.join()).values()) {
    entries.push(...(await measureArms(tasks, tasks[0].servers)));
  }
  printCosts(
    "Tasks with only the servers that each needs",
    "The same with one server, or two for the import. This is the best case for direct calls.",
    new Map(entries),
  );
}

for (const report of selectCases({ all: reportAllServers, needed: reportNeededServers })) {
  await report();
}
