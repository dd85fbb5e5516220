// A temporary home and project in which the bundled tools run, without the caller's credentials.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { build, root as repository, writeFiles } from "../../support/harness.js";

export const definitions = join(build, "examples");

const serializeInput = (input) => (typeof input === "string" ? input : JSON.stringify(input));

export class ExampleFixture {
  /** `t` is a test context, or any object with after(). */
  constructor(t) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "examples-")));
    this.agentDir = join(this.root, "agent");
    this.cwd = join(this.root, "project");
    this.tools = definitions;
    this.env = {
      PATH: [
        dirname(process.execPath),
        join(repository, "node_modules/.bin"),
        process.env.PATH,
      ].join(":"),
      HOME: join(this.root, "home"),
      XDG_STATE_HOME: "/dev/null", // The usage log must not count as a file that a tool modified.
      TMPDIR: join(this.root, "tmp"),
      PI_CODING_AGENT_DIR: this.agentDir,
      PI_OFFLINE: "1",
      G_SLICE: process.env.G_SLICE,
      GIT_AUTHOR_NAME: "test",
      GIT_AUTHOR_EMAIL: "test@example.invalid",
      GIT_COMMITTER_NAME: "test",
      GIT_COMMITTER_EMAIL: "test@example.invalid",
    };
    for (const dir of [this.agentDir, this.cwd, this.env.HOME, this.env.TMPDIR]) mkdirSync(dir);
    t.after(() => rmSync(this.root, { recursive: true, force: true }));
  }

  /** Paths are relative to the project. */
  writeFiles(files) {
    writeFiles(this.cwd, files);
  }

  readFile(path) {
    return readFileSync(resolve(this.cwd, path), "utf8");
  }

  /** Returns the path of every file and directory in the fixture, with each file's content. */
  snapshotFiles() {
    return readdirSync(this.root, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [path, entry.isFile() && readFileSync(path, "latin1")];
    });
  }

  runGit(...args) {
    return execFileSync("git", args, {
      cwd: this.cwd,
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  commitFiles(files) {
    this.writeFiles(files);
    this.runGit("add", "--all");
    this.runGit("commit", "--message", "Change");
    return this.runGit("rev-parse", "HEAD");
  }

  /** Spawns a program from the build directory. */
  startProgram(program, args, input = "") {
    const child = spawn(join(build, program), args, { cwd: this.cwd, env: this.env });
    child.stdin.on("error", () => {}).end(Buffer.isBuffer(input) ? input : serializeInput(input));
    return child;
  }

  /** Runs a program from the build directory until it exits. */
  async runProgram(program, args, input) {
    const child = this.startProgram(program, args, input);
    const [stdout, stderr, [exitCode]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    return { stdout, stderr, exitCode };
  }

  /** Calls `tool` concurrently with all `inputs`. Returns `{ result }` or the error for each. */
  async callAllSettled(tool, inputs) {
    const code = `
      const results = ${JSON.stringify(inputs.map(serializeInput))}.map((input) =>
        tools.${tool}(input).then(
          (result) => ({ result }),
          ({ message, exitCode, stdout, stderr }) => ({ message, exitCode, stdout, stderr }),
        ),
      );
      text(JSON.stringify(await Promise.all(results)));`;
    const run = await this.runProgram("toolcrib", ["exec", "--tools", this.tools, "-"], code);
    assert.equal(run.exitCode, 0, run.stderr);
    return JSON.parse(run.stdout);
  }

  async callAll(tool, inputs) {
    return (await this.callAllSettled(tool, inputs)).map(
      ({ result, message }) => result ?? assert.fail(message),
    );
  }

  async callTool(tool, input) {
    return (await this.callAll(tool, [input]))[0];
  }

  /** For each `[input, pattern]`, the call must fail with one matching line and modify no file. */
  async assertRejects(tool, cases) {
    const before = this.snapshotFiles();
    const results = await this.callAllSettled(
      tool,
      cases.map(([input]) => input),
    );
    for (const [index, { result, exitCode, stdout, stderr }] of results.entries()) {
      assert.deepEqual(
        { result, exitCode, stdout },
        { result: undefined, exitCode: 1, stdout: "" },
        String(cases[index][1]),
      );
      assert.match(stderr, /^[^\n]+\n?$/);
      assert.match(stderr.trimEnd(), cases[index][1]);
    }
    assert.deepEqual(this.snapshotFiles(), before);
  }
}

/** Listens on a free loopback port until the test ends, and returns the port. */
export async function listenOnLoopback(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections?.());
  return server.address().port;
}
