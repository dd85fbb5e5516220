// An installation that lacks the stemmer's module.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createSearchStep, done, runPi } from "../pi/support.js";
import { createModernCall, getResultText } from "../server/support.js";
import { build, createWorkspace, runCell, runFailingCell } from "../support/harness.js";
import { openHost } from "./support.js";

const MISSING = /Could not load toolcrib-stemmer\.so.*Install toolcrib again/;

test("without the stemmer every search reports the missing module, and cells still run", async (t) => {
  const { dir, agentDir } = createWorkspace(t);
  for (const name of ["toolcrib", "toolcrib-cell", "toolcrib-reaper"]) {
    copyFileSync(join(build, name), join(dir, name));
  }
  const env = { TOOLCRIB_BINARY: join(dir, "toolcrib") };
  const runBinary = (args, input) =>
    spawnSync(env.TOOLCRIB_BINARY, [...args, "--agent-dir", agentDir], { input, encoding: "utf8" });

  const { status, stderr } = runBinary(["search", "files"]);
  assert.equal(status, 1);
  assert.match(stderr, MISSING);
  assert.match(runBinary(["doctor"]).stdout, MISSING);

  const request = `${JSON.stringify(createModernCall("tool_search", { query: "files" }))}\n`;
  const { result } = JSON.parse(runBinary(["mcp"], request).stdout);
  assert.ok(result.isError);
  assert.match(getResultText(result), MISSING);

  const crib = await openHost(t, env);
  await assert.rejects(crib.search("files"), MISSING);
  assert.match(await runFailingCell(crib, 'await searchTools("files")'), MISSING);
  assert.equal(await runCell(crib, "text(6 * 7)"), "42");

  const { results } = await runPi({ env, steps: [createSearchStep("files"), done] });
  assert.match(results[0].text, MISSING);
});
