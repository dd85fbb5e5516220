// Which definitions are loaded, and the effect of an invalid one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  createWorkspace,
  defineShellTool,
  getOutputText,
  runCli,
  writeFiles,
} from "../support/harness.js";
import {
  defineEchoTool,
  evaluateExpression,
  formatDefinition,
  openWithDefinitions,
  prefixPaths,
} from "./support.js";

const NAMES = "ALL_TOOLS.map(({ name }) => name)";

test("definitions are added, changed and removed between cells", async (t) => {
  const crib = await openWithDefinitions(t, {});
  const directory = join(crib.agentDir, "dynamic-tools");
  assert.deepEqual(await evaluateExpression(crib, NAMES), []);

  for (let counter = 100; counter < 130; counter++) {
    writeFiles(directory, { "a.toml": defineEchoTool(`${counter}`) });
    utimesSync(join(directory, "a.toml"), 1, 1); // the same size and mtime each time
    if (counter % 10 === 0) await sleep(60); // makes some stat snapshots old enough to be cached
    assert.equal(await evaluateExpression(crib, "tools.a()"), `${counter}`);
  }
  renameSync(join(directory, "a.toml"), join(directory, "b.toml"));
  assert.deepEqual(await evaluateExpression(crib, NAMES), ["b"]);
  rmSync(directory, { recursive: true });
  assert.deepEqual(await evaluateExpression(crib, NAMES), []);
  assert.deepEqual(crib.problems, []);
});

test("a symlinked definition is reloaded when its target changes", async (t) => {
  const crib = await openWithDefinitions(t, { "kept/real.toml": defineEchoTool("one") });
  const directory = join(crib.agentDir, "dynamic-tools");
  symlinkSync("kept/real.toml", join(directory, "a.toml"));
  await sleep(60);
  assert.equal(await evaluateExpression(crib, "tools.a()"), "one");
  writeFiles(directory, { "kept/real.toml": defineEchoTool("two") });
  assert.equal(await evaluateExpression(crib, "tools.a()"), "two");
  rmSync(join(directory, "kept/real.toml"));
  assert.match((await evaluateExpression(crib, "tools.a()")).message, /links to a missing file/);
});

test("a running cell keeps the definitions that it started with", async (t) => {
  const crib = await openWithDefinitions(t, {
    "a.toml": defineEchoTool("old"),
    "gate.toml": defineShellTool("until [ -e open ]; do sleep 0.01; done", "yield_time_ms = 0"),
  });
  const { cellId } = await crib.exec("await tools.gate(); text(await tools.a())");
  writeFiles(crib.agentDir, { "dynamic-tools/a.toml": defineEchoTool("new") });
  assert.equal(await evaluateExpression(crib, "tools.a()"), "new");
  writeFiles(crib.cwd, { open: "" });
  assert.equal(getOutputText(await crib.wait(cellId, { yieldTimeMs: 60_000 })), "old");
});

test("an invalid file disables only its own tool, and the error has its location", async (t) => {
  const defineEcho = (fields) => formatDefinition({ command: "echo", ...fields });
  const crib = await openWithDefinitions(t, { "b.toml": defineEchoTool("fine") });
  for (const [text, cause] of [
    [`${defineEcho()}command = "again"`, /:3: .*redefine/],
    [
      defineEcho({ comand: "x", zzz: 1 }),
      /:3: unknown fields: comand \(did you mean command\?\), zzz/,
    ],
    ["", /:1: command must be a non-empty string/],
    [defineEcho({ usage: undefined }), /:1: usage must be a non-empty string/],
    [defineEcho({ command: ["git", "log"] }), /:2: command must be a non-empty string.*`args`/],
    [defineEcho({ command: "a\0b" }), /:2: command must be/],
    [defineEcho({ args: ["a", 1] }), /:3: args must be an array of strings/],
    [defineEcho({ description: " " }), /:3: description must be a non-empty string/],
    [defineEcho({ output: 1 }), /:3: output must be a non-empty string/],
    [defineEcho({ input: "file" }), /:3: input must be "arg" or "stdin"/],
    [defineEcho({ defer_loading: "false" }), /:3: defer_loading must be a boolean/],
    [defineEcho({ ask: "yes" }), /:3: ask must be a boolean/],
    [defineEcho({ yield_time_ms: -1 }), /:3: yield_time_ms must be a non-negative safe integer/],
    [defineEcho({ timeout_ms: 0 }), /:3: timeout_ms must be a positive/],
    [defineEcho({ max_output_bytes: 1.5 }), /:3: max_output_bytes must be a positive/],
    ["usage = “quoted”", /:1: .*straight quotes/],
    ['usage = "tools.a("x")"', /:1: .*holds a quote/],
    ['usage = "a\nb"', /:1: .*several lines/],
    ["usage: u", /:1: .*is TOML/],
    ['usage\u00a0= "u"', /:1: .*no-break space/],
    [`\`\`\`toml\n${defineEcho()}\`\`\``, /:1: .*Markdown fence/],
    ["usage = été", /:1: /],
    [`${"a.".repeat(200_000)}a = 1`, /:1: .*dots/],
    [`x = ${`[\n{ ${"a.".repeat(1900)}a = `.repeat(120)}1${"}]".repeat(120)}`, /:2: .*dots/],
    [`x = { y = """a\\""""", ${'"#".'.repeat(200_000)}a = 1 }`, /:1: .*dots/],
    [`x = ${`{ ${"a.".repeat(31)}a = `.repeat(30)}1${"}".repeat(30)}`, /:1: unknown field: x/],
    [
      `x = ${`{ ${"a.".repeat(31)}a = `.repeat(250)}1${"}".repeat(250)}`,
      /:1: .*nested value depth/,
    ],
    ['args = ["\\d+"]', /:1: .*escape sequence.*'single quotes'/],
    [Buffer.from(`\uFEFF${defineEcho()}`, "utf16le"), /:1: .*Save the file as UTF-8/],
  ]) {
    writeFileSync(join(crib.agentDir, "dynamic-tools/a.toml"), text);
    const { message } = await evaluateExpression(crib, "tools.a()");
    assert.match(message, /^a is disabled: \/.*\/a\.toml:/);
    assert.match(message, cause);
    assert.equal(await evaluateExpression(crib, "tools.b()"), "fine");
  }
  assert.match(
    await evaluateExpression(crib, "ALL_TOOLS[0].description"),
    /^Usage: Disabled: .*\n.*a\.toml/,
  );
});

test("a file with a BOM and CRLF or CR reads like a clean one", async (t) => {
  const text = `\uFEFF usage = '''\n u\n '''\ndescription="d"\noutput='o'\ncommand = "sh"
    args = ["-c", '''\necho a\necho b''']`;
  for (const end of ["\r\n", "\r"]) {
    const crib = await openWithDefinitions(t, { "a.toml": text.replaceAll("\n", end) });
    assert.equal(await evaluateExpression(crib, "tools.a()"), "a\nb");
    assert.equal(
      await evaluateExpression(crib, "ALL_TOOLS[0].description"),
      "Usage: u\nd\nOutput: o",
    );
  }
});

test("strings and comments may contain any number of dots", async (t) => {
  const dots = ".".repeat(5000);
  const args = [`"\\"${dots}"`, `'${dots}\\'`, `"""\n"${dots}"""`, `'''${dots}''''`, '""'];
  const text = `# it's ${dots}\n${formatDefinition({ command: "printf" })}args = ["%s", ${args}] # ${dots}`;
  const crib = await openWithDefinitions(t, { "a.toml": text });
  assert.equal(await evaluateExpression(crib, "tools.a()"), `"${dots}${dots}\\"${dots}${dots}'`);
});

test("a file that is not a definition is skipped, or reported once", async (t) => {
  const files = ["my-tool.toml", "._a.toml", "a.TOML", "a.toml~", "sub/a.toml"];
  const crib = await openWithDefinitions(
    t,
    Object.fromEntries(files.map((name) => [name, defineEchoTool("x")])),
  );
  execFileSync("mkfifo", [join(crib.agentDir, "dynamic-tools/fifo.toml")]);
  assert.deepEqual(await evaluateExpression(crib, NAMES), ["fifo"]);
  assert.match((await evaluateExpression(crib, "tools.fifo()")).message, /not a regular file/);
  assert.equal(crib.problems.length, 1);
  assert.match(crib.problems[0], /my-tool\.toml: filename must be .* Rename it to my_tool\.toml/);
  for (const [call, cause] of [
    ["tools.my_tool()", /my-tool\.toml is ignored .* Rename it to my_tool\.toml/],
    ['tools["my-tool"]()', /Rename it to my_tool\.toml/],
    ["tools.a()", /a\.TOML is ignored .* Rename it to a\.toml/],
  ]) {
    assert.match((await crib.exec(`await ${call}`)).error, cause);
  }
});

const projectFiles = prefixPaths(".pi/dynamic-tools", {
  "own.toml": defineEchoTool("own"),
  "both.toml": defineEchoTool("project"),
  "broken.toml": "oops",
});
const globalFiles = {
  "both.toml": defineEchoTool("global"),
  "broken.toml": defineEchoTool("global"),
};

test("a project's tools run only while it is trusted", async (t) => {
  const crib = await openWithDefinitions(t, globalFiles, { projectFiles });
  assert.equal(await evaluateExpression(crib, "tools.both()"), "global");
  assert.match((await crib.exec("await tools.own()")).error, /toolcrib trust/);
  assert.equal(crib.problems.length, 1);
  assert.match(crib.problems[0], /both, broken, own.*toolcrib trust/);

  assert.equal((await runCli(["trust"], crib)).code, 0);
  assert.equal(await evaluateExpression(crib, "tools.both()"), "project");
  assert.match((await evaluateExpression(crib, "tools.broken()")).message, /is disabled/);

  assert.equal((await runCli(["trust", "--revoke"], crib)).code, 0);
  assert.deepEqual(await evaluateExpression(crib, NAMES), ["both", "broken"]);
  assert.equal(await evaluateExpression(crib, "tools.both()"), "global");
});

test("saved decisions combine, and a denial or an invalid file takes precedence", async (t) => {
  const workspace = createWorkspace(t, { projectFiles });
  const { dir, cwd } = workspace;
  const createTrustFile = (projects, version = 1) => ({ version, projects });
  for (const [pi, own, outcome] of [
    [{ [cwd]: true }, createTrustFile({}), /^own$/m],
    [{ [dir]: true, [cwd]: null }, createTrustFile({}), /^own$/m],
    [{ [dir]: false, [cwd]: true }, createTrustFile({}), /^own$/m],
    [{}, createTrustFile({ [cwd]: true }), /^own$/m],
    [{ [cwd.slice(0, -1)]: true }, createTrustFile({ [dir]: true }), /not trusted/],
    [{ [dir]: false }, createTrustFile({ [cwd]: true }), /\/trust in Pi/],
    [{ [cwd]: true }, createTrustFile({ [cwd]: false }), /not trusted/],
    ["{", createTrustFile({ [cwd]: true }), /trust\.json: line 1/],
    [{ [cwd]: "no" }, createTrustFile({ [cwd]: true }), /trust\.json is not a list/],
    [{}, { ...createTrustFile({ [cwd]: true }, 2), identities: { [cwd]: {} } }, /is not a list/],
    [{}, createTrustFile({ [cwd]: true }, 3), /newer toolcrib/],
    [{}, createTrustFile({ [cwd]: true }, "1"), /lacks "version": 2/],
  ]) {
    writeFiles(workspace.agentDir, { "trust.json": pi, "toolcrib-trust.json": own });
    const { code, stdout, stderr } = await runCli(["call", "own"], workspace);
    assert.match(stdout + stderr, outcome);
    assert.equal(code, outcome.test("own") ? 0 : 1);
  }
});

test("Pi's trust store is read, through a symlink to the project", async (t) => {
  const { ProjectTrustStore } = await import("@earendil-works/pi-coding-agent");
  const workspace = createWorkspace(t, { projectFiles });
  const cwd = join(workspace.dir, "link");
  symlinkSync(workspace.cwd, cwd);
  const linkedWorkspace = { ...workspace, cwd, env: { PWD: cwd } };

  new ProjectTrustStore(workspace.agentDir).set(cwd, true);
  assert.equal((await runCli(["call", "own"], linkedWorkspace)).stdout, "own\n");
  new ProjectTrustStore(workspace.agentDir).set(cwd, false);
  const rejected = await runCli(["trust"], linkedWorkspace);
  assert.equal(rejected.code, 1);
  assert.match(rejected.stderr, /\/trust in Pi/);
});

test("--tools needs no trust and takes precedence; parents of the project are not searched", async (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: prefixPaths("dynamic-tools", globalFiles),
    projectFiles,
  });
  const named = await runCli(["call", "both", "--tools", ".pi/dynamic-tools/"], workspace);
  assert.deepEqual([named.stdout, named.stderr], ["project\n", ""]);

  await runCli(["trust"], workspace);
  mkdirSync(join(workspace.cwd, "sub"));
  const below = await runCli(["call", "both"], { ...workspace, cwd: join(workspace.cwd, "sub") });
  assert.equal(below.stdout, "global\n");
});
