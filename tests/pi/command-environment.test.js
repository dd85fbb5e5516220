import assert from "node:assert/strict";
import { test } from "node:test";
import { createExecStep, defineShellTool, done, runPi } from "./support.js";

test("a command gets Pi's current model in PI_PROVIDER and PI_MODEL", async () => {
  const { results } = await runPi({
    agentFiles: defineShellTool("show_model", 'echo "$PI_PROVIDER/$PI_MODEL"'),
    steps: [createExecStep('text(await tools.show_model("x"))'), done],
  });
  assert.match(results[0].text, /scripted\/model$/);
});
