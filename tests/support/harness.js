// Runs the real toolcrib for a test, in temporary directories.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "../../js/index.ts";

export const root = resolve(import.meta.dirname, "../..");
export const build = resolve(root, process.env.TOOLCRIB_BUILD ?? "build");
export const binary = join(build, "toolcrib");
process.env.TOOLCRIB_BINARY = binary;

// `doctor` must not check the developer's own agents.
for (const name of ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG"]) {
  process.env[name] = "/nonexistent";
}

/** Writes { "relative/path": text or JSON value }. A file with a shebang is executable. */
export function writeFiles(dir, files) {
  for (const [name, value] of Object.entries(files)) {
    const path = join(dir, name);
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}

/** A definition that runs `script` in sh, with the input as $1. `extraToml` is appended. */
export const defineShellTool = (script, extraToml = "") =>
  `usage = "await tools.it(input)"\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(script)}, "sh"]\n${extraToml}`;

/** An agent directory and a project with these files, removed after the test. */
export function createWorkspace(t, { agentFiles = {}, projectFiles = {} } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "toolcrib-test-"));
  const [agentDir, cwd] = ["agent", "project"].map((name) => join(dir, name));
  for (const each of [agentDir, cwd]) mkdirSync(each);
  writeFiles(agentDir, agentFiles);
  writeFiles(cwd, projectFiles);
  t.after(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return { dir, agentDir, cwd };
}

/** A JS client in a new workspace, closed after the test. `tools` maps names to functions. */
export async function openCrib(t, { agentFiles, projectFiles, tools = {}, ...options } = {}) {
  let crib;
  t.after(() => crib?.close());
  const workspace = createWorkspace(t, { agentFiles, projectFiles });
  const problems = [];
  const onProblem = (message) => problems.push(message);
  crib = await open({ agentDir: workspace.agentDir, cwd: workspace.cwd, onProblem, ...options });
  await crib.setTools(
    Object.fromEntries(Object.entries(tools).map(([name, run]) => [name, { run }])),
  );
  return Object.assign(crib, workspace, { problems });
}

/** Runs the command line, without a terminal. Resolves to { code, stdout, stderr }. */
export async function runCli(args, { agentDir, cwd, env, input = "" } = {}) {
  const child = spawn(binary, args, {
    cwd,
    detached: true,
    env: { ...process.env, PI_CODING_AGENT_DIR: agentDir ?? "/nonexistent", ...env },
  });
  const run = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (data) => {
      run[name] += data;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  [run.code] = await once(child, "close");
  assert.doesNotMatch(run.stderr, /Sanitizer|runtime error:|-CRITICAL/);
  return run;
}

const joinText = (items) => items.flatMap((item) => item.text ?? []).join("\n");

/** Returns the script's text output. */
export const getOutputText = (reply) => joinText(reply.output);

/** The whole reply as the model sees it. */
export const getContentText = (reply) => joinText(reply.content);

/** Runs a cell that must complete, and returns its text output. */
export async function runCell(crib, code, options) {
  const reply = await crib.exec(code, options);
  assert.equal(reply.status, "completed", getContentText(reply));
  return getOutputText(reply);
}

/** Runs a cell that must fail, and returns its error. */
export async function runFailingCell(crib, code, options) {
  const reply = await crib.exec(code, options);
  assert.equal(reply.status, "failed", getContentText(reply));
  return reply.error;
}

/** Polls until `probe` returns a truthy value, and returns that value. */
export async function waitUntil(probe, timeoutMs = 30_000) {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(10)) {
    const value = await probe();
    if (value) return value;
    assert.ok(Date.now() < deadline, `Timed out waiting for: ${probe}`);
  }
}

/**
 * Runs `check`, and repeats it if it throws, up to five attempts. This is only for a test of a short
 * timeout in toolcrib, which a loaded machine can exceed in a step that should be within it.
 */
export async function retryOnFailure(check) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await check();
    } catch (error) {
      if (attempt === 5) throw error;
    }
  }
}

/** Sends SIGKILL to a process that may exit by itself at any time. */
export function killIfRunning(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** Reads /proc/<pid>/<name>. Returns "" if the process has exited. */
export function readProcFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

export const isRunning = (pid) => /^State:\s+[^Z\s]/m.test(readProcFile(pid, "status"));
export const listDescriptors = (pid) => readdirSync(`/proc/${pid}/fd`);
export const listChildren = (pid) =>
  readProcFile(pid, `task/${pid}/children`).split(" ").filter(Boolean).map(Number);
export const listForkServers = (pid) =>
  listChildren(pid).filter((child) => readProcFile(child, "comm") === "toolcrib-fork\n");
export const listWorkers = (pid) =>
  listForkServers(pid)
    .flatMap(listChildren)
    .filter((child) => readProcFile(child, "comm") === "toolcrib-cell\n" && isRunning(child));
