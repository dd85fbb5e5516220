// The catalog of upstream tools: names, the cache, inferred schemas and the reference servers.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createReferenceServerEntry } from "../server/support.js";
import { runCell } from "../support/harness.js";
import {
  cacheDir,
  createToolList,
  LONG_YIELD_PRAGMA,
  openGateway,
  openShell,
  startServer,
} from "./support.js";

test("the CLI lists, searches, describes and calls the reference servers", async (t) => {
  const { runCommand, listToolNames, setServers, cwd } = openShell(t, {});
  setServers({
    files: createReferenceServerEntry("filesystem", ["."]),
    memory: createReferenceServerEntry("memory", [], {
      MEMORY_FILE_PATH: join(cwd, "memory.jsonl"),
    }),
    everything: createReferenceServerEntry("everything"),
  });
  const runSuccessfully = async (...args) => {
    const { code, stdout, stderr } = await runCommand(args);
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /^toolcrib: /m); // A server's instructions go to stderr too.
    return stdout;
  };
  const all = await listToolNames();
  for (const name of ["files__write_file", "memory__read_graph", "everything__get_sum"]) {
    assert.ok(all.includes(`mcp__${name}`), name);
  }
  assert.match(
    await runSuccessfully("search", "--lexical", "sum of two numbers"),
    /^\W*mcp__everything__get_sum/,
  );
  assert.match(
    await runSuccessfully("describe", "mcp__files__write_file"),
    /path: string.*content: string/s,
  );

  await runSuccessfully("call", "mcp__files__write_file", '{"path": "a.txt", "content": "Ada"}');
  assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "Ada");
  const failed = await runCommand(["call", "mcp__files__read_text_file", '{"path": "absent"}']);
  assert.deepEqual([failed.code, JSON.parse(failed.stdout).isError], [1, true]);

  const script = `const [file, sum] = await Promise.all([
      tools.mcp__files__read_text_file({ path: "a.txt" }), tools.mcp__everything__get_sum({ a: 2, b: 40 })]);
    const entity = { name: file.content[0].text, entityType: "person", observations: [sum.content[0].text] };
    await tools.mcp__memory__create_entities({ entities: [entity] });
    text((await tools.mcp__memory__read_graph({})).structuredContent.entities)`;
  assert.match(await runSuccessfully("exec", "-e", script), /Ada.*is 42/s);
});

test("names are distinct, stable and at most 64 characters, and the server receives the original", async (t) => {
  const long = "t".repeat(59);
  const originalNames = ["a-b", "a.b", "a_b", "plain", "é😀", `${long}1`, `${long}2`];
  const server = "s".repeat(30);
  async function getNameMapping(tools) {
    const crib = await openGateway(t, {
      [server]: await startServer(t, { tools: createToolList(...tools) }),
    });
    await crib.evaluate(`tools.mcp__${server}__plain()`);
    return crib.evaluate(`Object.fromEntries(await Promise.all(ALL_TOOLS.map(
      async ({ name }) => [(await tools[name]({})).content[0].text, name])))`);
  }
  const names = await getNameMapping(originalNames);
  assert.deepEqual(Object.keys(names).sort(), originalNames.toSorted());
  for (const name of Object.values(names)) assert.match(name, /^mcp__\w{1,59}$/);
  assert.deepEqual(await getNameMapping(originalNames.toReversed()), names);
});

test("tools of two servers never get the same name", async (t) => {
  const { listToolNames } = openShell(t, {
    a: await startServer(t, { tools: createToolList("b__c") }),
    a__b: await startServer(t, { tools: createToolList("c") }),
  });
  assert.match((await listToolNames()).join(" "), /^mcp__a__b__c mcp__a__b__c_[0-9a-f]{8}$/);
});

test("a cached server starts only for a call, and an invalid cache causes one start", async (t) => {
  rmSync(cacheDir, { recursive: true, force: true });
  const up = await startServer(t, { entry: { env: { ACCOUNT: "${WHO:-ann}" } } });
  const { runCommand, listToolNames } = openShell(t, { up });
  const getStartCount = () => up.getEvents("start").length;
  const listed = await listToolNames();
  const path = join(cacheDir, ...readdirSync(cacheDir));
  assert.equal(statSync(path).mode & 0o777, 0o600);

  assert.deepEqual(await listToolNames(), listed);
  assert.match((await runCommand(["search", "--lexical", "echo"])).stdout, /mcp__up__echo/);
  assert.match((await runCommand(["describe", "mcp__up__echo"])).stdout, /Mock echo/);
  assert.equal((await runCommand(["exec", "-e", "ALL_TOOLS[0].name"])).code, 0);
  assert.equal(getStartCount(), 1);
  assert.equal((await runCommand(["call", "mcp__up__echo"])).code, 0);
  assert.equal(getStartCount(), 2);

  for (const invalidateCache of [
    () => writeFileSync(path, readFileSync(path).subarray(0, 200)),
    () => utimesSync(path, 0, 0),
    () => ({ WHO: "bob" }),
  ]) {
    const before = getStartCount();
    assert.deepEqual(await listToolNames(invalidateCache()), listed);
    assert.equal(getStartCount(), before + 1);
  }
  assert.deepEqual(await listToolNames({ XDG_CACHE_HOME: join(path, "no directory") }), listed);
});

test("a server's live tool list replaces a stale cache", async (t) => {
  const [old, fresh] = await Promise.all(
    ["old", "fresh"].map((name) => startServer(t, { tools: createToolList(name) })),
  );
  const { runCommand, listToolNames, cwd } = openShell(t, {
    up: { command: "sh", args: ["server.sh"] },
  });
  const installServer = ({ entry }) =>
    writeFileSync(join(cwd, "server.sh"), `exec '${[entry.command, ...entry.args].join("' '")}'`);

  installServer(old);
  assert.deepEqual(await listToolNames(), ["mcp__up__old"]);
  installServer(fresh);
  assert.match((await runCommand(["call", "mcp__up__old"])).stderr, /no longer offers/);
  assert.deepEqual([await listToolNames(), fresh.getEvents("call")], [["mcp__up__fresh"], []]);
  installServer(old);
  assert.match(
    (await runCommand(["exec", "-e", "return tools.mcp__up__old({})"])).stdout,
    /^old$/m,
  );
});

test("a search matches tools by their server's description", async (t) => {
  const tools = createToolList("lookup");
  const { runCommand } = openShell(t, {
    a: await startServer(t, { tools }),
    b: await startServer(t, { tools, entry: { description: "Invoices and refunds" } }),
  });
  const { stdout } = await runCommand(["search", "--lexical", "refund"]);
  assert.deepEqual(stdout.match(/mcp__\w+/g), ["mcp__b__lookup"]);
});

test("a search waits for a server that is starting", async (t) => {
  const { entry } = await startServer(t);
  const args = ["-c", 'sleep 0.3; exec "$@"', "sh", entry.command, ...entry.args];
  const { runCommand } = openShell(t, { up: { command: "sh", args } });
  assert.match((await runCommand(["search", "--lexical", "echo"])).stdout, /mcp__up__echo/);
});

test("describeTool shows the keys and types of results so far, and no value", async (t) => {
  const crib = await openGateway(t, { up: await startServer(t) });
  for (const tool of ["mcp__up__echo", "mcp__up__stringify_input"]) {
    const describeAfter = (call) =>
      runCell(crib, `${LONG_YIELD_PRAGMA}${call}; text(await describeTool("${tool}"))`);
    assert.doesNotMatch(await describeAfter(""), /rows/);
    const after = await describeAfter(`await tools.${tool}({ rows: [{ id: 4711, who: "Ada" }] })`);
    assert.match(after, /rows: .*id: number.*who: string/s);
    assert.doesNotMatch(after, /4711|Ada/);
  }
});

test("a declaration keeps every member of a union", async (t) => {
  const oneOf = Array.from({ length: 20 }, (_, i) => ({
    type: "object",
    properties: { tag: { const: `tag${i}` }, [`field${i}`]: { type: "string" } },
  }));
  const inputSchema = {
    type: "object",
    properties: { steps: { type: "array", items: { oneOf } } },
  };
  const up = await startServer(t, { tools: [{ name: "plan", inputSchema }] });
  const { stdout } = await openShell(t, { up }).runCommand(["describe", "mcp__up__plan"]);
  for (const i of oneOf.keys()) assert.match(stdout, new RegExp(`"tag${i}".*field${i}\\b`, "s"));
});
