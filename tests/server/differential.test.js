// Third-party servers from npm and PyPI offer the same through toolcrib as directly.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createPythonServerEntry } from "../support/python-servers.js";
import {
  connect,
  connectTo,
  createFixture,
  createReferenceServerEntry,
  fillCache,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
} from "./support.js";

const createCompletion = (ref, name, value) => ({ ref, argument: { name, value } });

function createGitCase({ cwd, env }) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  execFileSync("git", ["init", "--quiet"], { cwd, env, stdio: "pipe" });
  execFileSync("git", [...identity, "commit", "--allow-empty", "-m", "Café"], { cwd, env });
  return {
    entry: createPythonServerEntry("mcp-server-git"),
    calls: [
      ["git_log", { repo_path: cwd }],
      ["git_status", { repo_path: cwd }],
      ["git_show", { repo_path: cwd, revision: "missing" }],
    ],
  };
}

function createTimeCase() {
  const input = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
  return {
    entry: createPythonServerEntry("mcp-server-time"),
    calls: [
      ["convert_time", input],
      ["convert_time", { ...input, target_timezone: "Nowhere" }],
    ],
  };
}

function createSqlCase({ resolvePath }) {
  using database = new DatabaseSync(resolvePath("shop.db"));
  database.exec("CREATE TABLE items (name, price); INSERT INTO items VALUES ('tea ☕', 2.5)");
  return {
    entry: createPythonServerEntry("mcp-alchemy", [], {
      DB_URL: `sqlite:///${resolvePath("shop.db")}`,
    }),
    calls: [
      ["schema_definitions", { table_names: ["items"] }],
      ["execute_query", { query: "SELECT * FROM items WHERE price > :p", params: { p: 1 } }],
    ],
  };
}

const createEverythingCase = () => ({
  entry: createReferenceServerEntry("everything"),
  calls: [
    ["get-sum", { a: 1, b: 2.5 }],
    ["get-tiny-image", {}],
    ["get-resource-links", { count: 2 }],
    ["get-structured-content", { location: "Chicago" }],
  ],
  prompts: [{ name: "simple-prompt" }, { name: "args-prompt", arguments: { city: "Oslo" } }],
  completions: [
    createCompletion({ type: "ref/prompt", name: "completable-prompt" }, "department", "E"),
    createCompletion(
      { type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" },
      "resourceId",
      "3",
    ),
  ],
  minimumCounts: { prompts: 4, resources: 5, resourceTemplates: 2, instructions: 100 },
});

/** Each function returns the server's `entry`, and the requests to compare besides its lists. */
const SERVERS = {
  git: createGitCase,
  time: createTimeCase,
  sql: createSqlCase,
  everything: createEverythingCase,
};

/** Returns all that `client` is offered. toolcrib runs tasks itself, so `execution` is omitted. */
async function collectResponses(client, { calls, prompts = [], completions = [] }) {
  const mapInOrder = (items, request) => Array.fromAsync(items, request);
  const { resources } = await client.listResources();
  return {
    tools: (await client.listTools()).tools
      .filter(({ name }) => !["exec", "wait", "tool_search"].includes(name))
      .map(({ execution, ...tool }) => tool)
      .toSorted((a, b) => a.name.localeCompare(b.name)),
    results: await mapInOrder(calls, ([name, input]) =>
      client.callTool({ name, arguments: input }),
    ),
    resources,
    contents: await mapInOrder(resources, ({ uri }) => client.readResource({ uri })),
    resourceTemplates: (await client.listResourceTemplates()).resourceTemplates,
    prompts: (await client.listPrompts()).prompts,
    messages: await mapInOrder(prompts, (params) => client.getPrompt(params)),
    completions: await mapInOrder(completions, (params) => client.complete(params)),
    instructions: client.getInstructions()?.trim(),
  };
}

for (const [name, prepareServer] of Object.entries(SERVERS)) {
  test(`${name}: tools, resources, prompts and instructions are the same`, async (t) => {
    const fixture = createFixture(t);
    const { entry, minimumCounts, ...requests } = prepareServer(fixture);

    // server-everything adapts its tools to the capabilities, so these are the gateway's.
    const direct = await connectTo({ ...entry, cwd: fixture.cwd, stderr: "ignore" }, LEGACY, {
      capabilities: { elicitation: { form: {}, url: {} }, roots: { listChanged: true } },
      prepare: (client) => client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [] })),
    });
    fixture.addCleanup(() => direct.close());
    const expected = await collectResponses(direct, requests);
    assert.ok(!expected.results[0].isError, getResultText(expected.results[0]));
    for (const [key, count] of Object.entries({ tools: 2, ...minimumCounts })) {
      assert.ok(expected[key].length >= count, key);
    }

    fixture.setServers({ [name]: entry });
    fillCache(fixture);
    const args = ["--direct", "mcp__*"];
    const { client, exec } = await connect(fixture, { era: LEGACY, transport: "stdio", args });
    const actual = await collectResponses(client, requests);
    actual.instructions = actual.instructions?.replace(/^Instructions from .*\n/, "");
    assert.deepEqual(actual, expected);

    const [toolName, input] = requests.calls[0];
    const call = `tools.mcp__${name}__${toolName.replaceAll("-", "_")}(${JSON.stringify(input)})`;
    const reply = await exec(`${LONG_YIELD_PRAGMA}text(JSON.stringify(await ${call}))`);
    assert.deepEqual(JSON.parse(getResultText(reply).split("\n")[1]), expected.results[0]);
  });
}
