// The keys of mcp.json, and what happens when the file is invalid or changes.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  defineShellTool,
  isRunning,
  runFailingCell,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import {
  createToolList,
  LONG_YIELD_PRAGMA,
  openGateway,
  openShell,
  startServer,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

async function getProcessInfo(runCommand, env) {
  const { stdout, stderr } = await runCommand(["call", "mcp__up__get_process_info"], env);
  assert.equal(stderr, "");
  return JSON.parse(stdout).structuredContent;
}

test("values expand variables and commands, and are never evaluated again", async (t) => {
  const hostile = 'a\'; echo "b" $(echo c) ${HOME}';
  const cases = {
    BRACED: ["<${ONE}>", "<1>"],
    BARE: ["$ONE-$ONE", "1-1"],
    CURSOR: ["${env:ONE}", "1"],
    DEFAULT: ["${UNSET:-d e}${ONE:-no}${UNSET:-}", "d e1"],
    ESCAPED: ["$!$$ONE $1 ${a b} $", "!$ONE $1 ${a b} $"],
    COMMAND: ["!echo Bearer $(printf %s $ONE)", "Bearer 1"],
    LARGE_STDERR: ["!head -c 200000 /dev/zero >&2; echo value", "value"],
    HOSTILE: ["${TEXT}", hostile],
  };
  const getColumn = (index) => Object.entries(cases).map(([name, pair]) => [name, pair[index]]);
  const values = Object.fromEntries(getColumn(0));
  for (const [transport, key] of [
    ["stdio", "env"],
    ["http", "headers"],
  ]) {
    const up = await startServer(t, { transport, entry: { [key]: values } });
    const received = (
      await getProcessInfo(openShell(t, { up }).runCommand, { ONE: "1", TEXT: hostile })
    )[key];
    const actual = getColumn(0).map(([name]) => [
      name,
      received[name] ?? received[name.toLowerCase()],
    ]);
    assert.deepEqual(actual, getColumn(1));
  }
});

test("command, args and cwd expand ~ and ${VAR}, and the entry's PATH is used", async (t) => {
  const { entry } = await startServer(t);
  const { runCommand, setServers, dir, cwd } = openShell(t, {});
  mkdirSync(join(cwd, "sub"));
  symlinkSync(process.execPath, join(dir, "runner"));
  const env = { HOME: dir, ONE: "a; b", OWN: "outer", SUB: "sub" };
  const args = [...entry.args, "~/x", "-${ONE}-", "$ONE", "${UNSET}", "${OWN}"];

  setServers({ up: { command: "~/runner", args, cwd: "${SUB}", env: { OWN: "inner" } } });
  const actual = await getProcessInfo(runCommand, env);
  assert.deepEqual(actual.args, [join(dir, "x"), "-a; b-", "$ONE", "${UNSET}", "${OWN}"]);
  assert.deepEqual([actual.cwd, actual.env.ONE], [realpathSync(join(cwd, "sub")), "a; b"]);

  setServers({ up: { ...entry, command: "runner", cwd: "~", env: { PATH: dir } } });
  assert.equal((await getProcessInfo(runCommand, env)).cwd, realpathSync(dir));

  const script = ["-c", 'exec "$@" ${ONE}', "sh", entry.command, ...entry.args];
  setServers({ up: { command: "sh", args: script } });
  assert.deepEqual((await getProcessInfo(runCommand, env)).args, ["a;", "b"]);
});

test("a URL expands ${VAR}", async (t) => {
  const { entry } = await startServer(t, { transport: "http" });
  const { runCommand } = openShell(t, { up: { type: "http", url: "${BASE}?$top=${N:-5}" } });
  assert.equal((await getProcessInfo(runCommand, { BASE: entry.url })).url, "/mcp?$top=5");
});

test("hidden and disabled tools cannot be listed, found, described or called", async (t) => {
  const tools = createToolList("get_a", "get_b", "delete_a", "delete_b", "what?");
  const startWithEntry = (entry) => startServer(t, { tools, entry });
  const servers = {
    some: await startWithEntry({
      toolExposure: {
        "delete_*": "hidden",
        "*_a": "direct",
        delete_b: "codemode",
        "get?b": "hidden",
        "what?": "hidden",
      },
    }),
    few: await startWithEntry({ exposure: "hidden", toolExposure: { get_a: "deferred" } }),
    "x.y z": await startWithEntry({ includeTools: ["get_a", "get_b"], disabledTools: ["get_a"] }),
    hidden: await startWithEntry({ exposure: "hidden" }),
    off: await startWithEntry({ enabled: false }),
    disabled: await startWithEntry({ disabled: true }),
  };
  const visibleNames = [
    "few__get_a",
    "some__delete_b",
    "some__get_a",
    "some__get_b",
    "x_y_z__get_b",
  ];
  const { runCommand, listToolNames } = openShell(t, servers);
  for (const _ of ["live", "cached"]) {
    assert.deepEqual(
      await listToolNames(),
      visibleNames.map((name) => `mcp__${name}`),
    );
  }
  assert.doesNotMatch(
    (await runCommand(["search", "mcp__some__delete_a"])).stdout,
    /some__delete_a/,
  );
  for (const name of ["mcp__some__delete_a", "mcp__few__get_b", "mcp__off__get_a"]) {
    for (const args of [
      ["call", name],
      ["describe", name],
      ["exec", "-e", `await tools.${name}({})`],
    ]) {
      assert.equal((await runCommand(args)).code, 1, args.join(" "));
    }
  }
  assert.match((await runCommand(["call", "mcp__hidden__get_a"])).stderr, /disabled or hidden/);
  for (const server of Object.values(servers)) assert.deepEqual(server.getEvents("call"), []);
  for (const name of ["hidden", "off", "disabled"])
    assert.deepEqual(servers[name].getEvents("start"), []);
});

test("the policy covers upstream tools", async (t) => {
  const up = await startServer(t);
  const agentFiles = { "toolcrib.toml": '[policy]\ndeny = ["mcp__up__crash"]' };
  const crib = await openGateway(t, { up }, { agentFiles });
  assert.match(
    await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools["mcp__up__cr" + "ash"]({})`),
    /den[yi]/,
  );
  assert.deepEqual(up.getEvents("call"), []);
});

test("an invalid entry is reported with its remedy, and the others work", async (t) => {
  const good = await startServer(t, { tools: createToolList("a") });
  const invalidEntries = {
    list: [{ ...good.entry, disabledTools: "a" }, /"disabledTools" must be an array/],
    "go-od": [good.entry, /same names as those of "go_od"/],
    number: [7, /must be an object/],
    empty: [{}, /needs either "command"/],
    socket: [{ type: "ws" }, /"type" must be/],
    line: [{ command: ["a"], args: ["b"] }, /"command" must be a string/],
    port: [{ command: "true", env: { PORT: [80] } }, /"env" must be/],
    slow: [{ command: "true", timeout: "60" }, /"timeout" must be a positive number/],
    typo: [{ ...good.entry, toolExposure: { a: "hiden" } }, /"toolExposure" must be/],
    flag: [{ ...good.entry, enabled: "false" }, /"enabled" must be true or false/],
    unset: [{ command: "true", env: { A: "${NOT_SET}" } }, /variable NOT_SET, which is not set/],
    nowhere: [{ url: "${NOT_SET}/mcp" }, /variable NOT_SET, which is not set/],
    failing: [{ command: "true", env: { A: "!exit 1" } }, /no "A": its command failed/],
    no_output: [{ command: "true", env: { A: "!true" } }, /its command printed nothing/],
    large_output: [{ command: "true", env: { A: "!yes" } }, /its command printed too much/],
  };
  const entries = Object.entries(invalidEntries).map(([name, [entry]]) => [name, entry]);
  const { runCommand } = openShell(t, { go_od: good, ...Object.fromEntries(entries) });
  const { stdout, stderr } = await runCommand(["list"]);
  assert.deepEqual(stdout.match(/^\w+/gm), ["mcp__go_od__a"]);
  for (const [name, [, message]] of Object.entries(invalidEntries)) {
    const line = stderr.split("\n").find((each) => each.includes(`server "${name}"`));
    assert.match(line ?? name, message);
    assert.match(line, /mcp\.json/);
  }
});

test("non-ASCII text in mcp.json and in a TOML definition is preserved", async (t) => {
  const text = "é日😀";
  const up = await startServer(t, { entry: { env: { GREETING: text } } });
  const { runCommand } = openShell(
    t,
    { up },
    { "dynamic-tools/greet.toml": defineShellTool(`echo ${text}`) },
  );
  assert.equal((await getProcessInfo(runCommand)).env.GREETING, text);
  assert.equal((await runCommand(["call", "greet", ""])).stdout.trim(), text);
});

test("a BOM and CRLF are accepted, and a syntax error names its cause", async (t) => {
  const { runCommand, agentDir, cwd } = openShell(t, { up: await startServer(t) });
  const clean = readFileSync(join(agentDir, "mcp.json"), "utf8");
  const listWithConfig = (content) => {
    writeFileSync(join(cwd, "other.json"), content);
    return runCommand(["list", "--mcp-config", "other.json"]);
  };
  assert.match(
    (await listWithConfig(`\ufeff${clean.replaceAll("\n", "\r\n")}\r\n`)).stdout,
    /mcp__up__echo/,
  );
  for (const [content, message] of [
    [clean.replace('"up"', "up"), /other\.json: line 3/],
    [`/* mine\n*/${clean.replace('"up"', "up")}`, /other\.json: line 4/],
    ['{"mcpServers": {"up": {"args": [1,,]}}}', /other\.json: line 1/],
    [Buffer.from(`\ufeff${clean}`, "utf16le"), /UTF-16/],
    [clean.replace("mcpServers", "mcp"), /no "mcpServers" object/],
  ]) {
    const { stdout, stderr } = await listWithConfig(content);
    assert.equal(stdout, "");
    assert.match(stderr, message);
  }
  assert.match((await runCommand(["list", "--mcp-config", "absent.json"])).stderr, /no such file/);
});

test("an edit takes effect in the next cell, and restarts only what it changed", async (t) => {
  const [kept, changed] = [await startServer(t), await startServer(t)];
  const crib = await openGateway(t, { kept, changed });
  await crib.evaluate("Promise.all([tools.mcp__kept__echo(), tools.mcp__changed__echo()])");
  const { cellId } = await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__changed__hang({})`);
  await waitUntil(() => changed.getEvents("call").length === 2);

  crib.setServers({
    kept,
    changed: { ...changed.entry, toolExposure: { stringify_input: "hidden" } },
  });
  await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools.mcp__changed__stringify_input({})`);
  await crib.evaluate("Promise.all([tools.mcp__kept__echo(), tools.mcp__changed__echo()])");
  assert.deepEqual([kept.getEvents("start").length, changed.getEvents("start").length], [1, 2]);

  // The old process keeps running until its call ends.
  const [{ pid }] = changed.getEvents("start");
  assert.ok(isRunning(pid));
  await crib.wait(cellId, { terminate: true });
  await waitUntil(() => !isRunning(pid));

  writeFiles(crib.agentDir, { "mcp.json": "{" });
  assert.match(await runFailingCell(crib, "await tools.mcp__kept__echo({})"), /mcp\.json: line 1/);
});
