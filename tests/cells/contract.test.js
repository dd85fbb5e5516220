// exec and wait, and the globals of a cell.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  getContentText,
  getOutputText,
  openCrib,
  runCell,
  runFailingCell,
  waitUntil,
} from "../support/harness.js";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const prependZeroYield = (code) => `// @exec: {"yield_time_ms": 0}\n${code}`;
const echo = (input) => input;

/** A tool that returns when the test calls its `open`. */
function createBlockingTool() {
  const { promise, resolve } = Promise.withResolvers();
  const blockUntilReleased = (_input, { signal }) => {
    blockUntilReleased.signal = signal;
    return promise;
  };
  return Object.assign(blockUntilReleased, { open: resolve });
}

test("each text, log and return is one item after the status line", async (t) => {
  const crib = await openCrib(t);
  const reply = await crib.exec(`text("a"); text(); console.log("b", 1); return { c: [1] };`);
  assert.deepEqual(
    reply.content.map((item) => item.text),
    ["Script completed", "a", "undefined", "b 1", '{"c":[1]}'],
  );
  assert.deepEqual(reply.output, reply.content.slice(1));
  assert.equal(reply.error, undefined);
});

test("the code is a strict function body that may shadow the globals", async (t) => {
  const crib = await openCrib(t);
  assert.match(await runFailingCell(crib, "undeclared = 1"), /ReferenceError/);
  assert.equal(await runCell(crib, "const image = 1, load = 2; return image + load // end"), "3");
  assert.equal(await runCell(crib, "```js\ntext(7)\n```"), "7");
  assert.match(await runFailingCell(crib, " \n"), /exec requires non-empty JavaScript source/);
  assert.match(
    await runFailingCell(crib, '// @exec: {"x": 1}\n1'),
    /Unsupported exec pragma field: x/,
  );
});

test("inputs arrive unescaped", async (t) => {
  const crib = await openCrib(t);
  const patch = "echo $" + "{P%/*} `x` \\n \"'\0\r\n😀";
  assert.equal(await runCell(crib, "text(inputs.patch)", { inputs: { patch } }), patch);
  assert.equal(await runCell(crib, "text(inputs.patch)"), "undefined");
  assert.match(await runFailingCell(crib, "1", { inputs: { n: 1 } }), /"n" is no string/);
});

test("values round-trip through a tool unchanged", async (t) => {
  const crib = await openCrib(t, { tools: { echo, "my-tool": () => "ok" } });
  const code = `for (const v of ["", "1", 1, null, undefined, [{ "\\0": "é" }], true])
    text(typeof await tools.echo(v) + " " + JSON.stringify(await tools.echo(v)));`;
  assert.equal(
    await runCell(crib, code),
    'string ""\nstring "1"\nnumber 1\nobject null\nundefined undefined\nobject [{"\\u0000":"é"}]\nboolean true',
  );
  assert.equal(await runCell(crib, "return tools.my_tool()"), "ok");
  assert.match(
    await runFailingCell(crib, "await tools.echo({ a: tools.echo(1) })"),
    /Promise.*await it/,
  );
  assert.match(await runFailingCell(crib, "await tools.echo([new Set([1])])"), /Map or Set/);
});

test("no argument is dropped", async (t) => {
  const received = [];
  const crib = await openCrib(t, { tools: { rm: (input) => received.push(input) } });
  assert.match(
    await runFailingCell(crib, 'await tools.rm("build", "--dry-run")'),
    /tools\.rm\(input\) takes one argument but got 2, and did not run/,
  );
  for (const call of [
    'tools.rm("a", 0)',
    'tools.rm("a", 0, ["b"])',
    'load("k", 0)',
    'store("k", 1, 2)',
    'describeTool("rm", "ls")',
  ])
    assert.match(await runFailingCell(crib, `await ${call}`), /takes .* but got/);
  assert.deepEqual(received, []);
  await runCell(crib, 'await tools.rm("a", undefined)');
  assert.deepEqual(received, ["a"]);

  assert.equal(
    getContentText(
      await crib.exec('notify("step", 1); text("failed:", 3, { a: "%s" }); exit("done")'),
    ),
    'Script completed\nstep 1\nfailed: 3 {"a":"%s"}\ndone',
  );
  assert.match(await runFailingCell(crib, "exit(2)"), /called exit\(2\)/);
  assert.equal(getContentText(await crib.exec("exit(0)")), "Script completed");
});

test("as a callback, a tool or text takes each item alone", async (t) => {
  const crib = await openCrib(t, { tools: { echo } });
  for (const iteration of [
    '["a", "b"].map(callback)',
    'new Set(["a", "b"]).forEach(callback)',
    'new Map([[1, "a"], [2, "b"]]).forEach(callback)',
    'new URLSearchParams("x=a&y=b").forEach(callback)',
    'Array.from("ab", callback)',
    'await Array.fromAsync(["a", "b"], callback)',
    '["a", "b"].values().map(callback).toArray()',
    '["a", "b"].values().forEach(callback)',
  ]) {
    assert.equal(await runCell(crib, `const callback = text; ${iteration}`), "a\nb", iteration);
    const { cellId } = await crib.exec(
      `const callback = tools.echo; ${iteration}; await tools.echo("c")`,
    );
    const code = `return (await recall("${cellId}")).calls.map((call) => call.input)`;
    assert.equal(await runCell(crib, code), '["a","b","c"]', iteration);
  }
  assert.equal(await runCell(crib, "return Array.from([5, 6], (item, i) => item * i)"), "[0,6]");
});

test("a final call of an async function runs to its end without await", async (t) => {
  const crib = await openCrib(t, { tools: { echo } });
  const body = "{ text(1); await new Promise((r) => setTimeout(r, 5)); text(await tools.echo(2)) }";
  for (const code of [
    `async function main() ${body}\nmain()`,
    `async function main() ${body}\nmain().catch(console.error); // run`,
    `void main();\nasync function main() ${body}`,
    `const main = async () => ${body}\nconst unused = 1\nmain()`,
    `(async () => ${body})();`,
    "text(1); tools.echo(2).then(text)",
    "text(1); return (tools.echo(2)).then(text)",
    `async function main() ${body}\nawait main(); const later = () => main()`,
    `async function main() ${body}\nawait main(); if (false) (main()).then(text)`,
  ]) {
    assert.equal(getContentText(await crib.exec(code)), "Script completed\n1\n2", code);
  }
  const failing = 'async function main() { await tools.echo(1); throw Error("late") }\nmain()';
  assert.match(await runFailingCell(crib, failing), /^Error: late/);
  assert.match(
    getContentText(
      await crib.exec(
        "text(1); [1].forEach(async () => { await new Promise((r) => setTimeout(r, 1e6)) })",
      ),
    ),
    /^Script completed\n1\nA pending timer was dropped/,
  );
});

test("a cell that ends in a bare expression gets a hint on printing", async (t) => {
  const crib = await openCrib(t);
  for (const code of [
    "1 + 1",
    "function f(x) { return x * 2 }\n[1, 2].map(f)",
    'store("k", 1); load("k")',
    "function main() { text(1) }",
  ])
    assert.match(
      getContentText(await crib.exec(code)),
      /\nNothing was printed\. .* text\(\)/,
      code,
    );
});

test("quoted numbers and booleans are coerced, and other values are rejected", async (t) => {
  const crib = await openCrib(t, { tools: { send_mail: createBlockingTool(), read_mail: echo } });
  for (const options of ['{ limit: "1" }', "1"])
    assert.equal(await runCell(crib, `return (await searchTools("mail", ${options})).length`), "1");
  assert.equal((await crib.search("mail", { limit: "1" })).length, 1);
  assert.match(
    await runFailingCell(crib, 'await searchTools("mail", { limit: "few" })'),
    /whole number/,
  );
  assert.match(
    await runFailingCell(crib, 'await searchTools("mail", { max: 1 })'),
    /no parameter "max"/,
  );

  const { cellId } = await crib.exec('// @exec: {"yield_time_ms": "0"}\nawait tools.send_mail()');
  const options = { yieldTimeMs: "0", maxTokens: "100", terminate: "false" };
  assert.equal((await crib.wait(cellId, options)).status, "running");
  assert.match((await crib.wait(cellId, { terminate: "soon" })).error, /true or false/);
  assert.equal((await crib.wait(cellId, { terminate: "true" })).status, "terminated");
});

test("a script has the same result whether or not it has an await", async (t) => {
  const crib = await openCrib(t, { tools: { echo } });
  const scripts = [
    'Promise.resolve().then(() => text("first")); return "second"',
    'return tools.echo("a")',
    'return { then: (resolve) => resolve("thenable") }',
    'text("before"); return Promise.reject(new Error("late"))',
    'text("before"); null.x',
    'Promise.reject(new Error("loose"))',
    'tools.echo("a"); setTimeout(() => {}, 1000)',
    "return new Promise(() => {})",
    'text("a"); exit(); text("b")',
  ];
  for (const script of scripts) {
    const ends = [];
    for (const last of ["// async", "// await"]) {
      const { status, output, error } = await crib.exec(`${script}\n${last}`);
      ends.push({ status, output, error });
    }
    assert.deepEqual(ends[0], ends[1], script);
  }
});

test("an Error keeps its message in the store and in a tool's input", async (t) => {
  const agentFiles = { "dynamic-tools/fails.toml": 'usage = "x"\ncommand = "false"' };
  const crib = await openCrib(t, { tools: { echo }, agentFiles });
  assert.equal(
    await runCell(crib, 'return tools.echo([new RangeError("far", { cause: 1 }), 1e20])'),
    '[{"name":"RangeError","message":"far","cause":1},100000000000000000000]',
  );
  assert.equal(
    await runCell(crib, 'return tools.echo(new (class extends Error { name = "Mine" })("lost"))'),
    '{"name":"Mine","message":"lost"}',
  );
  assert.match(await runFailingCell(crib, 'const e = Error(); e.e = e; store("e", e)'), /cyclic/);
  await runCell(crib, 'store("all", [1e20, ...(await Promise.allSettled([tools.fails("")]))])');
  const [number, { reason }] = JSON.parse(await runCell(crib, 'return load("all")'));
  assert.deepEqual([number, reason.name, reason.exitCode], [1e20, "Error", 1]);
  assert.match(reason.message, /fails/);
});

test("64-bit integers keep their digits", async (t) => {
  let got;
  const tools = {
    find: () => ({ id: 4611686018427387905n, small: 9007199254740991, ratio: 0.1234567890123456 }),
    returnRawJson: () => '{"id": -4611686018427387905, "text": "4611686018427387905"}',
    recordInput(input) {
      got = input;
    },
  };
  const crib = await openCrib(t, { tools });
  await runCell(crib, "await tools.recordInput(await tools.find())");
  assert.deepEqual(got, tools.find());
  await runCell(
    crib,
    "await tools.recordInput(JSON.stringify(JSON.parse(await tools.returnRawJson())))",
  );
  assert.equal(got, '{"id":-4611686018427387905,"text":"4611686018427387905"}');
  const everyOffset = `for (let pad = 0; pad < 40; pad++)
    if (JSON.parse(" ".repeat(pad) + "[1,9007199254740993]")[1] !== 9007199254740993n) text(pad);`;
  assert.equal(await runCell(crib, everyOffset), "");
});

test("tools behaves as a plain object, and ALL_TOOLS lists it", async (t) => {
  const crib = await openCrib(t);
  await crib.setTools({ b: { description: "Bee", run: echo }, a: { run: echo } });
  assert.equal(
    await runCell(
      crib,
      `return [tools.c, "a" in tools, Object.hasOwn(tools, "b"), Object.keys(tools)]`,
    ),
    '[null,true,true,["a","b"]]',
  );
  assert.deepEqual(JSON.parse(await runCell(crib, "return ALL_TOOLS")), [
    { name: "a", description: "" },
    { name: "b", description: "Bee" },
  ]);
});

test("searchTools and describeTool find a tool and return its declaration", async (t) => {
  const crib = await openCrib(t);
  const parameters = {
    type: "object",
    properties: { city: { type: "string" } },
    required: ["city"],
  };
  await crib.setTools({
    forecast: { description: "Get the weather", parameters, run: () => ({ degrees: 21 }) },
    mail: { description: "Send a letter", run: echo },
  });
  assert.deepEqual(JSON.parse(await runCell(crib, `return searchTools("weather", { limit: 1 })`)), [
    { name: "forecast", description: "Get the weather" },
  ]);
  assert.equal((await crib.search("weather"))[0].name, "forecast");
  const told = await runCell(
    crib,
    `await tools.forecast({ city: "Oslo" }); return describeTool("forecast")`,
  );
  assert.match(told, /city: string.*degrees: number/s);
  assert.match(
    getContentText(await crib.exec(`text(await describeTool("forcast"))`)),
    /^undefined\n.*Did you mean: forecast/m,
  );
  assert.match(await runFailingCell(crib, "await searchTools()"), /expects a string/);
});

test("a yielded cell keeps running, and wait returns only new output", async (t) => {
  const slow = createBlockingTool();
  let later = false;
  const crib = await openCrib(t, { tools: { slow, recordLaterCall: () => (later = true) } });
  const first = await crib.exec(
    `text("one"); yield_control(); text(await tools.slow()); await tools.recordLaterCall();`,
  );
  assert.equal(getContentText(first), `Script running with cell ID ${first.cellId}\none`);
  assert.equal(await runCell(crib, "return 1"), "1");

  slow.open("two");
  await waitUntil(() => later);
  assert.equal(getContentText(await crib.wait(first.cellId)), "Script completed\ntwo");

  const again = await crib.wait(first.cellId, { terminate: true });
  assert.deepEqual([again.status, again.output], ["completed", []]);
  assert.match(getContentText(again), /ended earlier/);
});

test("an unknown id lists the live cells, and invalid arguments are named", async (t) => {
  const crib = await openCrib(t, { tools: { slow: createBlockingTool() } });
  const { cellId } = await crib.exec(prependZeroYield("await tools.slow()"));
  assert.match((await crib.wait("zz9")).error, RegExp(`zz9 not found.*never issued.*${cellId}`));
  assert.match((await crib.wait(cellId, { yieldTimeMs: 1.5 })).error, /yield_time_ms must be/);
  assert.match((await crib.wait(cellId, { maxTokens: 0 })).error, /max_tokens must be/);
  assert.match((await crib.wait()).error, /requires cell_id/);
});

test("a cell has one observer, but any caller can terminate it", async (t) => {
  const slow = createBlockingTool();
  const crib = await openCrib(t, { tools: { slow } });
  const { cellId } = await crib.exec(`yield_control(); text("kept"); await tools.slow()`);
  await waitUntil(() => slow.signal);
  const first = crib.wait(cellId);
  assert.match((await crib.wait(cellId)).error, /already has an active observer/);
  assert.equal((await crib.wait(cellId, { terminate: true })).status, "terminated");
  assert.equal(getOutputText(await first), "kept");
  assert.ok(slow.signal.aborted);
});

test("aborting exec terminates the cell; aborting wait leaves it and its output", async (t) => {
  const slow = createBlockingTool();
  const crib = await openCrib(t, { tools: { slow } });
  const abort = new AbortController();
  const options = { signal: abort.signal, onNotify: () => abort.abort() };
  assert.equal((await crib.exec(`notify("go"); for (;;);`, options)).status, "terminated");

  const { cellId } = await crib.exec(`yield_control(); text("kept"); await tools.slow()`);
  await waitUntil(() => slow.signal);
  const aborted = await crib.wait(cellId, { signal: AbortSignal.abort() });
  assert.deepEqual([aborted.status, aborted.output], ["running", []]);
  slow.open();
  assert.equal(getOutputText(await crib.wait(cellId)), "kept");
});

test("rapid empty waits back off, but completion is reported immediately", async (t) => {
  const crib = await openCrib(t);
  let reply = await crib.exec(
    prependZeroYield(`await new Promise((r) => setTimeout(r, 2500)); text("ok")`),
  );
  let waits = 0;
  for (; reply.status === "running"; waits++)
    reply = await crib.wait(reply.cellId, { yieldTimeMs: 10 });
  assert.equal(getOutputText(reply), "ok");
  assert.ok(waits <= 4, `${waits} waits`);
});

test("notify is shown at once, and comes first in the reply", async (t) => {
  const slow = createBlockingTool();
  const crib = await openCrib(t, { tools: { slow } });
  const reply = await crib.exec(`text("a"); notify("half"); text(await tools.slow())`, {
    onNotify: (text) => slow.open(`saw ${text}`),
  });
  assert.equal(getContentText(reply), "Script completed\nhalf\na\nsaw half");
  assert.equal(getOutputText(reply), "a\nsaw half");
  assert.match(await runFailingCell(crib, `notify(" ")`), /notify expects non-empty text/);
});

test("exit ends the cell even if its exception is caught", async (t) => {
  let calls = 0;
  const crib = await openCrib(t, { tools: { countCalls: () => calls++ } });
  const code = `store("k", 1); text("a"); try { exit() } catch {} finally { text("b") }
    tools.countCalls(); for (;;);`;
  assert.equal(getContentText(await crib.exec(code)), "Script completed\na");
  assert.equal(await runCell(crib, `return load("k")`), "1");
  assert.equal(calls, 0);
});

test("timers fire in order, can be cleared, and fail the cell by throwing", async (t) => {
  const crib = await openCrib(t);
  const code = `const order = [];
    const first = setTimeout(() => order.push("distant"), 1e6);
    setTimeout((...extra) => order.push(extra), -5, "a", 2);
    setTimeout(() => order.push("infinite"), Infinity);
    setTimeout(() => order.push("late"), 20);
    clearTimeout(setTimeout(() => order.push("cleared"), 1)); clearTimeout(99);
    await new Promise((r) => setTimeout(r, 40));
    clearTimeout(first);
    return [first, order];`;
  assert.equal(await runCell(crib, code), '[1,[["a",2],"infinite","late"]]');
  assert.match(
    await runFailingCell(crib, `setTimeout("x")`),
    /setTimeout expects a function callback/,
  );
  const throwing = `setTimeout(() => { throw Error("tick") }); await new Promise((r) => setTimeout(r, 1e6))`;
  assert.match(await runFailingCell(crib, throwing), /Error: tick/);
  assert.match(
    getContentText(await crib.exec("setTimeout(() => text(1), 1e6)")),
    /timer was dropped/,
  );
});

test("image accepts each source format, and throws for invalid data", async (t) => {
  const crib = await openCrib(t);
  const url = `data:image/png;base64,${PNG}`;
  const reply = await crib.exec(`image("${url}", "HIGH"); image({ type: "image", data: "${PNG}" });
    generatedImage({ image_url: "${url.replace("png", "jpeg")}", output_hint: "a dot" });`);
  const item = { type: "image", mimeType: "image/png", data: PNG };
  assert.deepEqual(reply.output, [item, item, item, { type: "text", text: "a dot" }]);

  for (const bad of [
    "data:image/png;base64,@@",
    "data:image/png;base64,aGVsbG8=",
    "https://x.test/a",
  ]) {
    const failed = await crib.exec(`image("${bad}")`);
    assert.match(failed.error, /TypeError: image /);
    assert.deepEqual(failed.output, []);
  }
  assert.match(await runFailingCell(crib, `image("${url}", "huge")`), /detail must be/);
});

test("store keeps copies; a cell reads a snapshot, and commits unless it is terminated", async (t) => {
  const [slow, never] = [createBlockingTool(), createBlockingTool()];
  const crib = await openCrib(t, { tools: { slow, never } });
  await runCell(
    crib,
    `const v = { n: 1 }; store("v", v); v.n = 2; load("v").n = 3; store(1, 2 ** 60)`,
  );
  assert.equal(
    await runCell(crib, `return [load("v"), load("1") === 2 ** 60, load("x")]`),
    '[{"n":1},true,null]',
  );
  assert.match(await runFailingCell(crib, `store("failed", 1); store("u")`), /Unable to store "u"/);

  const early = await crib.exec(
    prependZeroYield(`await tools.slow(); text([load("v"), load("new")]); store("v", "last")`),
  );
  const doomed = await crib.exec(`store("doomed", 1); yield_control(); await tools.never()`);
  await runCell(crib, `store("v", "first"); store("new", load("doomed") ?? "unseen")`);
  await crib.wait(doomed.cellId, { terminate: true });
  slow.open();
  assert.equal(getOutputText(await crib.wait(early.cellId)), '[{"n":1},null]');
  assert.equal(
    await runCell(crib, `return ["v", "new", "doomed", "failed"].map(load)`),
    '["last","unseen",null,1]',
  );
});

test("the globals are the same whether or not the worker has warmed up its realm", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const code = `const hasGetter = (name) => "get" in Object.getOwnPropertyDescriptor(globalThis, name);
    text(hasGetter("tools"), hasGetter("searchTools"));
    const scope = Object.create(globalThis);
    scope.searchTools = "own";
    recall = "assigned";
    WeakSet.prototype.add = undefined;
    text(scope.searchTools, typeof searchTools, recall, await tools.echo("called"));`;

  // A worker warms up while it is idle. The result must be the same after any delay.
  for (const delayMs of [0, 0, 100, 100]) {
    await sleep(delayMs);
    assert.equal(await runCell(crib, code), "true true\nown function assigned called");
  }
});
