// A cell has access only to its tools, and the host validates every frame from a worker.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, readdirSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  build,
  createWorkspace,
  listDescriptors,
  listWorkers,
  openCrib,
  readProcFile,
  runCell,
  runCli,
  runFailingCell,
  writeFiles,
} from "../support/harness.js";

test("no cell sees another's globals or prototypes", async (t) => {
  const crib = await openCrib(t);
  const code = `text([typeof leak, ({}).leak, [].map.name, typeof URL.leak, RegExp.$1]);
    globalThis.leak = Object.prototype.leak = URL.leak = 1; Array.prototype.map = null; /(x)/.test("x")`;
  for (let i = 0; i < 6; i++)
    assert.equal(await runCell(crib, code), '["undefined",null,"map","undefined",""]');
});

test("no global provides I/O or runs code after the cell ends", async (t) => {
  const crib = await openCrib(t);
  const names =
    "WebAssembly Atomics SharedArrayBuffer FinalizationRegistry process require fetch native";
  assert.equal(
    await runCell(
      crib,
      `return "${names}".split(" ").filter((name) => globalThis[name] !== undefined)`,
    ),
    "[]",
  );
  assert.match(await runFailingCell(crib, `await import("node:fs")`), /import/);
});

test("a cell that rewrites the built-ins still has correct calls and a correct status", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const tamperCode = `const { stringify } = JSON, fail = () => { throw "rewritten" };
    JSON.parse = JSON.stringify = Object.defineProperty = Object.assign = fail;
    String.prototype.charCodeAt = String.prototype.includes = Array.prototype.push = fail;
    Array.prototype[Symbol.iterator] = Map.prototype.get = Function.prototype.call = fail;
    Object.prototype.get = Object.prototype.value = Object.prototype[1] = fail;
    globalThis.Promise = globalThis.Error = globalThis.String = undefined;`;
  assert.equal(
    await runCell(crib, `${tamperCode} text(stringify(await tools.echo({ a: "b" })))`),
    '{"a":"b"}',
  );
  assert.equal((await crib.exec(`${tamperCode} null.x`)).status, "failed");
  assert.equal((await crib.exec("}); (function () {")).status, "completed");
  assert.equal(await runCell(crib, "return 1"), "1");
});

// On the command line, RUN is already queued when the realm is created.
test("rewritten built-ins do not affect the store, whether or not the realm was prepared", async (t) => {
  const code = `JSON.stringify = Map = String = undefined; Object.freeze(globalThis);
    store("k", { a: new Error("kept") }); text(load("k").a.message)`;
  assert.equal(await runCell(await openCrib(t), code), "kept");
  assert.equal((await runCli(["exec", "-e", code])).stdout, "kept\n");
});

test("a prepared and an unprepared realm have the same globals, by any lookup", async (t) => {
  const crib = await openCrib(t);
  const lookups = [
    "Object.getOwnPropertyNames(globalThis).sort().join()",
    "[typeof URL, typeof atob, typeof Atomics, typeof store, ALL_TOOLS.length].join()",
    'eval("typeof U" + "RL + typeof Ato" + "mics")',
    'Function("return typeof to" + "ols")()',
    '(() => {}).constructor("return typeof cry" + "pto")()',
    String.raw`typeof \u0055RL`,
  ];
  for (const lookup of lookups) {
    const expected = await runCell(crib, `text(${lookup})`);
    assert.doesNotMatch(expected, /^undefined/);
    assert.equal((await runCli(["exec", "-e", `text(${lookup})`])).stdout, `${expected}\n`);
  }
});

test("every thread of a worker is under seccomp, and it has no secret or file of the host's", async (t) => {
  process.env.SOME_SECRET = process.env.JSC_useJIT = "0";
  const crib = await openCrib(t);
  await crib.exec(
    "for (let i = 0; i < 3e7; i++) Math.sqrt(i); yield_control(); await new Promise((r) => setTimeout(r, 1e6))",
  );
  const [worker] = listWorkers(crib.pid);
  for (const thread of readdirSync(`/proc/${worker}/task`)) {
    assert.doesNotMatch(readProcFile(worker, `task/${thread}/status`), /^Seccomp:\s+[^2\s]/m);
  }
  assert.match(readProcFile(worker, "status"), /^Seccomp:\s+2/m);
  assert.match(readProcFile(worker, "environ"), /^((TZ|LANG|LC_\w+)=[^\0]*\0)+$/);
  const targets = listDescriptors(worker).map((fd) => readlinkSync(`/proc/${worker}/fd/${fd}`));
  const engineFile = new RegExp(`^(anon_inode:.*|/dev/(null|urandom)|/proc/${worker}/statm)$`);
  // The one socket is the channel to the host. Under the sanitizers, stderr is the host's too.
  const others = targets.filter((target, fd) => fd !== 2 && !engineFile.test(target));
  assert.match(others.join(), /^socket:\[\d+\]$/);
});

test("text keeps NUL, and invalid sequences become U+FFFD", async (t) => {
  const bytes = `usage = "x"\ncommand = "printf"\nargs = ['a\\377b\\000c']`;
  const crib = await openCrib(t, {
    tools: { echo: (input) => input },
    agentFiles: { "dynamic-tools/bytes.toml": bytes },
  });
  assert.equal(
    await runCell(crib, `return tools.echo("a\\0é😀\\ud800b\\udc00")`),
    "a\0é😀\ufffdb\ufffd",
  );
  assert.equal(await runCell(crib, `return tools.bytes("")`), "a\ufffdb\0c");
  assert.equal(await runCell(crib, 'return "raw\0😀"'), "raw\0😀");
  assert.equal(await runCell(crib, `text("\\ud800"); text("é\\xff")`), "\ufffd\néÿ");
});

test("long text is transferred intact for any chunk boundary", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const texts = `["a\\0", "é", "€a", "😀", "a".repeat(70001) + "😀"].flatMap((unit) =>
    ["", "a", "aa", "aaa"].map((lead) => lead + unit.repeat(200000 / unit.length)))`;
  await runCell(crib, `store("texts", ${texts})`);
  // load() blocks for its response while those of the calls are in transit.
  const code = `const texts = ${texts};
    const echoes = Promise.all(texts.map((text) => tools.echo(text)));
    const stored = load("texts");
    return (await echoes).filter((echo, i) => echo === texts[i] && stored[i] === echo).length`;
  assert.equal(await runCell(crib, code), "20");
});

test("a rule in TZ keeps its daylight saving time", async () => {
  const code = `const year = new Date().getFullYear();
    return [0, 6].map((month) => new Date(year, month, 1).getTimezoneOffset())`;
  const env = { TZ: "CET-1CEST,M3.5.0,M10.5.0/3" };
  assert.equal((await runCli(["exec", "-e", code], { env })).stdout, "[-60,-120]\n");
});

test("a fixed offset in TZ has no historical transitions", async () => {
  const code = "return [1975, 2010].map((year) => new Date(year, 6, 1).getTimezoneOffset())";
  const { stdout } = await runCli(["exec", "-e", code], { env: { TZ: "UTC+3" } });
  assert.equal(stdout, "[180,180]\n");
});

test("local time and Intl work in the sandbox", async () => {
  const code = `text(new Date(0).getHours()); text(new Intl.NumberFormat("de").format(1234.5))`;
  for (const TZ of ["Asia/Tokyo", ":Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo", "JST-9"]) {
    assert.equal((await runCli(["exec", "-e", code], { env: { TZ } })).stdout, "9\n1.234,5\n", TZ);
  }
});

test("a worker's frame is checked field by field", (t) => {
  const { dir, agentDir } = createWorkspace(t);
  const [AWAKE, TEXT, IMAGE, END, STORE, CALL] = [2, 3, 4, 7, 8, 10];
  function encodeFrame(type, { flags = 0, id = 0, head = "", body = "" } = {}) {
    const parts = [head, body].map((part) => Buffer.from(part, "latin1"));
    const header = new Uint32Array([parts[0].length, parts[1].length, id, type | (flags << 8)]);
    return Buffer.concat([Buffer.from(header.buffer), ...parts]);
  }
  // The host runs the toolcrib-cell in its own directory. This one replays the file `frames`.
  copyFileSync(join(build, "toolcrib"), join(dir, "toolcrib"));
  writeFiles(dir, {
    "toolcrib-cell": `#!${build}/tests/scripted-worker\n/bin/cat ${dir}/frames >&0; exec /bin/sleep 30\n`,
  });
  function runWithFrames(frames) {
    writeFileSync(
      join(dir, "frames"),
      Buffer.concat([encodeFrame(AWAKE), frames, encodeFrame(END)]),
    );
    return spawnSync(join(dir, "toolcrib"), ["exec", "--agent-dir", agentDir, "-e", "1"], {
      encoding: "utf8",
    });
  }

  assert.equal(runWithFrames(encodeFrame(TEXT, { body: "fine" })).stdout, "fine\n");
  for (const bad of [
    encodeFrame(99),
    encodeFrame(TEXT, { body: "\xff" }),
    encodeFrame(TEXT, { id: 1 }),
    encodeFrame(TEXT, { head: "x" }),
    encodeFrame(TEXT, { flags: 1 }),
    encodeFrame(IMAGE, { body: "aGVsbG8=" }),
    encodeFrame(STORE, { head: '"a":1,"b"', body: "1" }),
    encodeFrame(STORE, { head: '"a"', body: '1,"b":2' }),
    encodeFrame(CALL, { head: "x" }),
    encodeFrame(CALL, { id: 1, flags: 3, head: "x" }),
    Buffer.alloc(16, 0xff),
  ]) {
    const { status, stdout, stderr } = runWithFrames(bad);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, /^Script failed\n/);
  }
});

test("a finished realm is freed, so its worker does not grow until it is replaced", async (t) => {
  const crib = await openCrib(t);
  const workers = new Set();
  for (let cell = 0; cell < 400; cell++) {
    await runCell(crib, "globalThis.left = Array(1e5).fill(0.5)");
    for (const pid of listWorkers(crib.pid)) workers.add(pid);
  }
  assert.ok(workers.size <= 2, `${workers.size} workers`);
});
