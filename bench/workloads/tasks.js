// The tasks of bench/tasks.js. A model wrote their steps in advance; none runs in the benchmark.
//
//   servers       the servers that the task needs
//   queries       what codemode and toolcrib search for in their first turn
//   directTurns   for each turn, a function from the last turn's replies to its parallel calls
//   scripts       a script for each turn. One that parses a text comes after one that samples it
//   deriveAnswer  what a model would compute from the last direct replies, if they are raw data
//   readAnswer    reads the outcome from the workspace, for a task that changes it
//   expected      a substring of the answer
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  COMMITS,
  HOSTS,
  LOG_RECORDS,
  ORDERS,
  PACKAGES,
  SERVICES,
  SOURCE_FILES,
} from "./task-workspace.js";

const createCall = (name, args) => ({ tool: `mcp__${name}`, args });
const readText = (directory, path) => readFileSync(join(directory, path), "utf8");
const listMatches = (text, pattern) => Array.from(text.matchAll(pattern), (match) => match[1]);
const formatNames = (items) => JSON.stringify(items.map(({ name }) => name).sort());

function formatCounts(keys) {
  const counts = {};
  for (const key of keys) counts[key] = (counts[key] ?? 0) + 1;
  return JSON.stringify(counts);
}

/** The steps of a task that takes one call in each turn, and needs to read each whole result. */
const createSingleCallSteps = (...calls) => ({
  directTurns: calls.map((call) => () => [call]),
  scripts: calls.map(
    ({ tool, args }) => `return (await tools.${tool}(${JSON.stringify(args)})).text`,
  ),
});

export const SMALL_TASKS = [
  {
    name: "Read a setting",
    servers: ["filesystem"],
    queries: ["read a text file"],
    ...createSingleCallSteps(createCall("filesystem__read_text_file", { path: "settings.toml" })),
    expected: "port = 8080",
  },
  {
    name: "Edit a line",
    servers: ["filesystem"],
    queries: ["replace text in a file"],
    ...createSingleCallSteps(
      createCall("filesystem__edit_file", {
        path: "settings.toml",
        edits: [{ oldText: "timeout_seconds = 30", newText: "timeout_seconds = 60" }],
      }),
    ),
    readAnswer: (directory) => readText(directory, "settings.toml"),
    expected: "timeout_seconds = 60",
  },
  {
    name: "Convert a time",
    servers: ["time"],
    queries: ["convert time between timezones"],
    ...createSingleCallSteps(
      createCall("time__convert_time", {
        source_timezone: "UTC",
        time: "09:30",
        target_timezone: "Asia/Tokyo",
      }),
    ),
    expected: "T18:30:00+09:00",
  },
  {
    name: "Add two numbers",
    servers: ["everything"],
    queries: ["add two numbers"],
    ...createSingleCallSteps(createCall("everything__get_sum", { a: 1234, b: 4321 })),
    expected: "5555",
  },
  {
    name: "Look up an entity",
    servers: ["memory"],
    queries: ["search the knowledge graph"],
    ...createSingleCallSteps(createCall("memory__search_nodes", { query: "service-42" })),
    expected: SERVICES[42].observations[0],
  },
  {
    name: "Show the last 3 commits",
    servers: ["git"],
    queries: ["git commit log"],
    ...createSingleCallSteps(createCall("git__git_log", { repo_path: ".", max_count: 3 })),
    expected: COMMITS.at(-3).subject,
  },
  {
    name: "Sum a column in SQL",
    servers: ["sqlite"],
    queries: ["table schema", "run a SQL query"],
    ...createSingleCallSteps(
      createCall("sqlite__schema_definitions", { table_names: ["orders"] }),
      createCall("sqlite__execute_query", { query: "SELECT sum(cents) FROM orders" }),
    ),
    expected: String(ORDERS.reduce((total, [, cents]) => total + cents, 0)),
  },
  {
    name: "Stage and commit a file",
    servers: ["git"],
    queries: ["git add and commit"],
    directTurns: [
      () => [createCall("git__git_add", { repo_path: ".", files: ["NOTES.md"] })],
      () => [createCall("git__git_commit", { repo_path: ".", message: "Add notes" })],
    ],
    scripts: [
      `await tools.mcp__git__git_add({ repo_path: ".", files: ["NOTES.md"] });
       return (await tools.mcp__git__git_commit({ repo_path: ".", message: "Add notes" })).text`,
    ],
    readAnswer: (cwd) => String(execFileSync("git", ["show", "--name-only", "--oneline"], { cwd })),
    expected: "Add notes\nNOTES.md",
  },
];

const readFiles = (paths) => createCall("filesystem__read_multiple_files", { paths });

export const BULK_TASKS = [
  {
    name: "Count errors in 1,000 log lines",
    servers: ["filesystem"],
    queries: ["read a text file"],
    directTurns: [() => [createCall("filesystem__read_text_file", { path: "app.log" })]],
    scripts: [
      'return (await tools.mcp__filesystem__read_text_file({ path: "app.log", head: 3 })).text',
      `const log = (await tools.mcp__filesystem__read_text_file({ path: "app.log" })).text;
       const counts = {};
       for (const [, name] of log.matchAll(/ ERROR \\[(\\w+)/g)) counts[name] = (counts[name] ?? 0) + 1;
       return counts`,
    ],
    deriveAnswer: (log) => formatCounts(listMatches(log, / ERROR \[(\w+)/g)),
    expected: formatCounts(
      LOG_RECORDS.filter(({ level }) => level === "ERROR").map(({ component }) => component),
    ),
  },
  {
    name: "Check a version in 30 packages",
    servers: ["filesystem"],
    queries: ["list a directory", "read a text file"],
    directTurns: [
      () => [createCall("filesystem__list_directory", { path: "packages" })],
      (listing) => [
        readFiles(
          listMatches(listing, /DIR] (.+)/g).map((name) => `packages/${name}/package.json`),
        ),
      ],
    ],
    scripts: [
      `const listing = (await tools.mcp__filesystem__list_directory({ path: "packages" })).text;
       const names = [];
       for (const [, name] of listing.matchAll(/\\[DIR\\]\\s*(.+)/g)) {
       const file = await tools.mcp__filesystem__read_text_file({ path: \`packages/\${name}/package.json\` });
       if (JSON.parse(file.text).dependencies?.zod?.startsWith("^3")) names.push(name);
       }
       return names.sort()`,
    ],
    deriveAnswer: (files) =>
      JSON.stringify(listMatches(files, /"name": "([^"]+)"(?=[^^]+\^[^z]+zod": "\^3)/g).sort()),
    expected: formatNames(PACKAGES.filter(({ dependencies }) => dependencies.zod === "^3.25.0")),
  },
  {
    name: "Rename a function across 20 files",
    servers: ["filesystem"],
    queries: ["list a directory", "read a text file", "write a file"],
    directTurns: [
      () => [createCall("filesystem__list_directory", { path: "src" })],
      (listing) => [readFiles(listMatches(listing, /FILE] (.+)/g).map((name) => `src/${name}`))],
      (files) =>
        listMatches(files, /^(src\/.+):\n.*openConn/gm).map((path) =>
          createCall("filesystem__edit_file", {
            path,
            edits: [{ oldText: "openConn(", newText: "openConnection(" }],
          }),
        ),
    ],
    scripts: [
      `const listing = (await tools.mcp__filesystem__list_directory({ path: "src" })).text;
       const changed = [];
       for (const [, name] of listing.matchAll(/\\[FILE\\]\\s*(.+)/g)) {
       const path = \`src/\${name}\`;
       const source = (await tools.mcp__filesystem__read_text_file({ path })).text;
       const content = source.replace(/\\bopenConn\\b/g, "openConnection");
       if (content === source) continue;
       await tools.mcp__filesystem__write_file({ path, content });
       changed.push(name);
       }
       return changed`,
    ],
    readAnswer: (directory) =>
      Object.keys(SOURCE_FILES)
        .map((path) => readText(directory, path))
        .join(""),
    expected: Object.values(SOURCE_FILES).join("").replaceAll("openConn", "openConnection"),
  },
  {
    name: "Count 200 commits by author",
    servers: ["git"],
    queries: ["git commit log"],
    directTurns: [() => [createCall("git__git_log", { repo_path: ".", max_count: 1000 })]],
    scripts: [
      'return (await tools.mcp__git__git_log({ repo_path: ".", max_count: 2 })).text',
      `const log = (await tools.mcp__git__git_log({ repo_path: ".", max_count: 1000 })).text;
       const counts = {};
       for (const [, name] of log.matchAll(/^Author: (.+)/gm)) counts[name] = (counts[name] ?? 0) + 1;
       return counts`,
    ],
    deriveAnswer: (log) => formatCounts(listMatches(log, /^Author: (.+)/gm)),
    expected: formatCounts(COMMITS.toReversed().map(({ author }) => author)),
  },
  {
    name: "Group 120 entities by a fact",
    servers: ["memory"],
    queries: ["read the whole knowledge graph"],
    directTurns: [() => [createCall("memory__read_graph", {})]],
    scripts: [
      "return (await tools.mcp__memory__read_graph({})).structuredContent.entities.slice(0, 2)",
      `const { entities } = (await tools.mcp__memory__read_graph({})).structuredContent;
       const counts = {};
       for (const fact of entities.flatMap((entity) => entity.observations))
       if (fact.startsWith("Part of")) counts[fact] = (counts[fact] ?? 0) + 1;
       return counts`,
    ],
    deriveAnswer: (graph) => formatCounts(listMatches(graph, /"(Part of \w+)/g)),
    expected: formatCounts(SERVICES.map(({ observations }) => observations[0])),
  },
  {
    name: "Import 80 CSV rows into a graph",
    servers: ["filesystem", "memory"],
    queries: ["read a text file", "create entities in the knowledge graph"],
    directTurns: [
      () => [createCall("filesystem__read_text_file", { path: "hosts.csv" })],
      (csv) => [
        createCall("memory__create_entities", {
          entities: Array.from(csv.matchAll(/^(.+),(.+),(\d+)$/gm), ([, name, zone, size]) => ({
            name,
            entityType: "host",
            observations: [zone, `${size} GB`],
          })),
        }),
      ],
    ],
    scripts: [
      'return (await tools.mcp__filesystem__read_text_file({ path: "hosts.csv", head: 3 })).text',
      `const csv = (await tools.mcp__filesystem__read_text_file({ path: "hosts.csv" })).text;
       const entities = csv.trim().split("\\n").slice(1).map((line) => {
       const [name, zone, size] = line.split(",");
       return { name, entityType: "host", observations: [zone, \`\${size} GB\`] };
       });
       await tools.mcp__memory__create_entities({ entities });
       return entities.length`,
    ],
    readAnswer: (directory) =>
      listMatches(readText(directory, "graph.jsonl"), /^(.*"host".*)$/gm)
        .map((line) => JSON.parse(line))
        .map(({ name, observations }) => `${name},${observations}`)
        .join(),
    expected: HOSTS.map((row) => `${row} GB`).join(),
  },
];
