// exec, list, describe and call from a shell.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  binary,
  createWorkspace,
  defineShellTool,
  listWorkers,
  runCli,
  waitUntil,
  writeFiles,
} from "../support/harness.js";

const agentFiles = {
  "dynamic-tools/upper.toml": defineShellTool('echo "$1" | tr a-z A-Z', 'description = "Shouts"'),
  "dynamic-tools/fail.toml": defineShellTool("echo no >&2; exit 4"),
};

test("exec takes code in three ways, and prints it all", async (t) => {
  const code = 'text(await tools.upper("é a"))';
  const workspace = createWorkspace(t, {
    agentFiles,
    projectFiles: { "cell.js": `\ufeff${code}\r\n` },
  });
  for (const args of [["-e", code], ["cell.js"], ["-"]]) {
    const result = await runCli(["exec", ...args], {
      ...workspace,
      input: code,
      env: { LC_ALL: "C" },
    });
    assert.deepEqual(result, { code: 0, stdout: "é A\n", stderr: "" });
  }
  const long = 'yield_control(); text("y".repeat(1e6)); notify("note"); text(inputs.a)';
  const { stdout, stderr } = await runCli(["exec", "--input", "a=b=c", "-e", long], workspace);
  assert.deepEqual([stdout, stderr], [`${"y".repeat(1e6)}\nb=c\n`, "note\n"]);
});

test("a failed cell exits 1 and keeps its output", async () => {
  const code = 'text("a"); throw Error("b")';
  const result = await runCli(["exec", "-e", code]);
  assert.deepEqual([result.code, result.stdout], [1, "a\n"]);
  assert.match(result.stderr, /Error: b/);
  const { status, output, error } = JSON.parse(
    (await runCli(["--json", "exec", "-e", code])).stdout,
  );
  assert.deepEqual([status, output], ["failed", [{ type: "text", text: "a" }]]);
  assert.match(error, /Error: b/);
});

test("output before an infinite loop is printed, and SIGINT terminates the cell", async () => {
  const child = spawn(binary, [
    "exec",
    "--agent-dir",
    "/nonexistent",
    "-e",
    'text("early"); for (;;);',
  ]);
  assert.equal(`${await once(child.stdout, "data")}`, "early\n");
  child.kill("SIGINT");
  assert.deepEqual(await once(child, "close"), [1, null]);
});

/** The arguments for sh to run `script`, in which "$@" is `toolcrib exec` of `code`. */
const buildShellArgs = ({ agentDir }, script, code) => [
  "-c",
  script,
  "sh",
  binary,
  "exec",
  "--agent-dir",
  agentDir,
  "-e",
  code,
];

test("exec prints a long error whole, and keeps output and notifications in order", async (t) => {
  const code = `text("é😀".repeat(1e5)); notify("n"); text(2); throw "e".repeat(1e4)`;
  const { stdout } = spawnSync("sh", buildShellArgs(createWorkspace(t), '"$@" 2>&1 | cat', code));
  const error = `Script failed\nScript error:\nUncaught ${"e".repeat(1e4)}`;
  assert.ok(`${stdout}` === `${"é😀".repeat(1e5)}\nn\n2\n${error}\n`);
});

test("limits and signals work while stdout is not read", async (t) => {
  const files = { ...agentFiles, "toolcrib.toml": "[limits]\ncell_cpu_seconds = 1" };
  const workspace = createWorkspace(t, { agentFiles: files });
  const startCell = async (rest) => {
    const code = `text("x".repeat(4e6)); notify("printed"); ${rest}`;
    const child = spawn("sh", buildShellArgs(workspace, 'exec "$@"', code));
    t.after(() => child.kill("SIGKILL"));
    await once(child.stderr, "data");
    return child;
  };

  const looping = await startCell("for (;;);");
  await waitUntil(() => listWorkers(looping.pid).length === 0);
  assert.equal(Buffer.concat(await looping.stdout.toArray()).length, 4e6 + 1);

  const sleeping = await startCell("await new Promise((resolve) => setTimeout(resolve, 1e6))");
  sleeping.kill("SIGTERM");
  await waitUntil(() => sleeping.exitCode === 1);
});

test("exec ends when its output is closed, or the reading process exits", (t) => {
  const workspace = createWorkspace(t);
  const code = "for (;;) text(await new Promise((resolve) => setTimeout(() => resolve(1), 5)))";
  const expected = "Script terminated\ntoolcrib: could not write all of the output\n";
  for (const script of ['exec "$@" >&-', 'exec "$@" <&- >&-', '"$@" | head -1']) {
    const { error, stderr } = spawnSync("sh", buildShellArgs(workspace, script, code), {
      timeout: 30_000,
    });
    assert.deepEqual([error, `${stderr}`], [undefined, expected], script);
  }
});

test("SIGHUP does not stop exec under nohup", async (t) => {
  const barrier = defineShellTool("touch started; until [ -e go ]; do sleep 0.02; done");
  const workspace = createWorkspace(t, { agentFiles: { "dynamic-tools/barrier.toml": barrier } });
  const child = spawn(
    "sh",
    buildShellArgs(workspace, 'exec nohup "$@"', "await tools.barrier()"),
    workspace,
  );
  await waitUntil(() => existsSync(join(workspace.cwd, "started")));
  child.kill("SIGHUP");
  writeFiles(workspace.cwd, { go: "" });
  assert.deepEqual(await once(child, "close"), [0, null]);
});

test("a usage error exits with 2, and a failed operation with 1", async (t) => {
  const workspace = createWorkspace(t, { agentFiles });
  for (const [args, code, message] of [
    [[], 2, /Usage/],
    [["exce"], 2, /toolcrib exec/],
    [["exec"], 2, /-e CODE/],
    [["exec", "--nope"], 2, /--nope/],
    [["describe"], 2, /missing/],
    [["list", "--tools", "nowhere"], 2, /not a directory/],
    [["exec", "absent.js"], 1, /could not read absent\.js/],
    [["describe", "uper"], 1, /Did you mean: upper/],
    [["call", "fail"], 1, /exited with code 4: no/],
  ]) {
    const result = await runCli(args, workspace);
    assert.equal(result.code, code, args.join(" "));
    assert.match(result.stderr, message);
  }
});

test("list, describe and call show the catalog", async (t) => {
  const workspace = createWorkspace(t, { agentFiles });
  const readStdout = async (...args) =>
    (await runCli(args, { ...workspace, input: "piped" })).stdout;
  assert.match(await readStdout("list"), /^fail +await.*\nupper +Shouts\n$/);
  assert.deepEqual(
    JSON.parse(await readStdout("list", "--json")).map(({ name }) => name),
    ["fail", "upper"],
  );
  assert.equal(await readStdout("describe", "upper"), "Usage: await tools.it(input)\nShouts\n");
  assert.equal(await readStdout("call", "upper", "--", "-x y"), "-X Y\n");
  assert.equal(await readStdout("call", "upper", "-", "--json"), '"PIPED"\n');
});
