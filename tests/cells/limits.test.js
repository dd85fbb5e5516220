// An exceeded limit or a crash fails only the affected cell.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  binary,
  build,
  defineShellTool,
  getContentText,
  getOutputText,
  isRunning,
  killIfRunning,
  listChildren,
  listWorkers,
  openCrib,
  readProcFile,
  runCell,
  runFailingCell,
  waitUntil,
} from "../support/harness.js";

const createLimitsFile = (limits) => ({ "toolcrib.toml": `[limits]\n${limits}\n` });
const sanitized = readFileSync(join(build, "toolcrib")).includes("__asan_init");
const SLEEP_CODE = "yield_control(); await new Promise((r) => setTimeout(r, 1e6))";

test("the CPU limit, the memory limit and a killed worker each fail only that cell", async (t) => {
  const { promise, resolve } = Promise.withResolvers();
  const agentFiles = createLimitsFile("cell_memory_mb = 200\ncell_cpu_seconds = 1");
  const crib = await openCrib(t, { agentFiles, tools: { waitForRelease: () => promise } });
  const otherCell = await crib.exec("yield_control(); return tools.waitForRelease()");
  const longYieldPragma = '// @exec: {"yield_time_ms": 60000}\n';

  const loop = await crib.exec(`${longYieldPragma}text("before"); for (;;);`);
  assert.match(loop.error, /cell_cpu_seconds/);
  assert.equal(getOutputText(loop), "before");

  const allocationLoop = "const all = []; for (;;) all.push(new Uint8Array(1e7).fill(1))";
  assert.match(await runFailingCell(crib, longYieldPragma + allocationLoop), /cell_memory_mb/);
  assert.match(
    await runFailingCell(
      crib,
      `${longYieldPragma}await new Promise((r) => setTimeout(r, 300)); ${allocationLoop}`,
    ),
    /cell_memory_mb/,
  );

  resolve("unharmed");
  assert.equal(getOutputText(await crib.wait(otherCell.cellId)), "unharmed");

  const killedCell = await crib.exec(SLEEP_CODE);
  for (const pid of listWorkers(crib.pid)) killIfRunning(pid);
  assert.equal(await runCell(crib, "return 7"), "7");
  assert.match((await crib.wait(killedCell.cellId)).error, /worker process was killed/);
});

test("huge pages are disabled in a worker, and unchanged in the host", async (t) => {
  const crib = await openCrib(t);
  await crib.exec(SLEEP_CODE);
  const getThpSetting = (pid) => /THP_enabled:\s+(\d)/.exec(readProcFile(pid, "status"))[1];
  assert.equal(getThpSetting(listWorkers(crib.pid)[0]), "0");
  assert.equal(getThpSetting(crib.pid), getThpSetting(process.pid));
});

const plainBuildOnly = { skip: sanitized && "ASan changes memory use" };
test("strings that a cell has dropped do not count as its memory", plainBuildOnly, async (t) => {
  const crib = await openCrib(t, { agentFiles: createLimitsFile("cell_memory_mb = 2048") });
  // Each round has half as many strings as the last, so it reuses few of its heap blocks.
  const code = `// @exec: {"yield_time_ms": 60000}
    for (let round = 0; round < 10; round++) {
      const createString = (_, i) => ("y".repeat(400 << round) + i).toUpperCase();
      globalThis.kept = Array.from({ length: 1e5 >> round }, createString);
    }
    text(kept.length); ${SLEEP_CODE}`;
  assert.equal(getOutputText(await crib.exec(code)), "195");

  // The allocator returns free pages after a delay. Without sweeping, about 700 MB would stay.
  const getResidentKib = (pid) =>
    Number(/VmRSS:\s+(\d+)/.exec(readProcFile(pid, "status"))?.[1] ?? 0);
  await waitUntil(() => Math.max(...listWorkers(crib.pid).map(getResidentKib)) < 400 << 10);
});

test("a long-running built-in is terminated, and no worker keeps using the CPU", async (t) => {
  const crib = await openCrib(t);
  const infiniteLoops = [
    '/(x+)+y/.test("x".repeat(60))',
    '/a*a*a*a*a*a*b/.test("a".repeat(9999))',
    "for (;;) await 0",
  ];
  for (const infiniteLoop of infiniteLoops) {
    const { cellId } = await crib.exec(
      `yield_control(); for (;;) try { ${infiniteLoop} } catch {}`,
    );
    assert.equal((await crib.wait(cellId, { terminate: true })).status, "terminated");
  }
  await runCell(crib, "try { exit() } catch {} for (;;);");
  const isOnCpu = (pid) => /\) R /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  await waitUntil(() => listWorkers(crib.pid).length <= 2 && !listWorkers(crib.pid).some(isOnCpu));
});

test("unbounded output stops at the limit, and the first items are kept", async (t) => {
  const crib = await openCrib(t, { agentFiles: createLimitsFile("cell_output_mb = 1") });
  for (const printLoop of [
    'for (;;) text("y".repeat(999))',
    'for (;;) text("")',
    'text("y".repeat(7e7))',
  ]) {
    const reply = await crib.exec(`text("first"); ${printLoop}`);
    assert.match(reply.error, /cell_output_mb/);
    assert.equal(reply.output[0].text, "first");
  }
});

test("an oversized source, input, result or store is rejected with the limit's name", async (t) => {
  const agentFiles = createLimitsFile(
    "source_mb = 1\ntool_result_mb = 1\nstore_mb = 1\ncell_output_mb = 1",
  );
  const crib = await openCrib(t, {
    agentFiles,
    tools: { createString: (size) => "x".repeat(size) },
  });
  assert.match(await runFailingCell(crib, `//${"x".repeat(2e6)}\n1`), /source_mb/);
  assert.match(await runFailingCell(crib, "1", { inputs: { a: "x".repeat(2e6) } }), /source_mb/);
  const inputs = { a: "\n".repeat(1e6) }; // Twice as long in JSON.
  assert.equal(await runCell(crib, "return inputs.a.length", { inputs }), "1000000");
  assert.match(await runFailingCell(crib, "await tools.createString(2e6)"), /tool_result_mb/);
  assert.match(await runFailingCell(crib, "await tools.createString(7e7)"), /tool_result_mb/);
  assert.match(
    await runFailingCell(crib, `await tools.createString("x".repeat(2e6))`),
    /input is larger/,
  );
  assert.match(await runFailingCell(crib, `store("a", "x".repeat(2e6))`), /store_mb/);

  await runCell(crib, `for (let i = 0; i < 5; i++) store("a", "x".repeat(6e5))`);
  const full = `try { store("b", "x".repeat(6e5)) } catch (e) { text(e.message) } return load("b")`;
  assert.match(await runCell(crib, full), /^The store is full[^\n]*$/);
  await runCell(crib, `store("a", null); store("b", "x".repeat(6e5))`);
});

test("calls that are never awaited cannot exhaust the host's memory", async (t) => {
  const agentFiles = {
    ...createLimitsFile("running_commands = 1"),
    "dynamic-tools/nap.toml": defineShellTool("sleep 99"),
  };
  const crib = await openCrib(t, { agentFiles });
  const code = '// @exec: {"yield_time_ms": 60000}\nfor (;;) tools.nap("")';
  assert.match(await runFailingCell(crib, code), /without awaiting/);
});

test("a burst of recalls cannot exhaust the host's memory", async (t) => {
  const crib = await openCrib(t, { agentFiles: createLimitsFile("cell_memory_mb = 100") });
  const { cellId } = await crib.exec('text("x".repeat(4e6))');
  const code = `await Promise.all(Array.from({ length: 400 }, () => recall("${cellId}")))`;
  assert.match(
    await runFailingCell(crib, `// @exec: {"yield_time_ms": 60000}\n${code}`),
    /cell_memory_mb/,
  );
  const [, peakKb] = /VmHWM:\s*(\d+)/.exec(readProcFile(crib.pid, "status"));
  assert.ok(peakKb < 800 * 1024, `the host took ${peakKb} KB`);
});

test("a burst of searches is answered in order, and can be terminated midway", async (t) => {
  const crib = await openCrib(t, { tools: { returnOne: () => 1, returnTwo: () => 2 } });
  const buildSearchBurst = (length) =>
    `Promise.all(Array.from({ length: ${length} }, (_, i) => searchTools(i % 2 ? "returnTwo" : "returnOne")))`;
  const names = await runCell(
    crib,
    `return (await ${buildSearchBurst(4)}).map(([best]) => best.name)`,
  );
  assert.equal(names, '["returnOne","returnTwo","returnOne","returnTwo"]');
  const { cellId } = await crib.exec(`${buildSearchBurst(5000)}; yield_control(); for (;;);`);
  assert.equal((await crib.wait(cellId, { terminate: true })).status, "terminated");
  assert.equal(await runCell(crib, "return tools.returnOne()"), "1");
});

test("the live_cells error lists the running cells, and an ended cell is not counted", async (t) => {
  const crib = await openCrib(t, { agentFiles: createLimitsFile("live_cells = 2") });
  const [a, b] = [await crib.exec(SLEEP_CODE), await crib.exec(SLEEP_CODE)];
  assert.match(
    await runFailingCell(crib, "text(7)"),
    RegExp(`${a.cellId} \\(running for \\d+ s\\), ${b.cellId}`),
  );
  await crib.wait(a.cellId, { terminate: true });
  await crib.exec("yield_control()");
  await waitUntil(async () => getOutputText(await crib.exec("text(7)")) === "7");
});

test("the oldest record is evicted, but undelivered output is kept", async (t) => {
  const crib = await openCrib(t, {
    agentFiles: createLimitsFile("journal_mb = 1"),
    tools: { createString: () => "x".repeat(4e5) },
  });
  const unseen = await crib.exec(`yield_control(); text("unseen")`);
  const oldest = await crib.exec("await tools.createString()");
  for (let i = 0; i < 3; i++) await runCell(crib, "await tools.createString()");
  assert.match(await runFailingCell(crib, `await recall("${oldest.cellId}")`), /journal_mb/);
  assert.match(getContentText(await crib.wait(oldest.cellId)), /^Script completed/);
  assert.equal(getOutputText(await crib.wait(unseen.cellId)), "unseen");

  await runCell(crib, "for (let i = 0; i < 5; i++) await tools.createString()");
  assert.match(
    await runCell(crib, "const { calls, note } = await recall(); return [calls.length, note]"),
    /2,"The first 3 calls/,
  );
});

test("a value that is larger than the journal does not evict the other calls", async (t) => {
  const crib = await openCrib(t, {
    agentFiles: createLimitsFile("journal_mb = 1"),
    tools: { createString: (size) => "x".repeat(size), acceptInput: () => "ok" },
  });
  const code =
    "await tools.createString(1); await tools.acceptInput(await tools.createString(2e6)); throw 1";
  assert.match(
    getContentText(await crib.exec(code)),
    /- createString\(1\) completed: "x"\n- createString\(2000000\) completed \(too large.*\n- acceptInput\(\) completed: "ok"/,
  );
  const note = "Too large to keep whole within journal_mb";
  assert.deepEqual(JSON.parse(await runCell(crib, "return (await recall()).calls")), [
    { tool: "createString", input: 1, result: "x" },
    { tool: "createString", input: 2e6, note },
    { tool: "acceptInput", result: "ok", note },
  ]);
});

test("an unreported cell's record is kept after thousands of later cells", async (t) => {
  const crib = await openCrib(t);
  const unseen = await crib.exec(`yield_control(); text("unseen")`);
  const oldest = await crib.exec("1");
  for (let i = 0; i < 2050; i++) await crib.exec("1");
  assert.match((await crib.wait(oldest.cellId)).error, /not found/);
  assert.equal(getOutputText(await crib.wait(unseen.cellId)), "unseen");
});

test("when the host is killed no child process remains, and the next call starts another", async (t) => {
  const sigtermIgnoringTool = defineShellTool(
    'trap "" TERM; sleep 99 & echo $$ $! > pids.new; mv pids.new pids; wait',
  );
  const crib = await openCrib(t, {
    agentFiles: { "dynamic-tools/nap.toml": sigtermIgnoringTool },
    tools: { returnOne: () => 1 },
  });
  const pending = crib.exec(`tools.nap(""); for (;;);`);
  const file = join(crib.cwd, "pids");
  await waitUntil(() => existsSync(file));
  const [host, left] = [
    crib.pid,
    [...listChildren(crib.pid), ...readFileSync(file, "utf8").trim().split(" ")],
  ];

  process.kill(host, "SIGKILL");
  await assert.rejects(pending, /host ended \(SIGKILL/);
  await waitUntil(() => !left.some(isRunning));
  assert.equal(await runCell(crib, "return tools.returnOne()"), "1");
  assert.notEqual(crib.pid, host);
});

test("an insufficient address space limit is reported", {
  skip: sanitized && "ASan needs terabytes",
}, () => {
  // JavaScriptCore 2.50 fails below 6 GB, but 2.52 still runs in 300 MB.
  const script = 'ulimit -v 100000; exec "$0" exec --agent-dir /nonexistent -e "text(1)"';
  const { status, stderr } = spawnSync("sh", ["-c", script, binary], { encoding: "utf8" });
  assert.equal(status, 1);
  assert.match(stderr, /ulimit -v/);
});

test("memory that one cell leaves in a worker does not count against the next", async (t) => {
  const agentFiles = { "toolcrib.toml": "[limits]\ncell_memory_mb = 250" };
  const crib = await openCrib(t, { agentFiles });
  const code = `globalThis.kept = new Uint8Array(110e6).fill(1);
    await new Promise((resolve) => setTimeout(resolve, 30))`;
  for (let round = 0; round < 3; round++) {
    await Promise.all([runCell(crib, code), runCell(crib, code), runCell(crib, code)]);
  }
  const isBelowMemoryLimit = (pid) =>
    /RssAnon:\s+(\d+)/.exec(readProcFile(pid, "status"))?.[1] < 100_000;
  await waitUntil(() => listWorkers(crib.pid).every(isBelowMemoryLimit));
});

test("calls beyond the request window all run in order, or are all cancelled", async (t) => {
  const order = [];
  const crib = await openCrib(t, {
    tools: { recordOrder: (i) => order.push(i), blockForever: () => new Promise(() => {}) },
  });
  await runCell(
    crib,
    "await Promise.all(Array.from({ length: 10000 }, (_, i) => tools.recordOrder(i)))",
  );
  assert.deepEqual(order, [...Array(10000).keys()]);
  const reply = await crib.exec("for (let i = 0; i < 10000; i++) tools.blockForever()");
  assert.match(getContentText(reply), /Cancelled 10000 tool calls/);
});
