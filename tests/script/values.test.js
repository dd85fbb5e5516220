// How a cell prints values, and keeps the digits of large integers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { format } from "node:util";
import { openCrib, runCell, runFailingCell } from "../support/harness.js";

test("text() prints data as JSON does, and shows the values that JSON would lose", async (t) => {
  const crib = await openCrib(t);
  const data =
    '{ a: [1, undefined, NaN], f() {}, d: new Date(0), s: "\\n", o: { toJSON: () => 1 } }';
  const json = '{"a":[1,null,NaN],"d":"1970-01-01T00:00:00.000Z","s":"\\n","o":1}';
  for (const [source, expected] of [
    ["undefined", "undefined"],
    ["2n ** 64n", "18446744073709551616"],
    ['Symbol("s")', "Symbol(s)"],
    ["function f() {}", "[Function f]"],
    [data, json],
    [`[${data}, 1n]`, `[${json},1]`],
    ["{ f() {}, u: undefined }", '{"f":[Function]}'],
    ["new (class { x = 1 })()", '{"x":1}'],
    [
      '{ m: new Map([["a", new Set([1, undefined])]]) }',
      '{"m":Map(1) {"a" => Set(2) {1, undefined}}}',
    ],
    [
      '[Object.assign(new TypeError("m", { cause: 1 }), { code: 2 })]',
      '[TypeError: m {"code":2,"cause":1}]',
    ],
    [
      "[/a/g, new Uint8Array([1, 2]), new ArrayBuffer(1)]",
      "[/a/g,Uint8Array(2) [1,2],ArrayBuffer(1) [0]]",
    ],
    ["{ p: Promise.resolve() }", '{"p":[Promise: await it to get its value]}'],
    ["new Map().keys()", "[Map Iterator: spread it, as in [...it], to get its items]"],
    ['[new URL("http://a"), new URLSearchParams("a=1")]', '["http://a/",URLSearchParams "a=1"]'],
    ["((a) => [a, a])(new Set())", "[Set(0) {},Set(0) {}]"],
    ['JSON.parse("[".repeat(500) + "]".repeat(500))', "[".repeat(500) + "]".repeat(500)],
  ]) {
    assert.equal(await runCell(crib, `text(${source})`), expected);
  }
});

test("no printer turns NaN into null, and console.log also shows what JSON omits", async (t) => {
  const crib = await openCrib(t);
  assert.equal(
    await runCell(
      crib,
      "return { mean: NaN, range: [-1 / 0], day: new Date(NaN), owner: undefined }",
    ),
    '{"mean":NaN,"range":[-Infinity],"day":Invalid Date}',
  );
  for (const [source, expected] of [
    ["{ mean: NaN, owner: undefined }", '{"mean":NaN,"owner":undefined}'],
    ["[undefined, , 1]", "[undefined,undefined,1]"],
    ["{ zero: -0 }", '{"zero":-0}'],
    ['{ id: 1, run() {}, tag: Symbol("s") }', '{"id":1,"run":[Function run],"tag":Symbol(s)}'],
    ['"%o", [Infinity]', "[Infinity]"],
  ]) {
    assert.equal(await runCell(crib, `console.log(${source})`), expected);
  }
});

test("a value that JSON would change is neither sent nor stored", async (t) => {
  let callCount = 0;
  const crib = await openCrib(t, { tools: { countCalls: () => callCount++ } });
  for (const [source, expected] of [
    ["{ limit: NaN }", /NaN \(property "limit"\) cannot be sent as JSON/],
    ["1 / 0", /Infinity cannot be sent/],
    ["[2 ** 60, new Date(NaN)]", /An invalid Date/],
    ["{ filter: (row) => row }", /A function \(property "filter"\)/],
    ["{ pattern: /a/ }", /A RegExp/],
    ["{ bytes: new Uint8Array(1) }", /A Uint8Array/],
    ["{ names: new Map().keys() }", /A Map Iterator/],
  ]) {
    assert.match(await runFailingCell(crib, `await tools.countCalls(${source})`), expected);
    assert.match(await runFailingCell(crib, `store("k", ${source})`), expected);
  }
  assert.equal(callCount, 0);
  assert.match(
    await runFailingCell(crib, "store({ id: 1 }, 2)"),
    /key .* is a string, not an object/,
  );
  const kept =
    '[new URL("http://a"), new Date(0), new (class { x = 1 })(), { u: undefined }, 1e20]';
  assert.equal(
    await runCell(crib, `store("k", ${kept}); return load("k")`),
    '["http://a/","1970-01-01T00:00:00.000Z",{"x":1},{},100000000000000000000]',
  );
});

test("a cycle fails text() but not console.log", async (t) => {
  const crib = await openCrib(t);
  const cycle = "const a = { list: [] }; a.list.push({ up: a }, a);";
  assert.match(
    await runFailingCell(crib, `${cycle} text(a)`),
    /circular structure \(property "up"/,
  );
  assert.equal(
    await runCell(crib, `${cycle} console.log(a)`),
    '{"list":[{"up":[Circular]},[Circular]]}',
  );
});

test("console.log substitutes format specifiers as Node does", async (t) => {
  const crib = await openCrib(t);
  for (const args of [
    [],
    ["a", 1, null, true],
    ["%s=%d %i %f", "a", "2.5", 2.5, "1.5x"],
    ["%d%% %s %s", 5, "a"],
    ["100%%"],
    ["%j%c!", { a: "b" }, "css", -0],
    [1, "%s", 2],
  ]) {
    const source = args.map((arg) => (Object.is(arg, -0) ? "-0" : JSON.stringify(arg)));
    assert.equal(await runCell(crib, `console.log(${source})`), format(...args));
  }
});

test("an integer is a BigInt only where a Number would change its value or digits", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const types = new Map([
    ["9007199254740991", "number"],
    ["9007199254740992", "number"],
    ["9007199254740993", "bigint"],
    ["30000000000000000", "number"],
    ["-4611686018427387905", "bigint"],
    ["4611686018427387904", "bigint"], // 2^62, which a Number prints with other digits
    ["4611686018427388000", "bigint"], // those digits
    ["1000000000000000000000", "bigint"],
    ["1e30", "number"],
    ["12345678901234567.5", "number"],
    ['"12345678901234567890"', "string"],
  ]);
  const code = `const { list } = JSON.parse(inputs.json);
    for (const each of [list, JSON.parse(inputs.json, (_, value) => value).list, await tools.echo(list)])
      text(each.map((value) => typeof value).join());`;
  for (const other of [
    "0",
    '"[9007199254740993]"',
    '"{\\"id\\":9007199254740993}"',
    '{"a\\\\":9007199254740993}',
    '"\\u00001"',
  ]) {
    const json = `{"other": ${other}, "list": [${[...types.keys()].join(" ,\n")}]}`;
    const lines = (await runCell(crib, code, { inputs: { json } })).split("\n");
    assert.deepEqual(lines, Array(3).fill([...types.values()].join()));
    const readOther = "return JSON.stringify(JSON.parse(inputs.json).other)";
    assert.equal(await runCell(crib, readOther, { inputs: { json } }), other);
  }
  const ratio = `const { used, total } = JSON.parse('{"used":30000000000000000,"total":90000000000000000}');
    return used / total`;
  assert.equal(await runCell(crib, ratio), String(1 / 3));
  assert.equal(
    await runCell(crib, 'return JSON.parse(" 9007199254740993") + 1n'),
    "9007199254740994",
  );
  for (const invalid of ["[09007199254740993]", "{9007199254740993,}", '["a,9007199254740993]'])
    assert.match(await runFailingCell(crib, `JSON.parse('${invalid}')`), /SyntaxError/);
});

test("the store preserves the type of large Numbers and BigInts", async (t) => {
  const crib = await openCrib(t);
  await runCell(crib, 'store("k", [2 ** 60, -1e20, 2n ** 60n + 1n, 1e300, 10n ** 17n])');
  const code = 'text(load("k").map((value) => `${typeof value} ${value}`).join())';
  assert.equal(
    await runCell(crib, code),
    `number ${2 ** 60},number ${-1e20},bigint ${2n ** 60n + 1n},number 1e+300,bigint ${10n ** 17n}`,
  );
});

test("a value that is nested too deeply to store throws, and the cell goes on", async (t) => {
  const crib = await openCrib(t);
  const code = `store("k", 1);
    try { store("k", JSON.parse("[".repeat(1100) + "]".repeat(1100))) } catch (e) { text(e.message) }
    store("next", load("k") + 1)`;
  assert.match(await runCell(crib, code), /nested too deeply/);
  assert.equal(await runCell(crib, 'return load("next")'), "2");
});
