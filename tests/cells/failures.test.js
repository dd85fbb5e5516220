// The reply for a failed cell, and what recall() returns afterwards.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openShell } from "../gateway/support.js";
import {
  defineShellTool,
  getContentText,
  getOutputText,
  openCrib,
  root,
  runCell,
  runFailingCell,
} from "../support/harness.js";

const tools = {
  append: (input) => `appended ${input}`,
  throwError() {
    throw new Error("it broke");
  },
  resolveAfterDelay: () => new Promise((resolve) => setTimeout(resolve, 30)),
  blockForever: () => new Promise(() => {}),
};

test("a failure keeps the output, and gives the line and the calls made", async (t) => {
  const crib = await openCrib(t, { tools });
  const reply = await crib.exec(
    `// @exec: {"yield_time_ms": 20000}\ntext("before");\nawait tools.append("x");\nthrow Error("stop");`,
  );
  assert.equal(reply.status, "failed");
  assert.equal(getOutputText(reply), "before");
  assert.match(reply.error, /^Error: stop\n.*line 4.*throw Error\("stop"\)/s);
  assert.match(getContentText(reply), /^Script failed\n.*append\("x"\) completed: "appended x"/s);
});

test("a tool's failure is an Error from the line of its call", async (t) => {
  const agentFiles = {
    "dynamic-tools/check.toml": defineShellTool("echo 3 failed; echo oops >&2; exit 3"),
  };
  const crib = await openCrib(t, { tools, agentFiles });
  assert.match(
    await runFailingCell(crib, "const a = tools.throwError();\n\nawait a;"),
    /it broke.*line 1\b/s,
  );
  const caught = `try { await tools.check("") } catch (e) { return [e instanceof Error, e.exitCode] }`;
  assert.equal(await runCell(crib, caught), "[true,3]");
  assert.match(
    await runFailingCell(crib, `await tools.check("")`),
    /code 3: oops\nstdout: 3 failed/,
  );
  assert.match(await runCell(crib, "return (await recall()).calls[0].stdout"), /3 failed/);
});

test("an MCP result with isError rejects, and the trace records the failure", async (t) => {
  const command = join(root, "node_modules/.bin/mcp-server-filesystem");
  const { runCommand, dir } = openShell(t, { files: { command, args: ["."] } });
  const env = { TOOLCRIB_LOG: join(dir, "trace") };
  const code = `await tools.mcp__files__write_file({ path: "missing/a", content: "x" }); text("saved")`;
  const { code: exitCode, stdout, stderr } = await runCommand(["exec", "-e", code], env);

  assert.deepEqual([exitCode, stdout], [1, ""]);
  assert.match(stderr, /Error: .*missing.*\nline 1\b.*mcp__files__write_file\(.*\) failed\n/s);
  assert.match(readFileSync(env.TOOLCRIB_LOG, "utf8"), /"event":"call".*"status":"failed"/);
});

test("a result with isError becomes an Error with its text and the result", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const callEcho = async (result) => {
    const call = `tools.echo(${JSON.stringify(result)})`;
    const code = `return JSON.stringify(await ${call}.catch((e) => [e instanceof Error, e.message, e.result]))`;
    return JSON.parse(await runCell(crib, code));
  };
  const createText = (text) => ({ type: "text", text });

  for (const [members, message] of [
    [{ content: [createText("a"), { type: "image", data: "" }, createText("é")] }, "a\né"],
    [{ content: [], structuredContent: { code: 7 } }, 'echo failed: {"code":7}'],
    [{ content: [createText(" ")], isError: "true" }, "echo failed"],
  ]) {
    const result = { isError: true, ...members };
    assert.deepEqual(await callEcho(result), [true, message, result]);
    assert.equal(await runCell(crib, "return (await recall()).calls[0].error"), message);
  }
  for (const data of [
    { content: [], isError: false },
    { content: [], structuredContent: { isError: true } },
    { content: "a log line", isError: true },
  ]) {
    assert.deepEqual(await callEcho(data), data);
  }
});

test("a long error keeps both ends in 2,000 characters, and recall has all", async (t) => {
  const agentFiles = {
    "dynamic-tools/suite.toml": defineShellTool("seq 9000; echo 3 tests failed; exit 1"),
    "dynamic-tools/brief.toml": defineShellTool("echo 2 failed; exit 1"),
    "dynamic-tools/flood.toml": defineShellTool("exec yes"),
  };
  const crib = await openCrib(t, { agentFiles });

  const { error, cellId } = await crib.exec("await tools.suite()");
  assert.ok(error.length <= 2000, `${error.length}`);
  assert.match(error, /^Error: suite exited with code 1: 1\n2\n.*3 tests failed\nline 1\b/s);
  assert.ok(error.includes(`recall("${cellId}")`));
  const check = String.raw`const { error, calls } = await recall();
    return [error, calls[0].stdout].map((text) => text.includes("\n4500\n"))`;
  assert.equal(await runCell(crib, check), "[true,true]");

  assert.equal((await runFailingCell(crib, "await tools.brief()")).match(/2 failed/g).length, 1);

  const overflow = getContentText(await crib.exec("(await tools.flood()).length"));
  assert.ok(overflow.length < 2500, `${overflow.length}`);
  assert.match(overflow, /exceeded 51200 bytes.*may be half done.*max_output_bytes/);
});

test("the reply has an excerpt of a successful command's stderr, and recall has all", async (t) => {
  const agentFiles = {
    "dynamic-tools/load.toml": defineShellTool('echo 3 imported; echo "$1" >&2'),
    "dynamic-tools/quiet.toml": defineShellTool('echo "$1" >&2'),
  };
  const crib = await openCrib(t, { agentFiles });
  const getReply = async (code) =>
    getContentText(await crib.exec(`// @exec: {"yield_time_ms": 60000}\n${code}`));

  assert.equal(
    await getReply('text(await tools.load("997 skipped"))'),
    "Script completed\n3 imported\nstderr of load: 997 skipped",
  );
  assert.equal(await getReply('text(await tools.quiet("result"))'), "Script completed\nresult");
  assert.match(await getReply('await tools.load("warning"); throw 1'), /stderr of load: warning/);

  const long = await getReply('text(await tools.load("start" + "-".repeat(9000) + "end"))');
  assert.match(long, /\nstderr of load: start-{1,200}…-{1,200}end\nrecall\("\w+"\) has/);
  assert.equal(await runCell(crib, "return (await recall()).calls[0].stderr.length"), "9009");

  const many = await getReply(`for (let i = 0; i < 60; i++) await tools.load(i < 50 ? "same" : i);
    text("done")`);
  assert.match(many, /\nstderr of load \(50 calls\): same\n.*: 50\n.*: 51\n.*: 52\n7 more calls/);
  assert.ok(many.length < 300, many);
});

test("an excerpt of stderr or of an error has no part of a secret", async (t) => {
  const secret = "Zq8Xv3Lm9Rt4Kp7Wd2Hs6Yb5";
  const script = 'echo out; for i in $(seq 200); do printf "%s," "$API_TOKEN"; done >&2; exit "$1"';
  const agentFiles = { "dynamic-tools/leak.toml": defineShellTool(script) };
  process.env.API_TOKEN = secret;
  t.after(() => delete process.env.API_TOKEN);
  const crib = await openCrib(t, { agentFiles });

  for (const exitCode of [0, 1]) {
    const reply = getContentText(await crib.exec(`text(await tools.leak(${exitCode}))`));
    assert.match(reply, /redacted.*recall/s);
    for (let index = 0; index + 4 <= secret.length; index++) {
      assert.ok(!reply.includes(secret.slice(index, index + 4)), reply);
    }
  }
});

test("a call in tail position keeps its frame", async (t) => {
  const crib = await openCrib(t);
  const code = "function a() { return null.x }\nfunction b() { return a() }\nb()";
  assert.match(await runFailingCell(crib, code), /line 1\b.*line 2\b/s);
});

test("a misspelt tool gets the nearest names, for every form of access", async (t) => {
  const crib = await openCrib(t, { tools });
  for (const code of [
    `await tools.apend("")`,
    `return tools.apend("")`,
    `await tools["ap" + "end"]("")`,
    "const { apend } = tools; apend()",
  ]) {
    assert.match(await runFailingCell(crib, code), /no tool called "apend". Did you mean: append/);
  }
});

test("any thrown value is shown", async (t) => {
  const crib = await openCrib(t);
  assert.match(await runFailingCell(crib, `throw "plain"`), /Uncaught plain/);
  assert.match(await runFailingCell(crib, "throw { code: 7 }"), /code.*7/);
  assert.match(await runFailingCell(crib, "throw undefined"), /Uncaught undefined/);
  assert.match(
    await runFailingCell(crib, `throw Error("a", { cause: Error("b") })`),
    /a\nCaused by: Error: b/,
  );
  assert.match(await runFailingCell(crib, "(function f() { f() })()"), /RangeError/);
  const unprintable = `throw Object.defineProperty(Error(), "message", { get() { throw 1 } })`;
  assert.match(await runFailingCell(crib, unprintable), /cannot be printed/);
});

test("an unhandled rejection fails the cell; one handled late does not", async (t) => {
  const crib = await openCrib(t, { tools });
  assert.match(
    await runFailingCell(crib, "tools.throwError(); await tools.resolveAfterDelay()"),
    /Unhandled.*it broke/,
  );
  assert.match(
    await runFailingCell(crib, "(async () => { throw Error('x') })(); text(1)"),
    /Unhandled.*x/,
  );
  for (const handle of [
    "try { await b } catch {}",
    "b.catch(() => {})",
    "await Promise.allSettled([b])",
  ]) {
    await runCell(
      crib,
      `const a = tools.resolveAfterDelay(), b = tools.throwError(); await a; ${handle}`,
    );
  }
});

test("a promise that nothing can settle fails at once", async (t) => {
  const crib = await openCrib(t, { tools });
  assert.match(
    await runFailingCell(crib, "await tools.resolveAfterDelay(); await new Promise(() => {})"),
    /nothing can settle/,
  );
});

test("calls still running at the end are cancelled, and the reply reports them", async (t) => {
  const crib = await openCrib(t, { tools });
  assert.match(
    getContentText(await crib.exec("tools.blockForever(); text(1)")),
    /^Script completed\n1\nCancelled 1 tool call/,
  );
});

test("the reply mentions an unprinted result, and recall returns it", async (t) => {
  const crib = await openCrib(t, { tools });
  assert.match(await runFailingCell(crib, "await recall()"), /nothing to recall/);
  const reply = await crib.exec(`await tools.append("a")`);
  assert.match(getContentText(reply), /1 tool call ran and nothing was printed.*recall/);
  assert.deepEqual(JSON.parse(await runCell(crib, "return recall()")), {
    output: "",
    calls: [{ tool: "append", input: "a", result: "appended a" }],
  });
  assert.match(await runFailingCell(crib, `await recall("nope")`), /has no cell "nope"/);
});

test("the reply mentions an unprinted lookup", async (t) => {
  const crib = await openCrib(t, { tools });
  for (const code of ['await describeTool("append")', "ALL_TOOLS.map((tool) => tool.name)"])
    assert.match(getContentText(await crib.exec(code)), /\nNothing was printed\. .* text\(\)/);
  for (const code of [";", 'if (load("a")) text(1)', 'store("b", load("a") ?? 1)'])
    assert.equal(getContentText(await crib.exec(code)), "Script completed");
});

test("recall has the output and calls of failed and terminated cells", async (t) => {
  const crib = await openCrib(t, { tools });
  const failed = await crib.exec(`text("a"); text("b"); await tools.throwError({ n: 1 })`);
  const stopped = await crib.exec(`text("c"); tools.blockForever(); yield_control(); for (;;);`);
  await crib.wait(stopped.cellId, { terminate: true });
  const code = `return [await recall("${failed.cellId}"), await recall("${stopped.cellId}")]`;
  const [first, second] = JSON.parse(await runCell(crib, code));
  assert.deepEqual(first, {
    output: "a\nb",
    error: failed.error,
    calls: [{ tool: "throwError", input: { n: 1 }, error: "it broke" }],
  });
  assert.equal(second.output, "c");
  assert.match(second.calls[0].error, /cancelled/);
});

test("a call that was rejected before it ran is not counted as made", async (t) => {
  const parameters = { type: "object", required: ["path"] };
  const crib = await openCrib(t, {
    agentFiles: {
      "toolcrib.toml": '[policy]\ndeny = ["denied"]\nask = ["asking"]',
      "dynamic-tools/sort.toml": 'usage = "await tools.sort(path)"\ncommand = "sort"',
    },
  });
  await crib.setTools({
    append: { run: tools.append },
    denied: { run: tools.append },
    asking: { run: tools.append },
    typed: { run: tools.append, parameters },
  });
  const getReplyText = async (code) => getContentText(await crib.exec(code));

  for (const call of ["typed({})", "denied()", "asking()", 'sort("-r")']) {
    assert.match(await getReplyText(`await tools.${call}`), /\nNo tool ran\.$/);
    assert.match(
      await getReplyText(`await tools.append("x"); await tools.${call}`),
      /\n1 tool call already made.*\n- append.* completed.*\n- \w+\(.*\) did not run$/,
    );
    assert.match(
      await getReplyText(`await tools.${call}.catch(() => {})`),
      /No tool ran and nothing was printed/,
    );
  }
});

test("a property that a command's result does not have is reported once", async (t) => {
  const crib = await openCrib(t, { tools });
  const reply = await crib.exec(`
    const { stdout, exitCode } = await tools.append("x");
    const result = await tools.append("y");
    text(stdout, exitCode, result.stdout ?? result)`);

  assert.equal(getOutputText(reply), "undefined undefined appended y");
  assert.equal(getContentText(reply).split("result is its stdout itself").length, 2);

  const caught = await crib.exec("await tools.throwError().catch((error) => text(error.stdout))");
  assert.doesNotMatch(getContentText(caught), /stdout/);
});

test("a promise that is used as its value is reported", async (t) => {
  const crib = await openCrib(t, { tools });

  for (const call of ['searchTools("append")', 'describeTool("append")', 'tools.append("x")']) {
    assert.match(await runFailingCell(crib, `${call}.slice(1)`), /gives a promise\. Await it/);
    assert.match(await runFailingCell(crib, `await tools.append("a" + ${call})`), /Put `await`/);
    assert.match(getContentText(await crib.exec(`text(${call}.length)`)), /Put `await` before/);
  }
  const assignment = 'const call = tools.append("x"); call.text = await call; return call.text';
  assert.equal(await runCell(crib, assignment), "appended x");
});
