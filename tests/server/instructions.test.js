// What the model learns about the upstream servers: the line that names them, and their instructions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { defineShellTool, runCli } from "../support/harness.js";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  createUpstreamEntry,
  fillCache,
  getContextHandle,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
} from "./support.js";

const RULE = "Never close a ticket on legal hold";
const STDIO = { era: LEGACY, transport: "stdio" };
const CALL = `${LONG_YIELD_PRAGMA}await tools.mcp__tickets__test_simple_text({}); text("done")`;

const countRules = (result) => getResultText(result).split(RULE).length - 1;

function createTickets(t, env = {}) {
  const entry = createUpstreamEntry({ INSTRUCTIONS: RULE, LOG: "log", ...env });
  return createFixture(t, { servers: { tickets: entry } });
}

async function getSearchDescription(client) {
  const { tools } = await client.listTools();
  return tools.find(({ name }) => name === "tool_search").description;
}

test("one line names the servers, starts none, and stays the same", async (t) => {
  const entry = createUpstreamEntry({ LOG: "log" });
  const servers = {
    tickets: { ...entry, description: "Support\n tickets" },
    plain: entry,
    off: { ...entry, enabled: false },
    denied: entry,
  };
  const files = { "toolcrib.toml": '[policy]\ndeny = ["mcp__denied", "mcp__plain__hang"]' };
  const fixture = createFixture(t, { servers, files });
  const { client, exec } = await connect(fixture, STDIO);

  const description = await getSearchDescription(client);
  assert.equal(description.split("\n").at(-1), "MCP servers: tickets (Support tickets), plain");
  assert.equal(fixture.read("log"), undefined);

  fixture.setServers({ ...servers, added: entry });
  assert.match(getResultText(await exec(CALL)), /done/);
  assert.equal(await getSearchDescription(client), description);
});

test("the description stays within 2 KB: descriptions are shortened before names", async (t) => {
  for (const [count, pattern] of [
    [20, /server_0 \(é+…\), .*server_19 \(é+…\)$/],
    [400, /: server_0, server_1, .* and \d+ more$/],
  ]) {
    const entry = { command: "unused", description: "é".repeat(500) };
    const names = Array.from({ length: count }, (_, index) => `server_${index}`);
    const servers = Object.fromEntries(names.map((name) => [name, entry]));
    const { client } = await connect(createFixture(t, { servers }), STDIO);

    const description = await getSearchDescription(client);
    assert.match(description, pattern);
    assert.ok(Buffer.byteLength(description) <= 2000);
  }
});

test("instructions come once, with the first search hit, declaration or call", async (t) => {
  const fixture = createTickets(t);
  fillCache(fixture);
  const uses = [
    ({ call }) => call("tool_search", { query: "test_simple_text" }),
    ({ exec }) => exec(`${LONG_YIELD_PRAGMA}await searchTools("test_simple_text")`),
    ({ exec }) => exec(`${LONG_YIELD_PRAGMA}await describeTool("mcp__tickets__hang")`),
    ({ exec }) => exec(CALL),
  ];
  for (const useFirst of uses) {
    const agent = await connect(fixture, STDIO);
    assert.equal(countRules(await agent.exec("text(await tools.upper('a'))")), 0);
    assert.equal(countRules(await useFirst(agent)), 1);
    for (const useAgain of uses.slice(0, 3)) assert.equal(countRules(await useAgain(agent)), 0);
  }

  const workspace = { agentDir: fixture.env.PI_CODING_AGENT_DIR, ...fixture };
  assert.match((await runCli(["describe", "mcp__tickets__hang"], workspace)).stdout, RegExp(RULE));
  const { stdout, stderr } = await runCli(["exec", "-e", CALL], workspace);
  assert.deepEqual([stdout, stderr.includes(RULE)], ["done\n", true]);
});

test("a third search hit is not declared if it would add a server's instructions", async (t) => {
  const fixture = createTickets(t);
  const definition = defineShellTool("true", 'description = "Hang a picture"');
  fixture.configure({
    "dynamic-tools/hang_picture.toml": definition,
    "dynamic-tools/hang_large_picture.toml": definition,
  });
  fillCache(fixture);
  const { call, exec } = await connect(fixture, STDIO);

  const hits = await call("tool_search", { query: "hang picture", limit: 3 });
  assert.match(getResultText(hits), /declares each:\nmcp__tickets__hang\(/);
  assert.equal(countRules(hits), 0);
  const declaration = await exec(`${LONG_YIELD_PRAGMA}await describeTool("mcp__tickets__hang")`);
  assert.equal(countRules(declaration), 1);
});

test("each context over HTTP gets the instructions of a server that was not cached", async (t) => {
  const { exec } = await connect(createTickets(t), { era: MODERN, transport: "http" });
  const first = await exec(CALL);
  assert.equal(countRules(first), 1);
  assert.equal(countRules(await exec(CALL, { context: getContextHandle(first) })), 0);
  assert.equal(countRules(await exec(CALL)), 1);
});

test("long instructions are redacted and truncated, and do not displace the output", async (t) => {
  const API_TOKEN = "k9Zq4xW7vB2nM5pL8rT3";
  const INSTRUCTIONS = `${RULE} ${API_TOKEN} ${"word ".repeat(10_000)}`;
  const { exec } = await connect(createTickets(t, { INSTRUCTIONS, API_TOKEN }), STDIO);

  const text = getResultText(await exec(CALL));
  assert.match(text, /^Script completed\ndone\nInstructions from mcp__tickets/);
  assert.match(text, /describeNamespace\("mcp__tickets"\)/);
  assert.ok(text.length < 4300 && !text.includes(API_TOKEN));
});

test("a direct tool's instructions are in the handshake, or else in its first result", async (t) => {
  const fixture = createTickets(t);
  const args = ["--direct", "test_simple_text"];
  const uncached = await connect(fixture, { ...STDIO, args });
  assert.equal(uncached.client.getInstructions(), undefined);
  assert.equal(countRules(await uncached.call("test_simple_text", {})), 1);
  assert.equal(countRules(await uncached.call("test_simple_text", {})), 0);

  for (const mode of CONNECTION_MODES) {
    const { client, call } = await connect(fixture, { ...mode, args });
    assert.match(client.getInstructions(), RegExp(RULE), mode.name);

    // The modern stdio client sends `server/discover` to a process of its own.
    const isRepeated = mode.era === MODERN && mode.transport === "stdio";
    assert.equal(countRules(await call("test_simple_text", {})), Number(isRepeated), mode.name);
  }
});
