// Behavior that the JS client implements itself.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { open } from "../../js/index.ts";
import {
  isRunning,
  listWorkers,
  openCrib,
  root,
  runCell,
  runFailingCell,
  waitUntil,
} from "../support/harness.js";

test("setTools replaces the tools, and detects a schema changed in place", async (t) => {
  const crib = await openCrib(t, { tools: { returnConstant: () => 1 } });
  const tool = { parameters: { type: "string" }, run: () => 2 };
  await crib.setTools({ fresh: tool });
  tool.parameters.type = "boolean";
  await crib.setTools({ fresh: { ...tool, run: () => 3 } });
  assert.equal(
    await runCell(crib, "return [Object.keys(tools), await tools.fresh(true)]"),
    '[["fresh"],3]',
  );
  assert.match(await runCell(crib, 'return describeTool("fresh")'), /boolean/);
  await assert.rejects(crib.setTools({ a_b: tool, "a-b": tool }), /would both be tools\.a_b/);
  await assert.rejects(crib.setTools({ lazy: {} }), /needs run/);
});

test("setTools reports each unknown key of a tool once, and keeps the tool", async (t) => {
  const crib = await openCrib(t);
  const tool = { name: "stock", inputSchema: { type: "object" }, extra: undefined, run: () => 1 };
  await crib.setTools({ stock: tool });
  await crib.setTools({ stock: tool });
  assert.equal(crib.problems.length, 1);
  assert.match(crib.problems[0], /"inputSchema" of the tool stock.*parameters/);
  assert.equal(await runCell(crib, "return tools.stock()"), "1");
});

test("a result that cannot be sent fails its call alone", async (t) => {
  const cycle = {};
  cycle.self = cycle;
  const crib = await openCrib(t, { tools: { returnCyclicValue: () => cycle } });
  assert.match(await runFailingCell(crib, "await tools.returnCyclicValue()"), /circular/);
});

test("close terminates running cells, and leaves no process", async (t) => {
  const crib = await openCrib(t);
  const { promise, resolve } = Promise.withResolvers();
  const pending = crib.exec('notify("up"); for (;;);', { onNotify: resolve });
  await promise;
  const processes = [crib.pid, ...listWorkers(crib.pid)];
  await crib.close();
  assert.equal((await pending).status, "terminated");
  await waitUntil(() => !processes.some(isRunning));
  await assert.rejects(crib.exec("1"), /closed/);
});

test("a program that omits close still gets its reply, and exits", () => {
  const code = `const crib = await (await import("./js/index.ts")).open({ agentDir: "/nonexistent" });
    console.log((await crib.exec("await new Promise((r) => setTimeout(r, 50))")).status)`;
  const { stdout, status } = spawnSync(process.execPath, ["--input-type=module", "-e", code], {
    cwd: root,
    timeout: 30_000,
  });
  assert.deepEqual([`${stdout}`, status], ["completed\n", 0]);
});

test("open reports a remedy when the host cannot start", async () => {
  await assert.rejects(open({ cwd: "/nonexistent" }), /Could not start toolcrib.*cwd/);
});
