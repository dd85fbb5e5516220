// Measures the bundled tools: the fast ones against Node's startup, semantic_grep by project size.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createServer } from "node:net";
import { join } from "node:path";
import { ExampleFixture, listenOnLoopback } from "../tests/examples/support/example-fixture.js";
import {
  createVectorGenerator,
  startEndpoint,
  writeExternalIndex,
} from "../tests/examples/support/semantic-index.js";
import { build } from "../tests/support/harness.js";
import { measureLocalIndex } from "./support/semantic-grep.js";
import { formatRatio, printTable } from "./support/table.js";
import { compareMs } from "./support/timing.js";

const DIMENSIONS = 768; // of pi-semantic-grep's default model
const SIZES = [2_000, 20_000];

const cleanups = [];
const context = { after: (cleanup) => cleanups.push(cleanup) };

async function measureQuickTools() {
  const fixture = new ExampleFixture(context);
  const port = await listenOnLoopback(context, createServer());
  for (let i = 0; i < 30; i++) {
    fixture.writeFiles({
      [`../agent/more-skills/s${i}/SKILL.md`]: `---\ndescription: Skill\n---\n${"Step. ".repeat(500)}`,
    });
  }

  const workflow = { name: "Release", description: "When", body: "Step. ".repeat(500) };
  const tools = {
    port_info: ["port-info", [String(port)], undefined, `"pid": ${process.pid}`],
    vent: ["vent", [], { thought: "Slow tests" }, "Appended"],
    workflows_create: ["workflows-create", [], workflow, "Workflow created"],
    more_skills: ["more-skills", ["list"], undefined, "- s29: Skill"],
  };
  const createAction =
    (program, args, input, env = fixture.env) =>
    () =>
      spawnSync(program, args, {
        cwd: fixture.cwd,
        env,
        input: JSON.stringify(input),
        encoding: "utf8",
      });
  const actions = Object.entries(tools).map(([name, [program, args, input]]) => [
    name,
    createAction(join(build, `toolcrib-${program}`), args, input),
  ]);

  const ms = await compareMs(
    {
      node: createAction(process.execPath, ["-e", "0"], undefined, {}),
      ...Object.fromEntries(actions),
    },
    {
      rounds: 41,
      check: ({ status, stdout }, name) =>
        assert.ok(status === 0 && stdout.includes(tools[name]?.[3] ?? ""), name),
    },
  );
  printTable(
    "Bundled tools",
    `Median of 41 runs, from spawn to exit. Node ${process.versions.node} only starts (\`node -e 0\`, with no environment). ` +
      "port_info finds a listener and its owner, workflows_create replaces a file, and more_skills lists 30 skills.",
    ["Tool", "ms", "Node's start, ms", "Faster"],
    Object.keys(tools).map((name) => [name, ms[name], ms.node, formatRatio(ms.node / ms[name])]),
  );
}

/** Reuses 300 vectors, which shortens the setup and does not affect the search time. */
function* generateChunks(count, queryVector) {
  const generateVector = createVectorGenerator(DIMENSIONS, 7);
  const vectors = Array.from({ length: 300 }, () =>
    JSON.stringify(generateVector().map((x) => Math.fround(x / 16))),
  );
  const text = "x".repeat(2000);
  for (let i = 1; i < count; i++)
    yield { file: `f${i}.c`, text, vector: vectors[i % vectors.length] };
  yield { file: "needle.c", text, vector: queryVector };
}

async function measureExternalIndex() {
  const queryVector = createVectorGenerator(DIMENSIONS)();
  const { url } = await startEndpoint(context, queryVector);
  const searches = [1, ...SIZES].map((size) => {
    const fixture = new ExampleFixture(context);
    fixture.writeFiles({
      "package.json": {},
      "../agent/semantic-grep.json": { embeddings: { url } },
    });
    writeExternalIndex(fixture.cwd, generateChunks(size, queryVector)).close();
    return [size, () => fixture.runProgram("toolcrib-semantic-grep", [], { query: "q" })];
  });

  const ms = await compareMs(Object.fromEntries(searches), {
    rounds: 7,
    check: ({ stdout }) => assert.match(stdout, /^## 1\. needle\.c:1-9 score=1\.0000\n/),
  });
  printTable(
    "semantic_grep with an external index",
    `Median of 7 searches, from spawn to exit, in a cached SQLite index with ${DIMENSIONS} numbers a chunk ` +
      "as JSON text. The embedding endpoint is a mock on loopback. The last column leaves out the time for one chunk.",
    ["Chunks", "ms", "µs for each further chunk"],
    [
      ["1", ms[1]],
      ...SIZES.map((size) => [size, ms[size], ((ms[size] - ms[1]) / (size - 1)) * 1000]),
    ],
  );
}

try {
  await measureQuickTools();
  await measureLocalIndex(context);
  await measureExternalIndex();
} finally {
  for (const cleanup of cleanups) cleanup();
}
