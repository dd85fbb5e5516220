// A command's resolution, input, output and termination.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  createWorkspace,
  defineShellTool,
  isRunning,
  listDescriptors,
  retryOnFailure,
  runCli,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import {
  evaluateExpression,
  formatDefinition,
  openWithDefinitions,
  waitForPid,
} from "./support.js";

test("the input is the last argument, or stdin, and stays text", async (t) => {
  const crib = await openWithDefinitions(t, {
    "args.toml": defineShellTool('printf "%s:" $#; printf "<%s>" "$@"; cat'),
    "piped.toml": defineShellTool('printf "%s<" $#; cat; printf ">"', 'input = "stdin"'),
  });
  for (const [input, text] of [
    ['"a b; $(echo x) *\\n"', "a b; $(echo x) *\n"],
    ['""', ""],
    ['"é😀"', "é😀"],
    ["3000", "3000"],
    ["4611686018427387905n", "4611686018427387905"],
    ["false", "false"],
    ['{ a: [1, "x"] }', '{"a":[1,"x"]}'],
    ["new Date(0)", "1970-01-01T00:00:00.000Z"],
  ]) {
    assert.equal(await evaluateExpression(crib, `tools.args(${input})`), `1:<${text}>`);
    assert.equal(await evaluateExpression(crib, `tools.piped(${input})`), `0<${text}>`);
  }
  for (const input of ["", "null"]) {
    assert.equal(await evaluateExpression(crib, `tools.args(${input})`), "0:<>");
    assert.equal(await evaluateExpression(crib, `tools.piped(${input})`), "0<>");
  }
});

test("input that is invalid as an argument is rejected, but accepted on stdin", async (t) => {
  const crib = await openWithDefinitions(t, {
    "size.toml": defineShellTool('printf %s "$1" | wc -c'),
    "copy.toml": formatDefinition({ command: "cat", input: "stdin", max_output_bytes: 9e6 }),
    "deaf.toml": defineShellTool("echo done", 'input = "stdin"'),
  });
  assert.equal(await evaluateExpression(crib, 'tools.size("x".repeat(131071))'), "131071");
  const long = await evaluateExpression(crib, 'tools.size("x".repeat(131072))');
  assert.match(long.message, /131072 bytes.*input = "stdin" in .*size\.toml/);
  assert.match(
    (await evaluateExpression(crib, 'tools.size("a\\0b")')).message,
    /NUL.*input = "stdin"/,
  );

  const big = '"é\\0😀".repeat(5e5)';
  assert.equal(await evaluateExpression(crib, `await tools.copy(${big}) === ${big}`), true);
  assert.equal(await evaluateExpression(crib, `tools.deaf(${big})`), "done");
});

test("the result is stdout, else stderr, else a placeholder", async (t) => {
  const crib = await openWithDefinitions(t, {
    "sh.toml": formatDefinition({ command: "sh", args: ["-c"] }),
  });
  for (const [script, result] of [
    ['printf "  a\\n b \\t\\r\\n\\n"; echo noise >&2', "  a\n b"],
    ['printf " \\n"; echo note >&2', "note"],
    ["echo; echo >&2", "(no output)"],
    ['printf "a\\377b"', "a\uFFFDb"],
    ['printf "\\303"; sleep 0.05; printf "\\251"', "é"],
  ]) {
    assert.equal(await evaluateExpression(crib, `tools.sh(${JSON.stringify(script)})`), result);
  }
});

test("a failure keeps the code and both streams", async (t) => {
  const crib = await openWithDefinitions(t, {
    "sh.toml": formatDefinition({ command: "sh", args: ["-c"] }),
  });
  assert.deepEqual(await evaluateExpression(crib, 'tools.sh("echo out; echo bad >&2; exit 3")'), {
    message: "sh exited with code 3: bad",
    exitCode: 3,
    stdout: "out\n",
    stderr: "bad\n",
  });
  const withoutStderr = await evaluateExpression(crib, 'tools.sh("echo 2 failed; exit 1")');
  assert.equal(withoutStderr.message, "sh exited with code 1: 2 failed");
  const killed = await evaluateExpression(crib, 'tools.sh("kill -9 $$")');
  assert.deepEqual([killed.message, killed.exitCode], ["sh was killed by SIGKILL", null]);
});

test("output is limited over both streams, and its start is kept", async (t) => {
  const crib = await openWithDefinitions(
    t,
    {
      "both.toml": defineShellTool('printf x >&2; yes | tr -d "\\n" | head -c "$1"'),
      "flood.toml": defineShellTool("echo $$ > pid; exec yes", "max_output_bytes = 10"),
      "huge.toml": defineShellTool("exec yes", "max_output_bytes = 1e12"),
    },
    { agentFiles: { "toolcrib.toml": "limits.tool_result_mb = 1" } },
  );
  assert.equal((await evaluateExpression(crib, "tools.both(51199)")).length, 51199);
  const over = await evaluateExpression(crib, "tools.both(51200)");
  assert.match(over.message, /^both output exceeded 51200 bytes.*max_output_bytes in .*both\.toml/);

  assert.equal((await evaluateExpression(crib, "tools.flood()")).stdout, "y\n".repeat(5));
  const pid = await waitForPid(join(crib.cwd, "pid"));
  await waitUntil(() => !isRunning(pid));
  assert.match(
    await evaluateExpression(crib, "tools.huge().catch((e) => e.message)"),
    /tool_result_mb/,
  );
});

test("a tool from `toolcrib new` returns up to 16 MB", async (t) => {
  const directories = createWorkspace(t);
  await runCli(["new", "zeros", "--", "head", "/dev/zero", "-c"], directories);
  const script = "text((await tools.zeros(16 * 2 ** 20)).length)";
  assert.equal((await runCli(["exec", "-e", script], directories)).stdout, "16777216\n");
});

test("`toolcrib call` prints both streams, after a success and after a failure", async (t) => {
  const script = 'echo 3 imported; echo 997 skipped >&2; exit "$1"';
  const directories = createWorkspace(t, {
    agentFiles: { "dynamic-tools/it.toml": defineShellTool(script) },
  });
  for (const exitCode of [0, 1]) {
    const { code, stdout, stderr } = await runCli(["call", "it", `${exitCode}`], directories);
    assert.deepEqual([code, stdout], [exitCode, "3 imported\n"]);
    assert.match(stderr, /997 skipped\n$/);
  }
});

test("commands resolve from PATH or the definition's directory, and run in the project", async (t) => {
  const showScript = 'echo "$PWD $PI_CODING_AGENT_DIR $TOOLCRIB_TOOL_DIR $1"';
  const crib = await openWithDefinitions(t, {
    "dotted.toml": formatDefinition({ command: " ./bin/show ", args: ["./as/is"] }),
    "slashed.toml": formatDefinition({ command: "bin/show", args: ["./as/is"] }),
    "bin/show": `#!/bin/sh\n${showScript}`,
    "script.toml": formatDefinition({ command: "./bin/run.MJS.cjs" }),
    "bin/run.MJS.cjs": "console.log(process.execPath, process.argv[2])",
    "upper.toml": formatDefinition({ command: "./bin/run.JS" }),
    "bin/run.JS": "console.log(1)",
    "plain.toml": formatDefinition({ command: "./bin/plain" }),
    "bin/plain": "#!/bin/sh",
  });
  const directory = join(crib.agentDir, "dynamic-tools");
  const expected = `${realpathSync(crib.cwd)} ${crib.agentDir} ${directory} ./as/is`;
  assert.equal(await evaluateExpression(crib, "tools.dotted()"), expected);
  assert.equal(await evaluateExpression(crib, "tools.slashed()"), expected);
  assert.equal(await evaluateExpression(crib, 'tools.script("x")'), `${process.execPath} x`);
  assert.equal(await evaluateExpression(crib, "tools.upper()"), "1");

  writeFiles(directory, { "bin/plain": 'echo "no shebang: $1"' }); // it stays executable
  assert.equal(await evaluateExpression(crib, 'tools.plain("a b")'), "no shebang: a b");
});

test("a program that cannot start is explained with the file and line", async (t) => {
  const causes = {
    "no-such-program": /command not found: no-such-program\. Install it/,
    "git status": /move them to `args`/,
    "~/bin/x": /No shell expands ~/,
    "./absent": /command not found: .*dynamic-tools\/absent/,
    "./text": /chmod \+x/,
    "./dos": /Windows line ends/,
    "./odd": /asks for \/no\/such\/shell/,
    "./bare.py": /no #! line/,
    "./marked": /byte order mark/,
  };
  const crib = await openWithDefinitions(t, {
    text: "x",
    dos: "#!/bin/sh\r\n",
    "bare.py": "print(1)",
    odd: "#!/no/such/shell -e\n",
    marked: "\uFEFF#!/bin/cat\necho not for sh",
  });
  for (const name of ["marked", "bare.py"])
    chmodSync(join(crib.agentDir, "dynamic-tools", name), 0o755);
  for (const [command, cause] of Object.entries(causes)) {
    writeFiles(crib.agentDir, { "dynamic-tools/it.toml": formatDefinition({ command }) });
    const { message } = await evaluateExpression(crib, "tools.it()");
    assert.match(message, /^it could not start: .*it\.toml:2: /);
    assert.match(message, cause);
  }

  writeFiles(crib.agentDir, { "dynamic-tools/it.toml": formatDefinition({ command: "true" }) });
  rmSync(crib.cwd, { recursive: true });
  assert.match((await evaluateExpression(crib, "tools.it()")).message, /the working directory/);
});

test("an invalid #! line is reported as the cause, for each kind of failure", async (t) => {
  const crib = await openWithDefinitions(t, { "it.toml": formatDefinition({ command: "./it" }) });
  for (const [script, cause] of [
    ["#!/bin/sh\recho a\r", /CR-only line ends/],
    ["#!/usr/bin/env sh\recho a\r", /CR-only line ends/],
    ["# a comment\recho a\r", /CR-only line ends/],
    ["#!/usr/bin/env sh\r\necho a\r\n", /Windows line ends/],
    ["#!/bin/sh -e\r\necho a\r\n", /Windows line ends/],
    ["#!/usr/bin/env no-such-shell\n", /asks for no-such-shell/],
  ]) {
    writeFiles(crib.agentDir, { "dynamic-tools/it": script });
    assert.match((await evaluateExpression(crib, "tools.it()")).message, cause);
  }
});

test("a missing Node script gets its remedy, for any directory name", async (t) => {
  const { agentDir: directory } = createWorkspace(t, {
    agentFiles: { "my $tools/it.toml": formatDefinition({ command: "./it.mjs" }) },
  });
  const crib = await openWithDefinitions(t, {}, { toolDirs: [join(directory, "my $tools")] });
  assert.match(
    (await evaluateExpression(crib, "tools.it()")).message,
    /not found: .*A relative path starts/,
  );
});

test("a descendant that keeps the pipes open does not block the call", async (t) => {
  const crib = await openWithDefinitions(t, {
    "up.toml": defineShellTool("sleep 90 & echo $! > pid; echo up"),
  });
  assert.equal(await evaluateExpression(crib, "tools.up()"), "up");
  const pid = await waitForPid(join(crib.cwd, "pid"));
  assert.ok(isRunning(pid));
  process.kill(pid);
});

test("timeout_ms stops the command, keeps its output and lets it clean up", async (t) => {
  const script = 'trap "echo bye; echo > cleaned; exit" TERM; echo begun; sleep 90';
  const crib = await openWithDefinitions(t, {
    "slow.toml": defineShellTool(script, "timeout_ms = 1000"),
  });
  await retryOnFailure(async () => {
    const { message, exitCode, stdout } = await evaluateExpression(crib, "tools.slow()");
    assert.match(message, /^slow timed out after 1000 ms.*may be half done/);
    assert.deepEqual([exitCode, stdout], [null, "begun\n"]);
  });
  await waitUntil(() => existsSync(join(crib.cwd, "cleaned")));
});

test("terminating a cell kills a group that ignores SIGTERM", async (t) => {
  const script = 'trap "" TERM; sleep 90 & echo $! > pid; wait';
  const crib = await openWithDefinitions(t, {
    "stubborn.toml": defineShellTool(script, "yield_time_ms = 0"),
  });
  const reply = await crib.exec('// @exec: {"yield_time_ms": 600000}\nawait tools.stubborn()');
  assert.equal(reply.status, "running", "the definition's yield time wins");
  const pid = await waitForPid(join(crib.cwd, "pid"));
  await crib.wait(reply.cellId, { terminate: true });
  await waitUntil(() => !isRunning(pid));
});

test("calls above running_commands are queued, and never start once cancelled", async (t) => {
  const crib = await openWithDefinitions(
    t,
    {
      "turn.toml": defineShellTool('mkdir busy && echo "$1" >> order && rmdir busy'),
      "hold.toml": defineShellTool("echo $$ > pid; exec sleep 90", "yield_time_ms = 0"),
    },
    { agentFiles: { "toolcrib.toml": "limits.running_commands = 1" } },
  );
  const readOrder = () => readFileSync(join(crib.cwd, "order"), "utf8").replaceAll("\n", "");
  await evaluateExpression(crib, 'Promise.all([..."abcdefgh"].map((each) => tools.turn(each)))');
  assert.equal(readOrder(), "abcdefgh");

  const { cellId } = await crib.exec('await Promise.all([tools.hold(), tools.turn("X")])');
  await waitForPid(join(crib.cwd, "pid"));
  await crib.wait(cellId, { terminate: true });
  await evaluateExpression(crib, 'tools.turn("i")');
  assert.equal(readOrder(), "abcdefghi");
});

test("no termination path leaks a descriptor", async (t) => {
  const crib = await openWithDefinitions(t, {
    "copy.toml": formatDefinition({ command: "cat", input: "stdin", max_output_bytes: 100 }),
    "absent.toml": formatDefinition({ command: "./absent", input: "stdin" }),
    "slow.toml": defineShellTool("exec sleep 90", 'timeout_ms = 1\ninput = "stdin"'),
  });
  const countDescriptors = () => listDescriptors(crib.pid).length;
  await evaluateExpression(crib, 'tools.copy("x")');
  const before = countDescriptors();
  const calls = '[tools.copy("x"), tools.copy(big), tools.absent(big), tools.slow(big)]';
  const statuses = await evaluateExpression(
    crib,
    `{ const big = "x".repeat(1e5);
       const all = await Promise.allSettled(Array.from({ length: 30 }, () => ${calls}).flat());
       return all.filter(({ status }) => status === "fulfilled").length }`,
  );
  assert.equal(statuses, 30);
  await waitUntil(() => countDescriptors() <= before + 4); // a spare worker may have started
});

test("ask = true needs approval, and an invalid toolcrib.toml stops every call", async (t) => {
  const responses = [false, true];
  const crib = await openWithDefinitions(
    t,
    {
      "mark.toml": defineShellTool("echo x >> marks", "ask = true"),
      "free.toml": defineShellTool("echo ran"),
    },
    { onAsk: () => responses.shift() },
  );
  assert.ok((await evaluateExpression(crib, "tools.mark()")).message);
  assert.equal(await evaluateExpression(crib, "tools.mark()"), "(no output)");
  assert.equal(readFileSync(join(crib.cwd, "marks"), "utf8"), "x\n");

  writeFiles(crib.agentDir, { "toolcrib.toml": '[policy]\ndney = ["mark"]' });
  assert.match(
    (await evaluateExpression(crib, "tools.free()")).message,
    /toolcrib\.toml:2: .*mean deny/,
  );
  writeFiles(crib.agentDir, { "toolcrib.toml": '[policy]\ndeny = ["mark"]' });
  assert.equal(await evaluateExpression(crib, "tools.free()"), "ran");
  assert.match((await evaluateExpression(crib, 'tools["ma" + "rk"]()')).message, /den/);
});

test("thousands of commands that cannot start do not delay another cell", async (t) => {
  const crib = await openWithDefinitions(t, {
    "gone.toml": 'usage = "x"\ncommand = "/nonexistent/x"',
  });
  const busyCell = await crib.exec(`const calls = Array.from({ length: 50000 }, () => tools.gone());
    yield_control();
    await Promise.allSettled(calls)`);
  assert.equal(await evaluateExpression(crib, "7"), 7);
  assert.equal((await crib.wait(busyCell.cellId, { terminate: true })).status, "terminated");
});

test("a command is stopped even if the host dies before it has the command's id", async (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: {
      "dynamic-tools/kill_host.toml": defineShellTool("echo $$ >$1; kill -9 $PPID; exec sleep 60"),
    },
  });
  // The command often runs before the host resumes from posix_spawn().
  for (let round = 0; round < 30; round++) {
    await runCli(["call", "kill_host", `pid-${round}`], workspace);
  }
  const pids = readdirSync(workspace.cwd).map((name) =>
    Number(readFileSync(join(workspace.cwd, name))),
  );
  assert.equal(pids.length, 30);
  await waitUntil(() => !pids.some(isRunning));
});
