// The parts of Pi's codemode API that work in every frontend.
import assert from "node:assert/strict";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createToolList, LONG_YIELD_PRAGMA, openGateway, startServer } from "../gateway/support.js";
import {
  createWorkspace,
  getContentText,
  openCrib,
  retryOnFailure,
  runCell,
  runCli,
  runFailingCell,
  writeFiles,
} from "../support/harness.js";

const GIF = "R0lGODlhAQABAAAAACw=";
const HUNG_SERVER = { command: "sleep", args: ["600"], timeout: 600 };

test("timeout_ms fails the cell, cancels its calls and keeps its output", async (t) => {
  const crib = await openCrib(t, { tools: { blockForever: () => new Promise(() => {}) } });
  await runCell(crib, `// @options: {"timeout_ms": 600000, "yield_time_ms": 60000}\ntext(1)`);
  for (const [pragma, code] of [
    ["options", "await tools.blockForever()"],
    ["exec", "for (;;);"],
  ]) {
    await retryOnFailure(async () => {
      const reply = await crib.exec(`// @${pragma}: {"timeout_ms": 1500}\ntext("before"); ${code}`);
      assert.match(getContentText(reply), /^Script failed\nbefore\n.*timed out after 1500 ms/s);
    });
  }
  assert.match(await runFailingCell(crib, `// @options: {"timeout_ms": 0}\n1`), /positive/);
  assert.match(await runFailingCell(crib, `text(1);\n// @options: {}`), /must be its first line/);
  assert.equal(await runCell(crib, "text(`\n// @options: {}`.trim())"), "// @options: {}");
});

test("store(key, undefined) deletes the key", async (t) => {
  const crib = await openCrib(t);
  await runCell(crib, `store("a", 1); store("b", 2)`);
  assert.equal(await runCell(crib, `store("a", undefined); text(load("a"))`), "undefined");
  assert.equal(await runCell(crib, `text(load("a"), load("b"))`), "undefined 2");
});

test("a name in another case or punctuation calls the only such tool, under its policy", async (t) => {
  const names = ["read_file", "to_json", "drop_table", "a_b", "aB"];
  const crib = await openCrib(t, {
    tools: Object.fromEntries(names.map((name) => [name, () => name])),
    agentFiles: { "toolcrib.toml": '[policy]\ndeny = ["drop_table"]' },
  });
  assert.equal(
    await runCell(
      crib,
      `text(await tools.ReadFile(), await tools["read-file"](), await tools.aB())`,
    ),
    "read_file read_file aB",
  );
  assert.match(await runFailingCell(crib, "await tools.DropTable()"), /drop_table is denied/);
  assert.match(await runFailingCell(crib, "await tools.AB()"), /no tool called "AB"/);
  assert.equal(await runCell(crib, "text(JSON.stringify(tools))"), "{}");
});

test("lookups find a namespace in any spelling, and wait for no other server", async (t) => {
  const inputSchema = { type: "object", properties: { id: { type: "number" } }, required: ["id"] };
  const manyTools = Array.from({ length: 120 }, (_, i) => ({ name: `report_${i}`, inputSchema }));
  const small = [
    { name: "get_me", description: "Gets the user.", inputSchema },
    ...createToolList("list_issues"),
  ];
  const crib = await openGateway(t, {
    git: HUNG_SERVER,
    git_hub: await startServer(t, { tools: small, entry: { description: "Code hosting" } }),
    large: await startServer(t, { tools: [...manyTools, ...createToolList("list_issues")] }),
  });
  const { evaluate } = crib;

  assert.equal(await crib.getResultText("/* tools */ tools.MCP.GitHub.GetMe({ id: 1 })"), "get_me");
  assert.deepEqual(await evaluate(`describeNamespace("GitHub")`), {
    name: "mcp__git_hub",
    description: "Code hosting",
    tools: ["mcp__git_hub__get_me", "mcp__git_hub__list_issues"],
  });
  assert.match(
    await evaluate(`api("large")`),
    /121 tools, called as tools.mcp__large__NAME.*\nlist_issues, report_0,/,
  );
  assert.match(
    await evaluate(`api("github")`),
    /^\/\/ mcp__git_hub: Code hosting\n.*get_me\(.*id: number.*list_issues/s,
  );
  assert.match(await evaluate(`api("github.get_me")`), /Gets the user.*mcp__git_hub__get_me/s);
  assert.match(await evaluate(`api("list_issues")`), /git_hub__list_issues.*large__list_issues/s);
  assert.match(
    await evaluate(`api({ query: "list issues", namespace: "large", limit: 1 })`),
    /^\/\/ Best matches.*mcp__large__list_issues/s,
  );
  assert.match(await evaluate(`api({ namespace: "nope" })`), /no namespace called "nope"/);
  assert.match(await crib.getErrorMessage("api({ name: 'x' })"), /api takes names/);
  assert.match(await crib.getErrorMessage("api({ query: 'x', max: 1 })"), /max/);

  const matches = await evaluate(`searchTools("list issues", { namespace: "git-hub" })`);
  assert.equal(matches[0].name, "mcp__git_hub__list_issues");
  assert.ok(matches.every(({ name }) => name.startsWith("mcp__git_hub__")));
  assert.match(
    getContentText(
      await crib.exec(
        `text(await describeNamespace("nope"), await searchTools("a", { namespace: "nope" }))`,
      ),
    ),
    /\nundefined \[\]\nThere is no namespace called "nope"/,
  );
  assert.match(
    await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools.mcp.github.getMee()`),
    /no tool called "mcp__github__getMee"/,
  );
});

test("api() searches for a string that names nothing", async (t) => {
  const crib = await openCrib(t, { tools: { get_weather: () => 1, send_mail: () => 2 } });
  assert.match(
    await runCell(crib, `${LONG_YIELD_PRAGMA}return api("weather today", "SendMail")`),
    /^\/\/ Best matches for "weather today"\n.*get_weather.*\n\n.*send_mail/s,
  );
});

test("image() saves a private file, and evicts expired ones", async (t) => {
  const workspace = createWorkspace(t);
  const directory = join(workspace.dir, `toolcrib-images-${process.geteuid()}`);
  const code = `image({ type: "image", data: "${GIF}", mimeType: "image/gif", note: "a" })`;
  const showImage = () =>
    runCli(["exec", "-e", code], { ...workspace, env: { TMPDIR: workspace.dir } });

  mkdirSync(directory, { mode: 0o700 });
  writeFiles(directory, { "old.png": "" });
  utimesSync(join(directory, "old.png"), 0, 0);
  const { stdout, stderr } = await showImage();
  const [, path] = /Image saved to (\S+\.gif)/.exec(stderr);
  assert.equal(stdout, `data:image/gif;base64,${GIF}\n`);
  assert.equal(readFileSync(path, "base64"), GIF);
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.ok(!existsSync(join(directory, "old.png")));

  chmodSync(directory, 0o777);
  assert.match((await showImage()).stderr, /Image 1 was not saved: .* not a private directory/);
  assert.equal(readdirSync(directory).length, 1);
});
