// What a model reads after a search: tool_search over MCP, and searchTools() in a cell.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openGateway, startServer } from "../gateway/support.js";
import { connect, createFixture, fillCache, getResultText, LEGACY } from "../server/support.js";
import { writeFiles } from "../support/harness.js";

const TEAM_COMMENT = "The team on whose behalf the request is made.";
const VERBS = ["create", "close", "delete", "list", "lock", "move", "pin", "read", "tag", "update"];

const createTool = (verb) => ({
  name: `${verb}_issue`,
  description: `Can ${verb} an issue. ${"It has much more to say. ".repeat(40)}The end.`,
  inputSchema: {
    type: "object",
    properties: {
      options: { properties: Object.fromEntries(VERBS.map((name) => [name, { type: "boolean" }])) },
      team: { type: "string", description: TEAM_COMMENT },
    },
    required: ["team"],
  },
});

async function startTrackers(t) {
  const { entry } = await startServer(t, { tools: VERBS.map(createTool) });
  return { alpha: entry, "zeta-hub": entry };
}

test("tool_search replies within a budget", async (t) => {
  const broken = { command: "toolcrib-no-such-server" };
  const fixture = createFixture(t, { servers: { ...(await startTrackers(t)), broken } });
  fillCache(fixture);
  const client = await connect(fixture, { era: LEGACY, transport: "stdio" });
  const runSearch = async (query) => getResultText(await client.call("tool_search", { query }));
  const countMatches = (text, pattern) => text.split(pattern).length - 1;

  await t.test("the best three are declared, and shared text comes once", async () => {
    const reply = await runSearch("issue");
    assert.ok(Buffer.byteLength(reply) < 4000, reply);
    assert.equal(countMatches(reply, /^tools\.\w+\(args/m), 3);
    assert.equal(countMatches(reply, /^mcp__\w+\(\{ team, options\? \}\) \/\/ Can/m), 5);
    assert.equal(countMatches(reply, "CallToolResult<T> is"), 1);
    assert.equal(countMatches(reply, TEAM_COMMENT), 1);
    assert.match(reply, /broken/);
  });

  await t.test("a match with a score far below the best is only listed", async () => {
    const reply = await runSearch("pinning issues");
    const declared = ["tools.mcp__alpha__pin_issue", "tools.mcp__zeta_hub__pin_issue"];
    assert.deepEqual(reply.match(/^tools\.\w+/gm).sort(), declared);
    assert.match(reply, /declares each:\nmcp__/);
  });

  await t.test("a limit above the maximum is reported where it has cut the matches", async () => {
    const reply = await client.call("tool_search", { query: "issue", limit: 20 });
    assert.match(getResultText(reply), /The limit is at most 8/);
    assert.doesNotMatch(await runSearch("issue"), /The limit/);
  });

  await t.test("a warning is repeated only on a miss, which says to use English", async () => {
    assert.doesNotMatch(await runSearch("issue"), /broken/);
    assert.match(await runSearch("天气预报"), /^No tools match.*search in English.*broken/s);
  });

  await t.test("a query that names a server prefers its tools", async () => {
    const names = (await runSearch("close an issue in ZetaHub")).match(/mcp__\w+/g);
    assert.equal(names[0], "mcp__zeta_hub__close_issue");
  });

  await t.test("a server's name lists its tools", async () => {
    for (const query of ["zeta-hub", "Zeta Hub", "mcp__zeta_hub"]) {
      assert.deepEqual(
        (await runSearch(query)).match(/mcp__\w+/g).sort(),
        VERBS.map((verb) => `mcp__zeta_hub__${verb}_issue`).sort(),
      );
    }
  });
});

test("a command that is only listed has its usage, on one line", async (t) => {
  const fixture = createFixture(t);
  for (const name of ["a", "b", "c", "d"]) {
    const definition = `usage = "await tools.deploy_${name}(\\n{ tag })"\ncommand = "true"`;
    writeFiles(fixture.env.PI_CODING_AGENT_DIR, {
      [`dynamic-tools/deploy_${name}.toml`]: definition,
    });
  }
  const client = await connect(fixture, { era: LEGACY, transport: "stdio" });
  assert.match(
    getResultText(await client.call("tool_search", { query: "deploy" })),
    /declares each:\n(deploy_\w): await tools\.\1\( \{ tag \}\)$/,
  );
});

test("searchTools() abridges a long description, which describeTool() has whole", async (t) => {
  const crib = await openGateway(t, await startTrackers(t));
  const declaration = await crib.evaluate('describeTool("mcp__alpha__pin_issue")');
  const [{ description }] = await crib.evaluate('searchTools("mcp__alpha__pin_issue")');
  assert.match(declaration, /The end\./);
  assert.match(description, /^Can pin an issue\..{300,400}\.$/);
});
