// Trust for a project's tools, which Pi's own trust check does not cover.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary, runCli, writeFiles } from "../support/harness.js";
import { openPiTerminal } from "../support/pi-terminal.js";
import {
  createExecStep,
  createPiOptions,
  createRootDirectory,
  defineShellTool,
  done,
  runPi,
  runPiRpc,
} from "./support.js";

const [definition] = Object.values(defineShellTool("build", "touch ran", "defer_loading = false"));

const trustProject = (root) =>
  execFileSync(binary, ["trust", "--agent-dir", join(root, "agent"), join(root, "project")]);

/** Runs the project's tool through Pi, and returns whether it ran. */
async function tryTool(root, { projectFiles, ...options } = {}) {
  const mark = join(root, "project/ran");
  rmSync(mark, { force: true });
  const { requests, stderr } = await runPi({
    root,
    fixtures: [],
    projectFiles: { ".pi/dynamic-tools/build.toml": definition, ...projectFiles },
    steps: [createExecStep('await tools.build("")'), createExecStep('await tools.build("")')],
    ...options,
  });

  assert.equal(requests[0].system.includes("tools.build"), existsSync(mark));
  return { ran: existsSync(mark), stderr };
}

test("a fresh clone's tools wait for `toolcrib trust`, which Pi's refusal overrides", async (t) => {
  const root = createRootDirectory(t);

  const { ran, stderr } = await tryTool(root);
  assert.equal(ran, false);
  assert.equal(stderr.match(/^toolcrib: .*trust/gm).length, 1);

  trustProject(root);
  assert.equal((await tryTool(root)).ran, true);
  assert.equal((await tryTool(root, { flags: ["--no-approve"] })).ran, false);
});

test("Pi's own decisions apply", async (t) => {
  const root = createRootDirectory(t);
  const saved = { "trust.json": { [join(root, "project")]: true } };

  assert.equal((await tryTool(root, { flags: ["--approve"] })).ran, true);
  assert.equal((await tryTool(root, { agentFiles: saved })).ran, true);
});

test("Pi's saved decision does not cover a later project at that path", async (t) => {
  const root = createRootDirectory(t);
  const projectFiles = { ".pi/settings.json": {} };
  writeFiles(join(root, "project"), projectFiles);
  writeFiles(join(root, "agent"), { "trust.json": { [join(root, "project")]: true } });
  assert.equal((await tryTool(root)).ran, true);

  rmSync(join(root, "project"), { recursive: true });
  const { ran, stderr } = await tryTool(root, { projectFiles });
  assert.equal(ran, false);
  assert.match(stderr, /was replaced/);
});

test("a project cannot trust itself", async (t) => {
  const projectFiles = { ".pi/settings.json": { defaultProjectTrust: "always" } };

  assert.equal((await tryTool(createRootDirectory(t), { projectFiles })).ran, false);
});

const TRY = [createExecStep('text(await tools.build("") && "it ran")'), done];
const CLONE = { ".pi/dynamic-tools/build.toml": definition };

/** Simulates a `git pull` that adds a file for which Pi would have prompted at startup. */
const addPiResource = (root) =>
  writeFiles(join(root, "project"), { ".pi/settings.json": { defaultProjectTrust: "always" } });

test("a reload does not grant trust, even if Pi's own resources have appeared", async (t) => {
  const root = createRootDirectory(t);

  await runPiRpc({ root, projectFiles: CLONE, steps: TRY }, async (pi) => {
    await pi.request({ type: "get_state" }); // Pi has started
    addPiResource(root);
    await pi.request({ type: "prompt", message: "/again" });
    await pi.prompt();
    assert.match(pi.results[0].text, /^Script failed/);
  });
  assert.equal(existsSync(join(root, "agent/toolcrib-trust.json")), false);
});

test("a decision that is not saved persists across a reload", async () => {
  const projectFiles = { ...CLONE, ".pi/settings.json": {} };

  await runPiRpc({ projectFiles, steps: TRY, fixtures: ["tools", "auto-trust"] }, async (pi) => {
    await pi.request({ type: "prompt", message: "/again" });
    await pi.prompt();
    assert.match(pi.results[0].text, /it ran$/);
  });
});

test("the trust that Pi saves without a prompt at a /reload in its terminal is ignored", async (t) => {
  const root = createRootDirectory(t);
  const terminal = await openPiTerminal(createPiOptions({ root, projectFiles: CLONE, steps: TRY }));
  try {
    await terminal.waitForScreen(/\[Extensions\]/);
    addPiResource(root);
    await terminal.submitLine("/reload");
    await terminal.waitForScreen(/saved\s+project\s+trust/);
    await terminal.submitLine("Build it");
    assert.match(await terminal.waitForScreen(/Code failed|Ran code/), /Code failed/);
  } finally {
    await terminal.close();
  }

  const { ran, stderr } = await tryTool(root);
  assert.equal(ran, false);
  assert.match(stderr, /run `toolcrib trust`/);

  // Pi's entry covers the subdirectories too.
  const below = { agentDir: join(root, "agent"), cwd: join(root, "project/below") };
  writeFiles(below.cwd, CLONE);
  assert.match((await runCli(["call", "build", ""], below)).stderr, /not trusted/);

  assert.equal((await tryTool(root, { flags: ["--approve"] })).ran, true);
  trustProject(root);
  assert.equal((await tryTool(root)).ran, true);
  assert.match((await runCli(["call", "build", ""], below)).stderr, /not trusted/);
});
