// What a model reads when its script fails. The messages are the real engine's.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getContentText, openCrib, runFailingCell } from "../support/harness.js";

const tools = { get: async () => "text" };

test("a failure shows its line, a caret and its callers", async (t) => {
  const code =
    '```js\n// @exec: {}\nfunction f(x) {\r\n\tconst s = "日😀"; throw new Error(x);\n}\n["no"].map(f);\n```';
  assert.deepEqual((await runFailingCell(await openCrib(t), code)).split("\n"), [
    "Error: no",
    "line 4:34",
    '  const s = "日😀"; throw new Error(x);',
    "                                   ^",
    'called from line 6:11: ["no"].map(f);',
  ]);
});

test("a long line, a long call and deep recursion stay short", async (t) => {
  const crib = await openCrib(t);
  const long = JSON.stringify("y".repeat(100_000));
  const error = await runFailingCell(crib, `let a = ${long}; a.nope(${long})`);
  assert.match(
    error,
    /^TypeError: a\.nope is not a function\.\nline 1:100019\n {2}…y+"; a\.nope\("y+…\n/,
  );
  assert.ok(error.length < 400);

  const overflow = await runFailingCell(crib, "function f() {\n  f();\n}\nf()");
  assert.match(overflow, /^RangeError.*\nline 2:4\n.*\n.*\^$/);
});

test("the location is that of the cause, even if the engine reports another", async (t) => {
  const crib = await openCrib(t, { tools });
  for (const [code, location] of [
    ["null.x", "line 1:5\n"],
    ["text(1);\n/* a\nb", "line 2:1: this comment is never closed"],
    ["text(1);\ntext(`a ${1}\nb);", "line 2:6: this template literal is never closed"],
    ['text("a\nb")', "line 1:6: this string is not closed"],
    ["x = /a\n", "line 1:5: this regex is not closed"],
    ["text((1);\ntext(2);", "line 1:5: this bracket is never closed"],
    ["f({\n  a: [1,\n  b: 2,\n});", "line 2:6: this bracket is never closed"],
    [
      "for (;;) {\n  if (a &&\n      b) {\n  }\n  if (c) {\n    f();\n}\n",
      "line 5:10: this bracket is",
    ],
    ["text(1));\n", "line 1:8: this bracket closes nothing"],
    ["const a = 1 +\n\n", "line 1:13: the script ends here"],
    ["x = /(/\ntext(1)", "line 1:5\n"],
    ["f(`\necho ${P%/*}\nls */\n`)", "line 2:6: this ${ is never closed"],
    ["const n = 0;\ntext(1);\nn += 1;", "line 3:1\n"],
    ["text(1);\nconst a = { a: 1 b: 2 };", "line 2:18\n"],
  ]) {
    const error = await runFailingCell(crib, code);
    assert.ok(error.includes(`\n${location}`), `${code}\n${error}`);
  }
});

const HINTS = {
  "not TypeScript": [
    "const a: number = 1",
    "function f(a: string) {}",
    "function f(a?) {}",
    "const f = (a: T) => 1",
    "function f(): void {}",
    "const { a }: T = b",
    "try {} catch (e: any) {}",
    "class A { x: number }",
    "interface A {}",
    "enum A {}",
    "type A = string",
    "const a = b as T",
    "const a = b!.c",
    "new Map<string, number>()",
    'await tools.get<string>("")',
  ],
  "no modules": [
    'import fs from "fs"',
    'await import("fs")',
    'require("fs")',
    "fs.readFileSync(1)",
    'path.join("a")',
    "import.meta",
  ],
  "remove `export`": ["export default 1"],
  "no `process`": ["process.env.HOME"],
  "no network": ['await fetch("x")'],
  setTimeout: ["setInterval(1)", "await sleep(1)", "await setTimeout(1)"],
  "use Date": ["Temporal.Now.instant()"],
  "bytes in a Buffer": ['new Blob(["a"])'],
  "only randomUUID": ['crypto.createHash("md5")', "crypto.subtle.digest()"],
  "JavaScript, not shell.*inputs": [
    "f(`echo ${P%/*}`)",
    "f(`${P:-x}`)",
    "f(`${#P}`)",
    "f(`${f%.txt}`)",
    "text(`${HOME}`)",
    "f(`${{ a.b }}`)",
  ],
  "backtick.*inputs": ["f(`a `b` c`)", "f(`\n```js\na\n```\n`)", "f(`a"],
  "quote.*inputs": ["f('it's')", 'f("grep "a" b")', 'f("a\nb")'],
  "backslash.*inputs": ["f(`C:\\users`)", "f(`s/(a)/\\1/`)"],
  "own `text`": [
    'const text = "a";\ntext(text)',
    "text(1); const text = 2",
    '["a"].forEach((text) => text(text))',
  ],
  "own `tools`": ["const tools = await tools.get()", "const tools = [];\ntools.get()"],
  promise: [
    "const r = tools.get();\nr.split()",
    "await tools.get().trim()",
    "for (const x of tools.get()) {}",
    "const [a] = tools.get()",
    "[...tools.get()]",
    "JSON.parse(tools.get())",
    "async function f() {}\nconst r = f();\nr.a.b",
    "const xs = [1];\nconst r = xs.map(async (x) => x);\nr[0].trim()",
    "const r = await [1].map((x) => tools.get(x));\nr[0].trim()",
    "const r = [1].map(tools.get);\nr[0].trim()",
    "recall().output.length",
  ],
  "Mark the enclosing function": [
    "[1].map((x) => await tools.get(x))",
    "function f() { for await (a of b); }",
  ],
  BigInt: ['JSON.parse("4611686018427387905") + 1', "[1n, 2n].sort((a, b) => a - b)"],
  "not one whole JSON value": [
    "JSON.parse(await tools.get())",
    'JSON.parse("")',
    "(async () => JSON.parse('x'))()",
  ],
  "byte order mark": ['JSON.parse("\\ufeff{}")'],
  "got an object": ["JSON.parse({})"],
  "not an array": ["const r = await tools.get();\nr.map(f => f)", "new Set([1]).map(f => f)"],
  "not iterable": [
    "for (const a of {});",
    "for (const [key, value] of [1]);",
    "const [a] = {}",
    "[...{}]",
    "new Map({ a: 1 })",
  ],
  "`r.x` is undefined.*JSON.parse": [
    "let r = tools.get();\nr = await r;\nr.x.y",
    "const all = [1].map(tools.get); const r = await Promise.all(all); r.x[0]",
  ],
  "lacks the shape": ["const { a } = undefined", "const {} = null", "(({ a }) => a)()"],
  "`m` is null.*nothing matches": ['const m = "a".match(/b/); m[1]'],
  "`a.b` is null": ["const a = { b: null }; a.b.map(f)"],
  "make it first": ["const o = {}; o.a.push(1)"],
  "call it as tools.get": ['await get("")'],
  "`await tools.<name>": ['await functions.get("")'],
  "has no dots": ["await tools.github.list_issues({})"],
  "Inside a cell, use `await searchTools": [
    'await tool_search({ query: "a" })',
    'await tools.tool_search({ query: "a" })',
    "tools.list()",
    "for (const tool of tools);",
    "[...tools]",
    "const [first] = tools",
  ],
  "a tool of yours": ['await wait({ cell_id: "a" })', "await wait(100)", "await tools.exec({})"],
  "takes a tool's name": ["await describeTool(tools.get)"],
  "array of {name": ['ALL_TOOLS.filter((tool) => tool.includes("a"))'],
  "store\\(key, value\\) and": ['store.set("a", 1)'],
  "declare `a` with const": ["a = 1", "for (a = 0; ; );", "for (a of [1]);"],
  "`r` of line 2 exists only": [
    "try {\n  const r = 1;\n} catch {}\ntext(r)",
    "{\n  const { q, r } = {};\n}\ntext(r)",
  ],
  "Did you mean `results`": ["const results = []; text(reslts)"],
  "Did you mean `inputs`": ["text(input.patch)"],
  "move that up": ["text(a); const a = 1"],
  "no keyword arguments": ['tools.get(a="b")', 'tools.get(1, a="b")', 'tools.get(a: "b")'],
  "one array": ["await Promise.all(tools.get(), tools.get())", "await Promise.race({ a: 1 })"],
  "not a Response": ["const r = await tools.get(); r.json()"],
  "an iterator": ['"a".matchAll(/a/g).map((m) => m[0]).join()', "new Map().keys().sort()"],
  "It has push": ["[].append(1)", '"a b".strip()'],
  "Write &&": ["if (a and b) {}", "const xs = [x * 2 for x in ys]"],
  "in backticks": ['const s = f"a {b}"', 'const s = """\na\n"""'],
  "needs parentheses": ["[].map((x) => { a: 1, b: 2 })", "[].map((x) => { x, b: 2 })"],
  "callback is no loop": ["[].forEach((x) => { continue; })"],
  semicolon: ["const a = 1\n(async () => {})()"],
  "too long to spread": ["Math.max(...Array(2e6).fill(1))"],
  "Print with console.log": ['console.profile("a")'],
  "new URL\\(path, base": ['new URL("/a")'],
  "HTML entities": ["if (a &amp;&amp; b);"],
  "no tags": ["<script>text(1)</script>"],
  "do not outlive": ["text(earlier)"],
  "declare it with `let`": ["const a = 1; a = 2"],
  "`package` is reserved": ["const package = 1"],
  "not Python or shell": ["# note\ntext(1)", "def f():\n  pass", "print(1)", "ls -la"],
  typographic: ["text(“a”)"],
  "escaped once too often": ["text(1)\\ntext(2)"],
  "no prose": ["Here is the code:\n```js\ntext(1)\n```"],
  "named group": ["/(?P<a>x)/"],
  "g flag": ['"a".matchAll(/a/)'],
};

test("common mistakes get their hint", async (t) => {
  const crib = await openCrib(t, { tools });
  const missed = [];
  for (const [hint, scripts] of Object.entries(HINTS)) {
    for (const code of scripts) {
      const error = await runFailingCell(crib, code);
      if (!new RegExp(`\nHint: .*${hint}`).test(error)) missed.push(`${hint}: ${error}`);
    }
  }
  assert.deepEqual(missed, []);
});

test("a mistake that throws no exception is reported too", async (t) => {
  const crib = await openCrib(t, { tools });
  for (const code of ["async () => tools.get()", "async function main() { await tools.get() }"])
    assert.match(getContentText(await crib.exec(code)), /only defines a function, call it/);
});

test("a pragma after code is reported in the reply", async (t) => {
  const crib = await openCrib(t);
  const pragma = '// @exec: {"max_output_tokens": 500}';
  const getReply = async (code) => getContentText(await crib.exec(code));
  assert.match(await getReply(`text("ran");\n${pragma}`), /ran.*@exec:` line was ignored/s);
  assert.match(await getReply(`null.x;\n${pragma}`), /@exec:` line was ignored/);
  assert.doesNotMatch(await getReply(`${pragma}\ntext("ran")`), /ignored/);
});

test("other failures get no hint", async (t) => {
  const crib = await openCrib(t, { tools });
  for (const code of [
    'throw new Error("await text")',
    "x = `${a ? b : c} ${!d}` +;",
    "x = { a: 1 b: 2 }",
    'tools.find("x")',
  ]) {
    assert.doesNotMatch(await runFailingCell(crib, code), /Hint:/);
  }
});

test("an AggregateError shows its first errors, and counts the rest", async (t) => {
  const code = 'await Promise.any([..."abcde"].map((text) => Promise.reject(new Error(text))))';
  assert.match(
    await runFailingCell(await openCrib(t), code),
    /Caused by: Error: a\nCaused by: Error: b\nCaused by: Error: c\n… and 2 more errors/,
  );
});
