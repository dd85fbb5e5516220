// doctor, on a working installation and with each part broken in turn.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary, build, createWorkspace, root, writeFiles } from "../support/harness.js";
import { defineEchoTool, formatDefinition } from "./support.js";

const PARTS = ["engine", "sandbox", "node", "model", "settings", "definitions", "servers"];
const server = { command: process.execPath, args: [join(root, "tests/server/upstream.js")] };

/** Returns the exit code, and for each part its findings as lines of "status: message". */
function runDoctor({ dir, agentDir, cwd }, { command = [binary], env } = {}) {
  const args = [...command.slice(1), "doctor", "--json", "--agent-dir", agentDir];
  const { status, stdout, stderr } = spawnSync(command[0], args, {
    cwd,
    env: {
      ...process.env,
      HOME: dir,
      XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? join(process.env.HOME, ".local/share"),
      CODEX_HOME: dir,
      TOOLCRIB_MODEL_DIR: dir,
      XDG_CACHE_HOME: dir,
      ...env,
    },
    encoding: "utf8",
  });
  assert.ok(stdout, stderr);
  const parts = Object.entries(Object.groupBy(JSON.parse(stdout), ({ part }) => part));
  const formatChecks = (checks) =>
    checks.map((check) => `${check.status}: ${check.message}`).join("\n");
  return {
    code: status,
    ...Object.fromEntries(parts.map(([part, all]) => [part, formatChecks(all)])),
  };
}

test("a working installation passes every check", (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: {
      "dynamic-tools/a.toml": defineEchoTool("x"),
      "mcp.json": { mcpServers: { up: server } },
    },
  });
  const { code, ...report } = runDoctor(workspace, {
    env: { TOOLCRIB_MODEL_DIR: process.env.TOOLCRIB_MODEL_DIR },
  });
  assert.deepEqual(Object.keys(report), PARTS);
  for (const part of PARTS) assert.match(report[part], /^ok: .*$/);
  assert.equal(report.node, `ok: ${process.version}`);
  assert.equal(report.definitions, "ok: 1 found");
  assert.match(report.servers, /up has \d+ tools/);
  assert.equal(code, 0);
});

test("an optional part or a user's choice gets a warning with its remedy, and does not fail", (t) => {
  const workspace = createWorkspace(t, {
    projectFiles: { ".pi/dynamic-tools/a.toml": formatDefinition({ command: "/bin/echo" }) },
  });
  const options = { env: { PATH: workspace.dir } };
  const report = runDoctor(workspace, options);
  assert.match(report.node, /^warning: no `node` .*Install it/);
  assert.match(report.model, /^warning: .*toolcrib model pull/);
  assert.match(report.definitions, /^warning: .*a\.toml:1: .*toolcrib trust/);
  assert.equal(report.code, 0);

  for (const [version, status] of [
    ["v22.9.0", /^warning: .*v22\.9\.0.*install Node 26/],
    ["v26.0.0", /^ok/],
    ["v100.0.0", /^ok/],
  ]) {
    writeFiles(workspace.dir, { node: `#!/bin/sh\necho ${version}` });
    assert.match(runDoctor(workspace, options).node, status);
  }
});

test("each broken file and server is reported, independently of the others", (t) => {
  const mcpServers = { gone: { command: "no-such-server" }, up: server };
  const workspace = createWorkspace(t, {
    agentFiles: {
      "toolcrib.toml": "[polcy]",
      "xsettings.toml": "[tools",
      "dynamic-tools/a.toml": formatDefinition({ command: "no-such-program" }),
      "mcp.json": { mcpServers },
    },
  });
  writeFiles(workspace.dir, { "vocab.txt": "cut short" });
  const report = runDoctor(workspace);
  assert.match(report.engine, /^ok/);
  assert.match(report.model, /^failed: .*damaged.*toolcrib model pull/);
  assert.match(
    report.settings,
    /^failed: .*toolcrib\.toml:1: .*mean policy.*\nfailed: .*xsettings/,
  );
  assert.match(report.definitions, /^failed: .*a\.toml:2: command not found.*Install it/);
  assert.match(report.servers, /^failed: .*gone.*no-such-server.*\nok: up has/);
  assert.equal(report.code, 1);

  writeFiles(workspace.agentDir, { "mcp.json": "{" });
  assert.match(runDoctor(workspace).servers, /^failed: .*mcp\.json/);
});

test("a missing library or program is named", (t) => {
  const workspace = createWorkspace(t);
  const [program, cell] = ["toolcrib", "toolcrib-cell"].map((name) => join(workspace.dir, name));
  cpSync(binary, program);
  const bytes = readFileSync(join(build, "toolcrib-cell"), "latin1");
  const unlinked = bytes.replaceAll("libjavascriptcoregtk-4.1.so", "libjavascriptcoregtk-0.0.so");
  writeFileSync(cell, unlinked, { encoding: "latin1", mode: 0o755 });

  const report = runDoctor(workspace, { command: [program] });
  assert.match(report.node, /^failed: no command can start: .*toolcrib-reaper.*Install/);
  assert.match(report.sandbox, /^warning: not checked/);
  assert.equal(report.code, 1);

  cpSync(join(build, "toolcrib-reaper"), join(workspace.dir, "toolcrib-reaper"));
  assert.match(
    runDoctor(workspace, { command: [program] }).engine,
    /^failed: .*gtk-0\.0\.so.*Install/,
  );
  rmSync(cell);
  assert.match(
    runDoctor(workspace, { command: [program] }).engine,
    /^failed: .*No such file.*Install/,
  );
});

test("where seccomp is forbidden, the sandbox fails and no cell runs", (t) => {
  const workspace = createWorkspace(t);
  const command = [join(workspace.dir, "without-seccomp"), binary];
  const source = join(import.meta.dirname, "without-seccomp.c");
  execFileSync("cc", [source, "-o", command[0], "-lseccomp"]);
  const report = runDoctor(workspace, { command });
  assert.match(report.sandbox, /^failed: .*allows seccomp filters/);
  assert.equal(report.code, 1);

  const args = [...command.slice(1), "exec", "-e", "text(1)", "--agent-dir", workspace.agentDir];
  const { status, stdout } = spawnSync(command[0], args, { encoding: "utf8" });
  assert.deepEqual([status, stdout], [1, ""]);
});
