// Access to upstream servers through the MCP server: by search, from cells, and under --direct.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { waitUntil } from "../support/harness.js";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  createReferenceServerEntry,
  createUpstreamEntry,
  fillCache,
  getCellId,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const [legacyStdio, , modernStdio, modernHttp] = CONNECTION_MODES;

const listToolNames = async (client) => (await client.listTools()).tools.map(({ name }) => name);

// Concurrent, because one test is idle for six seconds.
describe("upstream startup", { concurrency: true }, () => {
  test("the three reference servers work through the gateway", async (t) => {
    const fixture = createFixture(t);
    fixture.setServers({
      files: createReferenceServerEntry("filesystem", [fixture.cwd]),
      memory: createReferenceServerEntry("memory", [], {
        MEMORY_FILE_PATH: fixture.resolvePath("memory.jsonl"),
      }),
      everything: createReferenceServerEntry("everything"),
    });
    fillCache(fixture);
    writeFileSync(fixture.resolvePath("name.txt"), "Ada");

    for (const mode of [legacyStdio, modernHttp]) {
      const onElicit = () => ({ action: "accept", content: { name: "Grace" } });
      const { client, call, exec } = await connect(fixture, { ...mode, onElicit });
      const before = await client.listTools();
      const searchText = getResultText(
        await call("tool_search", { query: "read text file", limit: 3 }),
      );
      assert.match(searchText, /mcp__files__read_text_file\(.*path: string/s);

      const result = await exec(`${LONG_YIELD_PRAGMA}
      const [file, picture, form] = await Promise.all([
        tools.mcp__files__read_text_file({ path: "name.txt" }),
        tools.mcp__everything__get_tiny_image({}),
        tools.mcp__everything__trigger_elicitation_request({}),
        tools.mcp__memory__read_graph({}),
      ]);
      const name = file.content[0].text;
      await tools.mcp__memory__create_entities({ entities: [{ name, entityType: "person", observations: [] }] });
      text((await tools.mcp__memory__read_graph({})).structuredContent.entities[0].name);
      text(form.content);
      image(picture.content.find(({ type }) => type === "image"));`);
      assert.match(getResultText(result), /^Script completed\n\[Image saved .*\nAda\n.*Grace/s);
      assert.ok(result.content.some(({ type }) => type === "image"));
      assert.deepEqual(await client.listTools(), before);
    }
  });

  test("listing and searching start no cached server", async (t) => {
    const fixture = createFixture(t);
    fixture.setServers({
      a: createUpstreamEntry({ LOG: fixture.resolvePath("log") }),
      b: createUpstreamEntry({ LOG: fixture.resolvePath("log") }),
    });
    fillCache(fixture);
    rmSync(fixture.resolvePath("log"));
    const { client, call, exec } = await connect(fixture, {
      ...modernStdio,
      args: ["--direct", "mcp__a__hang"],
    });
    assert.deepEqual(await listToolNames(client), ["exec", "wait", "tool_search", "hang"]);
    assert.match(
      getResultText(await call("tool_search", { query: "simple text" })),
      /mcp__b__test_simple_text/,
    );
    await exec(`${LONG_YIELD_PRAGMA}await tools.mcp__b__test_simple_text({})`);
    assert.equal(fixture.read("log"), "started\ncall test_simple_text\n");
  });

  test("a search names a server that is still starting, and finds its tools later", async (t) => {
    const fixture = createFixture(t);
    fixture.setServers({ delayed: createUpstreamEntry({ GATE: fixture.resolvePath("gate") }) });
    const { call } = await connect(fixture, legacyStdio);
    const runSearch = async () =>
      getResultText(await call("tool_search", { query: "test_simple_text" }));
    assert.match(await runSearch(), /starting.*delayed|delayed.*starting/is);
    writeFileSync(fixture.resolvePath("gate"), "");
    await waitUntil(async () => /mcp__delayed__test_simple_text/.test(await runSearch()));
  });
});

test("a search and an unknown direct tool report each unavailable server and the cause", async (t) => {
  const servers = {
    absent: { command: "no-such-program" },
    unset: { command: "true", env: { API_KEY: "${UNSET}" } },
    off: { command: "no-such-program", enabled: false },
  };
  const fixture = createFixture(t, { servers });
  const { call } = await connect(fixture, { ...legacyStdio, args: ["--direct", "*"] });
  const runSearch = async () => getResultText(await call("tool_search", { query: "upper case" }));
  const searchText = await runSearch();
  assert.match(searchText, /upper.*"absent".*No such file.*"unset".*variable UNSET/s);
  assert.doesNotMatch(searchText, /"off"/);
  await assert.rejects(call("lookup", {}), /Unknown tool.*"absent".*No such file/s);
  fixture.configure({ "mcp.json": "{" });
  assert.match(await runSearch(), /mcp\.json.*until this is fixed/);
  fixture.setServers({});
  assert.doesNotMatch(await runSearch(), /Left out|mcp\.json/);
});

test("terminating a cell and cancelling a direct call both reach the upstream", async (t) => {
  const fixture = createFixture(t);
  fixture.setServers({ up: createUpstreamEntry({ LOG: fixture.resolvePath("log") }) });
  fillCache(fixture);
  const { exec, wait, call } = await connect(fixture, {
    ...modernHttp,
    args: ["--direct", "hang"],
  });
  const waitForLogLine = (line) => waitUntil(() => fixture.read("log").endsWith(`${line}\n`));
  const cell = getCellId(await exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__up__hang({})`));
  await waitForLogLine("call hang");
  await wait(cell, { terminate: true });
  await waitForLogLine("cancelled");

  const abort = new AbortController();
  const pendingCall = call("hang", {}, { signal: abort.signal });
  await waitForLogLine("call hang");
  abort.abort();
  await assert.rejects(pendingCall);
  await waitForLogLine("cancelled");
});

test("--direct forwards a result with isError, which rejects in a cell", async (t) => {
  const fixture = createFixture(t, {
    servers: { files: createReferenceServerEntry("filesystem", ["."]) },
  });
  fillCache(fixture);
  const { call, exec } = await connect(fixture, {
    ...legacyStdio,
    args: ["--direct", "read_file"],
  });
  const direct = await call("read_file", { path: "absent" });
  const nested =
    await exec(`${LONG_YIELD_PRAGMA}await tools.mcp__files__read_file({ path: "absent" })
    .catch((error) => text(JSON.stringify(error.result)))`);

  assert.equal(direct.isError, true);
  assert.deepEqual(direct, JSON.parse(nested.content[1].text));
});

test("--direct keeps names unique and applies the policy", async (t) => {
  const files = { "toolcrib.toml": '[policy]\ndeny = ["mcp__a__hang"]' };
  const fixture = createFixture(t, {
    servers: { a: createUpstreamEntry(), b: createUpstreamEntry() },
    files,
  });
  fillCache(fixture);
  const globs = ["get_secret", "mcp__a__exec", "mcp__a__hang", "mcp__b__return_inv*", "upper"];
  const args = globs.flatMap((glob) => ["--direct", glob]);
  for (const era of [LEGACY, MODERN]) {
    const { client, call } = await connect(fixture, { era, transport: "stdio", args });
    assert.deepEqual((await listToolNames(client)).slice(3), [
      "mcp__a__exec",
      "mcp__a__get_secret",
      "mcp__b__get_secret",
      "return_invalid_content",
    ]);
    assert.equal(getResultText(await call("mcp__a__exec", {})), "the upstream's exec");
    const invalid = await call("return_invalid_content", {});
    assert.deepEqual(
      [invalid.structuredContent, getResultText(invalid)],
      era === MODERN ? [[1], ""] : [undefined, "[1]"],
    );
    const denied = await call("hang", {});
    assert.equal(denied.isError, true);
    assert.match(getResultText(denied), /deny|denie/);
    await assert.rejects(call("test_simple_text", {}), { code: -32602 });
  }
});

for (const mode of CONNECTION_MODES) {
  test(`${mode.name}: a change of the direct tools sends a notification`, async (t) => {
    const fixture = createFixture(t, { servers: { up: createUpstreamEntry() } });
    fillCache(fixture);
    let listed = [];
    const listChanged = {
      tools: { debounceMs: 0, onChanged: (_, tools) => (listed = tools ?? []) },
    };
    const args = ["--direct", "*_change", "--direct", "added_*"];
    const { client, call } = await connect(fixture, { ...mode, args, listChanged });
    assert.equal((await listToolNames(client)).length, 4);
    await waitUntil(async () => (await call("test_trigger_tool_change", {})) && listed.length > 4);
    assert.equal(getResultText(await call(listed[3].name, {})), "new");
  });
}
