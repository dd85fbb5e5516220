// The inferred result types of tools take bounded memory.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openCrib, runCell } from "../support/harness.js";

// Without a usable cache directory, an evicted type cannot be loaded again.
process.env.XDG_CACHE_HOME = "/dev/null";

const PRAGMA = '// @exec: {"yield_time_ms": 600000}\n';

test("only the 256 most recently called tools keep an inferred type", async (t) => {
  const names = Array.from({ length: 257 }, (_, index) => `tool_${index}`);
  const tools = Object.fromEntries(names.map((name) => [name, () => ({ observedKey: 1 })]));
  const crib = await openCrib(t, { tools });
  const order = [...names.slice(0, -1), names[0], names.at(-1)];
  await runCell(crib, `${PRAGMA}for (const name of ${JSON.stringify(order)}) await tools[name]()`);

  const getDeclaration = (name) => runCell(crib, `${PRAGMA}text(await describeTool("${name}"))`);
  assert.match(await getDeclaration("tool_0"), /observedKey/);
  assert.doesNotMatch(await getDeclaration("tool_1"), /observedKey/);
  assert.match(await getDeclaration("tool_256"), /observedKey/);
});
