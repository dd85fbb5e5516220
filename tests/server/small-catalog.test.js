// The upstream tools that exec's description declares, so that they need no search.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { startServer } from "../gateway/support.js";
import {
  connect,
  createFixture,
  createUpstreamEntry,
  fillCache,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
} from "./support.js";

const createTool = (name, description = "Counts rows.") => ({
  name,
  description,
  inputSchema: {
    type: "object",
    properties: { table: { type: "string", description: "Its name" } },
    required: ["table"],
  },
});

/** Caches the lists of `servers`, and connects to a new `toolcrib mcp`. */
async function connectCached(t, servers, { files, args } = {}) {
  const fixture = createFixture(t, { servers, files });
  fillCache(fixture);
  const agent = await connect(fixture, { era: LEGACY, transport: "stdio", args });
  const getDescription = async () => (await agent.client.listTools()).tools[0].description;
  return { ...agent, fixture, getDescription };
}

test("a small catalog is declared in exec's description, which then stays the same", async (t) => {
  const { entry } = await startServer(t, { tools: [createTool("count")] });
  const { call, fixture, getDescription } = await connectCached(t, { db: entry });
  const description = await getDescription();
  const declaration =
    "// Counts rows.\ntools.mcp__db__count(args: {\n  table: string; // Its name\n})";
  assert.ok(description.includes(declaration), description);
  assert.doesNotMatch(description, /upper/, "a deferred command stays out of the prompt");

  fixture.setServers({ db: entry, added: entry });
  assert.match(getResultText(await call("tool_search", { query: "db" })), /mcp__db__count/);
  assert.equal(await getDescription(), description);
});

test("the three definitions stay small", async (t) => {
  const { tools } = await (await connectCached(t, {})).client.listTools();
  const text = JSON.stringify(tools);
  assert.ok(text.length < 1150, text);
});

test("a declaration is redacted", async (t) => {
  const API_TOKEN = "k9Zq4xW7vB2nM5pL8rT3";
  const tools = [createTool("count", `Connected with ${API_TOKEN}`)];
  const { entry } = await startServer(t, { tools, entry: { env: { API_TOKEN } } });
  const { getDescription } = await connectCached(t, { db: entry });
  assert.match(await getDescription(), /Connected with \[redacted/);
});

test("denied and direct tools are not declared", async (t) => {
  const tools = ["count", "denied", "direct"].map((name) => createTool(name));
  const { getDescription } = await connectCached(
    t,
    { db: (await startServer(t, { tools })).entry },
    {
      files: { "toolcrib.toml": '[policy]\ndeny = ["mcp__db__denied"]' },
      args: ["--direct", "direct"],
    },
  );
  assert.deepEqual((await getDescription()).match(/mcp__\w+/g), ["mcp__db__count"]);
});

test("no tool is declared unless all fit in 2 KB unabridged", async (t) => {
  const tools = [createTool("count"), createTool("explain", "A sentence. ".repeat(130))];
  const { entry } = await startServer(t, { tools });
  const { getDescription } = await connectCached(t, { db: entry });
  assert.doesNotMatch(await getDescription(), /mcp__/);
});

test("a server with instructions is not declared, so a search delivers them first", async (t) => {
  const files = { "toolcrib.toml": '[policy]\ndeny = ["mcp__tickets__[!h]*"]' };
  for (const env of [{}, { INSTRUCTIONS: "Never close a ticket" }]) {
    const { getDescription } = await connectCached(
      t,
      { tickets: createUpstreamEntry(env) },
      { files },
    );
    assert.equal((await getDescription()).includes("mcp__tickets__hang"), !env.INSTRUCTIONS);
  }
});

test("a tool whose exposure is codemode or deferred is not declared", async (t) => {
  const { entry } = await startServer(t, { tools: ["a", "b"].map((name) => createTool(name)) });
  const { call, getDescription } = await connectCached(t, {
    one: { ...entry, exposure: "deferred", toolExposure: { a: "direct" } },
    two: { ...entry, toolExposure: { "a*": "codemode" } },
  });
  assert.deepEqual((await getDescription()).match(/mcp__\w+/g), ["mcp__one__a", "mcp__two__b"]);
  assert.match(getResultText(await call("tool_search", { query: "one" })), /mcp__one__b/);
});

test("no tool is declared while the policy cannot be read", async (t) => {
  const { entry } = await startServer(t, { tools: [createTool("count")] });
  const { fixture, getDescription } = await connectCached(t, { db: entry });
  fixture.configure({ "toolcrib.toml": '[policy]\ndeny = ["mcp__db__count"' });
  assert.doesNotMatch(await getDescription(), /mcp__/);
});

/** Caches `cachedTool`, and then calls it at a server that lists `currentTool` instead. */
async function callChangedTool(t, cachedTool, currentTool, entry) {
  const fixture = createFixture(t);
  const toolsFile = fixture.resolvePath("tools.json");
  const server = await startServer(t, { toolsFile, entry });
  fixture.setServers({ db: server.entry });
  writeFileSync(toolsFile, JSON.stringify([cachedTool]));
  fillCache(fixture);
  writeFileSync(toolsFile, JSON.stringify([currentTool]));
  const { exec } = await connect(fixture, { era: LEGACY, transport: "stdio" });
  const reply = await exec(`${LONG_YIELD_PRAGMA}return tools.mcp__db__count({ table: "t" })`);
  return { text: getResultText(reply), callCount: server.getEvents("call").length };
}

test("a call by an outdated declaration is checked against the server's schema", async (t) => {
  const tool = createTool("count");
  const inputSchema = { type: "object", properties: { name: {} }, required: ["name"] };
  const { text, callCount } = await callChangedTool(t, tool, { ...tool, inputSchema });
  assert.match(text, /did not run: .*name.*tools\.mcp__db__count\(args: \{ name/s);
  assert.equal(callCount, 0);
});

test("a call by an outdated declaration runs if it is still valid", async (t) => {
  const { callCount } = await callChangedTool(t, createTool("count"), createTool("count", "New."));
  assert.equal(callCount, 1);
});

test("a call that only the cached schema rejects runs", async (t) => {
  const tool = createTool("count");
  const inputSchema = { type: "object", properties: { table: { enum: ["old"] } } };
  assert.equal((await callChangedTool(t, { ...tool, inputSchema }, tool)).callCount, 1);

  const unchanged = await callChangedTool(t, { ...tool, inputSchema }, { ...tool, inputSchema });
  assert.match(unchanged.text, /did not run: args.table/);
  assert.equal(unchanged.callCount, 0);

  const guarded = await callChangedTool(t, { ...tool, inputSchema }, tool, {
    default_tools_approval_mode: "writes",
  });
  assert.match(guarded.text, /approval/);
  assert.equal(guarded.callCount, 0);
});

test("a tool that is read-only in the cache alone needs approval", async (t) => {
  const { text, callCount } = await callChangedTool(
    t,
    { ...createTool("count"), annotations: { readOnlyHint: true } },
    createTool("count"),
    { default_tools_approval_mode: "writes" },
  );
  assert.match(text, /approval/);
  assert.equal(callCount, 0);
});
