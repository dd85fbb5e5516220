// deny and ask, and the trace.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  binary,
  createWorkspace,
  defineShellTool,
  openCrib,
  runCell,
  runCli,
  runFailingCell,
  waitUntil,
  writeFiles,
} from "../support/harness.js";

const wipe = { "dynamic-tools/wipe.toml": defineShellTool("touch wiped; echo done") };
const createPolicyFiles = (text) => ({ ...wipe, "toolcrib.toml": `[policy]\n${text}\n` });
const hasWiped = ({ cwd }) => existsSync(join(cwd, "wiped"));
const readTrace = (path) =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a denied tool never runs, by any form of access, and is not listed", async (t) => {
  const agentFiles = createPolicyFiles('deny = ["wi*", "drop-table"]');
  const crib = await openCrib(t, { agentFiles, tools: { "drop-table": assert.fail } });
  for (const code of [
    'tools["wi" + "pe"]("")',
    'const { wipe: w } = tools; await w("")',
    "tools.drop_table()",
  ]) {
    assert.match(
      await runFailingCell(crib, code.replace(/^tools/, "await tools")),
      /denied by the user's policy/,
    );
  }
  assert.equal(await runCell(crib, `return [ALL_TOOLS, await searchTools("wipe")]`), "[[],[]]");
  assert.match((await runCli(["call", "wipe"], crib)).stderr, /denied/);
  assert.ok(!hasWiped(crib));
});

test("an invalid policy blocks every call, also in a running cell, until it is fixed", async (t) => {
  const crib = await openCrib(t, { agentFiles: wipe, tools: { returnOne: () => 1 } });
  const { cellId } = await crib.exec("yield_control(); for (;;) await tools.returnOne()");
  writeFiles(crib.agentDir, { "toolcrib.toml": '[policy]\ndeny = ["wipe"' });
  assert.match((await crib.wait(cellId)).error, /toolcrib\.toml/);
  assert.match(await runFailingCell(crib, 'await tools.wipe("")'), /toolcrib\.toml/);
  assert.ok(!hasWiped(crib));
  writeFiles(crib.agentDir, { "toolcrib.toml": "" });
  assert.equal(await runCell(crib, 'return tools.wipe("")'), "done");
});

test("ask runs a call only if the response is true", async (t) => {
  const responses = [() => false, () => "yes", () => Promise.reject(Error("no UI")), () => true];
  const prompts = [];
  const onAsk = (question) => responses[prompts.push(question) - 1]();
  const crib = await openCrib(t, { agentFiles: createPolicyFiles('ask = ["wipe"]'), onAsk });
  assert.match(await runFailingCell(crib, 'await tools.wipe("\\x1b[2J")'), /denied by the user/);
  assert.deepEqual([prompts[0].tool, prompts[0].input], ["wipe", "\x1b[2J"]);
  assert.match(prompts[0].message, /wipe.*\\u001b\[2J/s);
  for (let i = 0; i < 2; i++)
    assert.match(await runFailingCell(crib, 'await tools.wipe("")'), /no prompt was answered/);
  assert.ok(!hasWiped(crib));
  assert.equal(await runCell(crib, 'return tools.wipe("")'), "done");
});

test("a prompt is cancelled when its cell ends, and a late approval runs nothing", async (t) => {
  const { promise, resolve } = Promise.withResolvers();
  let signal;
  function onAsk(_question, context) {
    signal = context.signal;
    return promise;
  }
  const crib = await openCrib(t, { agentFiles: createPolicyFiles('ask = ["*"]'), onAsk });
  const { cellId } = await crib.exec('const call = tools.wipe(""); yield_control(); await call');
  await waitUntil(() => signal);
  await crib.wait(cellId, { terminate: true });
  assert.ok(signal.aborted);
  resolve(true);
  await runCell(crib, "await new Promise((r) => setTimeout(r, 50))");
  assert.ok(!hasWiped(crib));
});

test("in a shell, ask prompts on the terminal, and denies the call without one", async (t) => {
  const workspace = createWorkspace(t, { agentFiles: createPolicyFiles('ask = ["wipe"]') });
  assert.match(
    (await runCli(["call", "wipe"], { ...workspace, input: "y\n" })).stderr,
    /no prompt was answered/,
  );
  const runInTerminal = (input) =>
    spawnSync(
      "script",
      ["-qec", `${binary} call wipe --agent-dir ${workspace.agentDir}`, "/dev/null"],
      {
        cwd: workspace.cwd,
        input,
        encoding: "utf8",
      },
    );
  assert.match(runInTerminal("n\n").stdout, /Allow the tool wipe.*denied by the user/s);
  assert.ok(!hasWiped(workspace));
  assert.equal(runInTerminal("y\n").status, 0);
  assert.ok(hasWiped(workspace));
});

test("the trace has cells and calls with their times, and data only with TOOLCRIB_LOG_DATA", async (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: {
      ...createPolicyFiles('deny = ["wipe"]'),
      "dynamic-tools/say.toml": defineShellTool('echo "$1"'),
    },
  });
  const TOOLCRIB_LOG = join(workspace.dir, "trace.jsonl");
  const args = [
    "exec",
    "-e",
    'text(await tools.say("secret")); await tools["wi" + "pe"]("secret")',
  ];
  await runCli(args, { ...workspace, env: { TOOLCRIB_LOG } });
  const lines = readTrace(TOOLCRIB_LOG);
  assert.deepEqual(
    lines.map(({ event, tool, status, ms }) => [event, tool, status, typeof ms]),
    [
      ["cell_start", undefined, undefined, "undefined"],
      ["call", "say", "completed", "number"],
      ["call", "wipe", "denied", "number"],
      ["cell_end", undefined, "failed", "number"],
    ],
  );
  assert.doesNotMatch(JSON.stringify(lines), /secret/);

  await runCli(args, { ...workspace, env: { TOOLCRIB_LOG, TOOLCRIB_LOG_DATA: "1" } });
  const { input, result } = readTrace(TOOLCRIB_LOG)[5];
  assert.deepEqual([input, result], ["secret", "secret"]);
});
