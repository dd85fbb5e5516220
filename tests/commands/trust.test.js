// Trust is bound to one project, not to its path, and does not override a global `ask`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createWorkspace, runCli, writeFiles } from "../support/harness.js";
import {
  defineEchoTool,
  evaluateExpression,
  formatDefinition,
  openWithDefinitions,
} from "./support.js";

const projectFiles = { ".pi/dynamic-tools/own.toml": defineEchoTool("own") };

function runGit(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  execFileSync("git", [...author, ...args], { cwd, env, stdio: "pipe" });
}

function commitFiles(repository, files) {
  writeFiles(repository, files);
  runGit(repository, "init");
  runGit(repository, "add", ".");
  runGit(repository, "commit", "-m", repository);
  return repository;
}

function removeEntries(directory) {
  for (const name of readdirSync(directory)) rmSync(join(directory, name), { recursive: true });
}

function replaceWithClone({ dir, cwd }, { keepsDirectory = false } = {}) {
  const other = commitFiles(join(dir, "other"), projectFiles);
  if (keepsDirectory) removeEntries(cwd);
  else rmSync(cwd, { recursive: true, force: true });
  runGit(dir, "clone", other, cwd);
}

async function assertTrusted(directories) {
  const { stdout, stderr } = await runCli(["call", "own"], directories);
  assert.equal(stdout, "own\n", stderr);
}

async function assertStale(directories) {
  const { code, stderr } = await runCli(["call", "own"], directories);
  assert.match(stderr, /not trusted: .*was replaced.*toolcrib trust/);
  assert.equal(code, 1);
}

const grants = {
  "toolcrib trust": (directories) => runCli(["trust"], directories),
  "Pi's trust": ({ agentDir, cwd }) => writeFiles(agentDir, { "trust.json": { [cwd]: true } }),
};

for (const [name, grantTrust] of Object.entries(grants)) {
  test(`${name} does not cover another repository at the same path`, async (t) => {
    for (const isRepository of [true, false]) {
      for (const keepsDirectory of [true, false]) {
        const directories = createWorkspace(t, { projectFiles });
        if (isRepository) commitFiles(directories.cwd, {});
        await grantTrust(directories);
        await assertTrusted(directories);

        replaceWithClone(directories, { keepsDirectory });
        await assertStale(directories);
        await runCli(["trust"], directories);
        await assertTrusted(directories);
      }
    }
  });

  test(`${name} remains valid after git init, commits, pulls, edits and a move back`, async (t) => {
    const directories = createWorkspace(t, { projectFiles });
    const { dir, cwd } = directories;
    await grantTrust(directories);
    await assertTrusted(directories);
    commitFiles(cwd, {});
    await assertTrusted(directories);

    runGit(dir, "clone", cwd, "fork");
    runGit(cwd, "pull", commitFiles(join(dir, "fork"), { "a.txt": "a" }));
    runGit(cwd, "gc");
    rmSync(join(cwd, ".pi"), { recursive: true });
    writeFiles(cwd, projectFiles);
    renameSync(cwd, join(dir, "moved"));
    renameSync(join(dir, "moved"), cwd);
    await assertTrusted(directories);
  });
}

test("Pi's trust covers new projects below its directory, but not a later directory", async (t) => {
  const [parent, replaced] = [createWorkspace(t), createWorkspace(t)];
  writeFiles(parent.agentDir, { "trust.json": { [parent.dir]: true } });
  grants["Pi's trust"](replaced);
  await sleep(2100); // past the tolerance for coarse timestamps

  for (const directories of [parent, replaced]) replaceWithClone(directories);
  await assertTrusted(parent);
  await assertStale(replaced);
});

test("a version 1 file keeps every decision, and binds each to its directory", async (t) => {
  const directories = createWorkspace(t, { projectFiles });
  const { dir, agentDir, cwd } = directories;
  const [unused, unmounted, deleted] = ["unused", "unmounted", "deleted"].map((name) => ({
    ...directories,
    cwd: join(dir, name),
  }));
  writeFiles(unused.cwd, projectFiles);
  writeFiles(join(dir, "disk"), projectFiles);
  const trusted = [cwd, unused.cwd, unmounted.cwd, deleted.cwd].map((path) => [path, true]);
  const projects = { ...Object.fromEntries(trusted), "/refused": false };
  const presumed = { "/presumed": true };
  writeFiles(agentDir, { "toolcrib-trust.json": { version: 1, projects, presumed } });

  await assertTrusted(directories);
  const saved = JSON.parse(readFileSync(join(agentDir, "toolcrib-trust.json"), "utf8"));
  assert.deepEqual([saved.version, saved.projects, saved.presumed], [2, projects, presumed]);

  renameSync(join(dir, "disk"), unmounted.cwd);
  await assertTrusted(unmounted);
  for (const replaced of [unused, deleted]) {
    rmSync(replaced.cwd, { recursive: true, force: true });
    mkdirSync(replaced.cwd);
    writeFiles(replaced.cwd, projectFiles);
    await assertStale(replaced);
  }
});

test("a project's definition keeps the `ask` of the global one that it shadows", async (t) => {
  const crib = await openWithDefinitions(t, {}, { projectFiles });
  await runCli(["trust"], crib);
  for (const [globalDefinition, expected] of [
    [formatDefinition({ command: "echo", ask: true }), /needs the user's approval/],
    [formatDefinition({ command: "echo" }), /^own$/],
    ["ask = true\nbroken", /needs the user's approval/],
  ]) {
    writeFiles(crib.agentDir, { "dynamic-tools/own.toml": globalDefinition });
    assert.match(
      await evaluateExpression(crib, "tools.own().catch((error) => error.message)"),
      expected,
    );
  }
});
