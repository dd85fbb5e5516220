// Measures, in Pi: exec against codemode, the two tool_search tools, and the added prompt bytes.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import {
  countPromptBytes,
  createPiOptions,
  defineShellTool,
  execInBackground,
} from "../tests/pi/support.js";
import { runPiToCompletion } from "../tests/support/pi-driver.js";
import { rounds as roundsAsked, selectCases } from "./support/options.js";
import { formatNumber, formatRatio, printTable } from "./support/table.js";
import { computeGeometricMean, computeMedian } from "./support/timing.js";

const ROUNDS = roundsAsked ?? 5;
const STOPWATCH = join(import.meta.dirname, "support/pi-extension.js");
const MANY = join(import.meta.dirname, "../tests/pi/fixtures/generated-tools.js");
const CLOCK = `Milliseconds from Pi's \`tool_execution_start\` to its \`tool_execution_end\`, the median of ${ROUNDS} after a warm-up. Pi is headless and the model is scripted.`;

const generateArray = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const createEmptyCell = (name) => ({ name, code: "text(1)", expected: 1 });
const createBothSizes = (usual, make) => [make(usual), make(10 * usual)];

const WORKLOADS = [
  createEmptyCell("empty cell"),
  ...createBothSizes(10, (n) => ({
    name: `${n} calls in turn`,
    code: `let s = "";
           for (let i = 0; i < ${n}; i++) s += await tools.echo({ input: "x" });
           text(s.length)`,
    expected: n,
  })),
  ...createBothSizes(10, (n) => ({
    name: `${n} calls at once`,
    code: `const calls = Array.from({ length: ${n} }, () => tools.echo({ input: "x" }));
           text((await Promise.all(calls)).join("").length)`,
    expected: n,
  })),
  ...createBothSizes(5000, (n) => ({
    name: `filter ${formatNumber(n)} JSON records`,
    code: `const issues = JSON.parse(await tools.issues({ input: "${n}" }));
           text(issues.filter((issue) => issue.state === "open").length)`,
    expected: n / 4,
  })),
  ...createBothSizes(5000, (n) => ({
    name: `scan ${formatNumber(n)} log lines`,
    code: `const lines = (await tools.log({ input: "${n}" })).split("\\n");
           text(lines.filter((line) => /ERROR .* took=\\d+ms$/.test(line)).length)`,
    expected: n / 4,
  })),
  ...createBothSizes(50, (n) => ({
    name: `print ${n} lines`,
    code: `for (let i = 1; i <= ${n}; i++) text("line of output number " + i)`,
    expected: `number ${n}`,
  })),
  ...createBothSizes(100, (n) => ({
    name: `${formatNumber(n)} lines of source`,
    code: `const rows = [];
           ${generateArray(n, (i) => `rows.push({ path: "src/file-${i}.c", line: ${i} });`).join("\n")}
           text(rows.length)`,
    expected: n,
  })),
];

const PARKED = execInBackground("await new Promise((resolve) => setTimeout(resolve, 1e6))");

/** A large session: its name, and its options for runPiSession(). */
const CROWDS = createBothSizes(1, (n) => [
  `${formatNumber(200 * n)} tools, ${formatNumber(100 * n)} TOML files, ${2 * n} live cells`,
  {
    catalog: 200 * n,
    agentFiles: Object.assign(
      ...generateArray(100 * n, (i) => defineShellTool(`command_${i}`, "true")),
    ),
    first: generateArray(2 * n, () => PARKED),
  },
]);

const root = mkdtempSync(join(tmpdir(), "toolcrib-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

/** Runs `first` and then `steps` in a Pi with `catalog` more tools, all deferred. Times `steps`. */
async function runPiSession({ toolcrib, flags, catalog = 0, agentFiles, first = [], steps = [] }) {
  const env = {
    MANY_TOOLS: String(catalog),
    MANY_EXPOSURE: "deferred",
    TIMES_FILE: join(root, "times.json"),
    XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? join(homedir(), ".local/share"), // the search model
  };
  const options = createPiOptions({ fixtures: [], env, agentFiles });
  if (!toolcrib) Object.assign(options, { extensions: [], agentFiles: {} });
  options.extensions.push(MANY, STOPWATCH);

  rmSync(join(root, "agent"), { recursive: true, force: true });
  const run = await runPiToCompletion({
    ...options,
    root,
    flags,
    mode: "text",
    steps: [...first, ...steps],
  });
  assert.equal(run.results.length, first.length + steps.length, run.stderr);

  const clocks = JSON.parse(readFileSync(env.TIMES_FILE, "utf8"));
  const results = run.results.slice(first.length).map((each) => ({ ...each, ...clocks[each.id] }));
  return { results, bytes: countPromptBytes(run.requests[0]) };
}

/** The first round is the warm-up. */
const repeatRounds = (make) => generateArray(ROUNDS + 1, make).flat();
const getMedianMs = (results, clock = "ms") =>
  computeMedian(results.slice(1).map((each) => each[clock]));

/** Returns the results of running each workload through `tool`. */
async function runScripts(tool, workloads, options) {
  const steps = workloads.flatMap(({ code }) => repeatRounds(() => ({ tool, args: { code } })));
  const { results } = await runPiSession({ ...options, steps });

  return workloads.map(({ code, expected }) => {
    const own = results.filter(({ args }) => args.code === code);
    const output = new RegExp(`^Script completed.*\\D${expected}\\s*$`, "s");
    for (const { text } of own) assert.match(text, output);
    return own;
  });
}

/**
 * Returns a row for each workload: its name, toolcrib's time, codemode's time, and Pi's share of
 * toolcrib's time. Each tool runs in a separate Pi process, since toolcrib also checks codemode's
 * calls against its policy.
 */
async function timeScripts(workloads, options = {}) {
  const flags = ["--tools", "+codemode"];
  const ours = await runScripts("exec", workloads, { ...options, toolcrib: true });
  const theirs = await runScripts("codemode", workloads, { catalog: options.catalog, flags });

  return workloads.map(({ name }, i) => [
    name,
    getMedianMs(ours[i]),
    getMedianMs(theirs[i]),
    getMedianMs(ours[i], "nestedMs") || "",
  ]);
}

const HEADER = ["Workload", "toolcrib", "Pi", "Ratio"];
const appendRatio = ([name, ours, theirs, ...more]) => [
  name,
  ours,
  theirs,
  formatRatio(theirs / ours),
  ...more,
];

async function measureScripts() {
  const rows = await timeScripts(WORKLOADS);
  for (const [name, options] of CROWDS) {
    rows.push(...(await timeScripts([createEmptyCell(`empty cell among ${name}`)], options)));
  }

  const mean = computeGeometricMean(rows.map(([, ours, theirs]) => theirs / ours));
  const method =
    "The same script through `exec`, and through `codemode` in a Pi without toolcrib. The last column is the part of toolcrib's time in which Pi was running one of the cell's calls.";
  printTable(
    "Scripts inside Pi",
    `${method} ${CLOCK}`,
    [...HEADER, "In Pi's calls"],
    [...rows.map(appendRatio), ["geometric mean", "", "", formatRatio(mean), ""]],
  );
}

async function timeSearch(catalog) {
  const steps = repeatRounds((round) => ({
    tool: "tool_search",
    args: { query: `record of type ${100 + round}`, limit: 1 },
  }));
  const runs = [
    await runPiSession({ toolcrib: true, catalog, steps }),
    await runPiSession({ flags: ["--tools", "+tool_search,+codemode"], catalog, steps }),
  ];

  for (const [round, { text }] of runs.flatMap(({ results }) => [...results.entries()])) {
    assert.match(text, new RegExp(`^Loaded.*record_${100 + round}\\b`, "s"));
  }
  return {
    row: [`${formatNumber(catalog)} tools`, ...runs.map(({ results }) => getMedianMs(results))],
    bytes: runs.map(({ bytes }) => bytes),
  };
}

async function measureSearch() {
  const usual = await timeSearch(200);
  const large = await timeSearch(2000);
  const { bytes: bare } = await runPiSession({});

  const method =
    "The same query through both `tool_search` tools; each loads one tool. toolcrib has its search model, and embeds the catalog in the background meanwhile.";
  printTable(
    "Search inside Pi",
    `${method} ${CLOCK}`,
    HEADER,
    [usual.row, large.row].map(appendRatio),
  );
  printTable(
    "Prompt bytes",
    "What the first request's system prompt and tool list gain over a plain Pi, with 2,000 deferred tools. Each figure includes one path to a manual.",
    ["Tools", "Bytes"],
    [
      ["toolcrib: exec, wait and tool_search", large.bytes[0] - bare],
      ["Pi: codemode and tool_search", large.bytes[1] - bare],
    ],
  );
}

for (const part of selectCases({ scripts: measureScripts, search: measureSearch })) await part();
