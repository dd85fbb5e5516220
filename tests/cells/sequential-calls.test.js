// Long runs of quick calls, in which the host and its worker poll.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { binary, createWorkspace, openCrib, runCell } from "../support/harness.js";

test("short and long calls and output keep their order and their bytes", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const code = `let wrong = 0;
    for (let i = 0; i < 3000; i++) {
      const input = \`\${i}é\`.padEnd(i % 7 ? 0 : 4040 + (i % 60), "x");
      if (i % 100 === 0) text(i);
      const [a, b] = await Promise.all([tools.echo(input), i % 5 ? i : tools.echo(i)]);
      if (a !== input || b !== i) wrong++;
    }
    text(wrong)`;
  const expectedIndexes = Array.from({ length: 30 }, (_, i) => i * 100);
  assert.equal(await runCell(crib, code), [...expectedIndexes, 0].join("\n"));
});

test("a cell in an infinite loop of synchronous requests can be terminated, and others run", async (t) => {
  const crib = await openCrib(t);
  const { cellId } = await crib.exec("yield_control(); for (let i = 0; ; i++) 'a' + i in tools");
  assert.equal((await crib.wait(cellId, { yieldTimeMs: 200 })).status, "running");
  assert.equal(await runCell(crib, "text(1)"), "1");
  assert.equal((await crib.wait(cellId, { terminate: true })).status, "terminated");
});

test("cells run under `ulimit -f 0`", (t) => {
  const { agentDir } = createWorkspace(t);
  const code = "for (let i = 0; i < 500; i++) 'a' + i in tools; text('done')";
  const args = ["-c", 'ulimit -f 0; exec "$@"', "sh", binary, "exec", "--agent-dir", agentDir];
  const { stdout, stderr } = spawnSync("sh", [...args, "-e", code], { encoding: "utf8" });
  assert.deepEqual([stdout, stderr], ["done\n", ""]);
});
