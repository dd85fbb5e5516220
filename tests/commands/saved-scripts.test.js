// A definition with `script`: a tool whose body is a cell.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  createWorkspace,
  defineShellTool,
  getContentText,
  isRunning,
  openCrib,
  runCell,
  runCli,
  waitUntil,
} from "../support/harness.js";
import {
  defineScripts,
  evaluateExpression,
  formatDefinition,
  openWithDefinitions,
  prefixPaths,
  waitForPid,
} from "./support.js";

const getErrorMessage = async (crib, expression) =>
  (await evaluateExpression(crib, expression)).message;

test("values pass in and out unchanged, in a sandboxed realm of its own", async (t) => {
  const crib = await openWithDefinitions(
    t,
    defineScripts({
      identity: "\uFEFF// Saved on Windows.\r\nreturn input;\r\n",
      probe: "const input = 1; return [input, typeof process, typeof require, typeof leaked]",
    }),
  );
  const output = await runCell(
    crib,
    `globalThis.leaked = 1;
     for (const value of [undefined, null, "", "[1]", "a\\0é", 2n ** 64n + 1n, { a: [1.5, true] }])
       text(typeof await tools.identity(value), await tools.identity(value));
     text(await tools.probe(), typeof input)`,
  );
  assert.deepEqual(output.split("\n"), [
    "undefined undefined",
    "object null",
    "string ",
    "string [1]",
    "string a\0é",
    "bigint 18446744073709551617",
    'object {"a":[1.5,true]}',
    '[1,"undefined","undefined","undefined"] undefined',
  ]);
});

test("a large value passes in and out", async (t) => {
  const scripts = defineScripts({ identity: "return input" }, { yield_time_ms: 60_000 });
  const crib = await openWithDefinitions(t, scripts);
  assert.equal(
    await runCell(crib, 'text((await tools.identity("é".repeat(5e6))).length)'),
    "5000000",
  );
});

test("it shares the caller's tools, store, output and journal", async (t) => {
  const crib = await openWithDefinitions(
    t,
    defineScripts({
      step: 'text("inner"); store("n", load("n") + 1); return await tools.double(input)',
    }),
    { tools: { double: ({ n }) => n * 2 } },
  );
  assert.equal(
    await runCell(crib, 'store("n", 1); text(await tools.step({ n: 4 }), load("n"))'),
    "inner\n8 2",
  );
  assert.deepEqual(
    await evaluateExpression(crib, '[load("n"), (await recall()).calls.map((call) => call.tool)]'),
    [2, ["step", "double"]],
  );
});

test("the policy applies to each inner call", async (t) => {
  const prompts = [];
  const crib = await openWithDefinitions(
    t,
    {
      ...defineScripts({ proxy: "return tools[input]()" }),
      "denied.toml": defineShellTool("echo ran"),
      "guarded.toml": defineShellTool("echo ran", "ask = true"),
    },
    {
      agentFiles: { "toolcrib.toml": '[policy]\ndeny = ["denied"]' },
      onAsk: ({ message }) => prompts.push(message) === 1,
    },
  );
  assert.match(await getErrorMessage(crib, 'tools.proxy("denied")'), /denied by the user's policy/);
  assert.equal(await evaluateExpression(crib, 'tools.proxy("guarded")'), "ran");
  assert.match(await getErrorMessage(crib, 'tools.proxy("guarded")'), /denied by the user and/);
  assert.match(prompts[0], /guarded/);
});

test("a failure names the script, the line and the cause", async (t) => {
  const cases = {
    throws: ['\nthrow new Error("boom")', /^throws failed in \S+throws\.js: Error: boom.*line 2/s],
    syntax: ["return (", /SyntaxError/],
    lossy: ["return new Map([[1, 2]])", /Map cannot be sent as JSON/],
    pragma: ['// @exec: {"wake": true}\nreturn 1', /takes no `\/\/ @exec:` line/],
    verbose: ["for (;;) await tools.printer()", /cell_output_mb/],
    printer: ['text("x".repeat(600_000))'],
  };
  const crib = await openWithDefinitions(
    t,
    {
      ...defineScripts(
        Object.fromEntries(Object.entries(cases).map(([name, [code]]) => [name, code])),
      ),
      "absent.toml": formatDefinition({ script: "absent.js" }),
      "both.toml": formatDefinition({ script: "throws.js", command: "ls" }),
      "slow.toml": formatDefinition({ script: "slow.js", timeout_ms: 200 }),
      "slow.js": "for (;;);",
    },
    { agentFiles: { "toolcrib.toml": "[limits]\ncell_output_mb = 1" } },
  );
  const expectedErrors = {
    ...Object.fromEntries(Object.entries(cases).map(([name, [, expected]]) => [name, expected])),
    absent: /absent\.js does not exist/,
    both: /both\.toml:3: command does not apply/,
    slow: /timed out after 200 ms/,
  };
  delete expectedErrors.printer;
  for (const [name, expected] of Object.entries(expectedErrors)) {
    const code = `// @exec: {"yield_time_ms": 60000}\nawait tools.${name}().catch((error) => store("error", error.message))`;
    await runCell(crib, code);
    assert.match(await runCell(crib, 'text(load("error"))'), expected);
  }
  assert.match((await runCli(["check"], crib)).stdout, /absent\.toml:2: \S+absent\.js does not/);
});

test("recursion is bounded, and one free slot is enough for any call tree", async (t) => {
  const crib = await openWithDefinitions(
    t,
    defineScripts(
      {
        endless:
          "return tools.endless((input ?? 0) + 1).catch((error) => `${input}: ${error.message}`)",
        leaves: `if (input === 0) return 1;
          const [a, b] = await Promise.all([tools.leaves(input - 1), tools.leaves(input - 1)]);
          return a + b`,
      },
      { yield_time_ms: 120_000 },
    ),
    { agentFiles: { "toolcrib.toml": "[limits]\nlive_cells = 1\nrunning_commands = 1" } },
  );
  assert.deepEqual(
    await evaluateExpression(crib, "Promise.all([tools.leaves(2), tools.leaves(1)])"),
    [4, 2],
  );
  assert.match(await evaluateExpression(crib, "tools.endless(1)"), /^16: .*nest at most 16 deep/);
});

test("terminating the caller ends running and queued scripts, and their commands", async (t) => {
  const crib = await openWithDefinitions(
    t,
    {
      ...defineScripts({ outer: "await tools.inner(input)", inner: "await tools.hold(input)" }),
      "hold.toml": defineShellTool('echo $$ > "$1"; exec sleep 600'),
    },
    { agentFiles: { "toolcrib.toml": "[limits]\nlive_cells = 2" } },
  );
  const { cellId } = await crib.exec(
    '// @exec: {"yield_time_ms": 0}\nawait Promise.all(["first", "queued"].map(tools.outer))',
  );
  const pid = await waitForPid(join(crib.cwd, "first"));
  const reply = await crib.wait(cellId, { terminate: true });
  assert.match(getContentText(reply), /hold\("first"\) cancelled/);
  await waitUntil(() => !isRunning(pid));
  assert.throws(() => readFileSync(join(crib.cwd, "queued")), /ENOENT/);
});

test("a project's script needs trust, and an edit applies to the next call", async (t) => {
  const projectFiles = prefixPaths(".pi/dynamic-tools", defineScripts({ version: "return 1" }));
  const crib = await openCrib(t, { projectFiles });
  assert.match((await crib.exec("await tools.version()")).error, /not trusted/);
  await runCli(["trust"], crib);
  assert.equal(await evaluateExpression(crib, "tools.version()"), 1);
  writeFileSync(join(crib.cwd, ".pi/dynamic-tools/version.js"), "return 2");
  assert.equal(await evaluateExpression(crib, "tools.version()"), 2);
});

test("`toolcrib new --script` makes a tool that search finds and `toolcrib call` runs", async (t) => {
  const workspace = createWorkspace(t, {
    projectFiles: { "cell.js": 'text("log"); return input?.fail ? tools.absent() : input' },
  });
  const runCommand = (...args) => runCli(args, workspace);
  assert.equal((await runCommand("new", "it", "--script", "absent.js")).code, 2);
  assert.equal((await runCommand("new", "it", "--script", "cell.js", "--", "ls")).code, 2);
  await runCommand("new", "it", "--script", "cell.js", "--description", "Summarizes invoices.");

  assert.match((await runCommand("search", "--lexical", "invoice")).stdout, /\bit\b/);
  assert.equal((await runCommand("call", "it", '{"a": 1}')).stdout, 'log\n{"a":1}\n');
  assert.deepEqual(await runCommand("call", "it", "a b", "--json"), {
    code: 0,
    stdout: '"a b"\n',
    stderr: "log\n",
  });
  const { code, stderr } = await runCommand("call", "it", '{"fail": true}');
  assert.equal(code, 1);
  assert.match(stderr, /it failed in \S+cell\.js.*no tool called "absent"/s);
});

test("the error of a recursion has one prefix and location", async (t) => {
  const crib = await openWithDefinitions(
    t,
    defineScripts({
      even: "if (input === 0) throw new RangeError('zero'); await tools.odd(input - 1)",
      odd: "await tools.even(input - 1)",
    }),
  );
  const { error } = await crib.exec('// @exec: {"yield_time_ms": 60000}\nawait tools.even(6)');
  assert.match(error, /^Error: odd failed in \S+ Error: even failed in \S+ RangeError: zero\n/);
  assert.equal(error.match(/^line \d/gm).length, 3);
});
