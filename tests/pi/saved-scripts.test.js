// In Pi, a saved script reaches what its calling cell reaches, through the same gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { defineScripts, prefixPaths } from "../commands/support.js";
import { createExecStep, done, runPi } from "./support.js";

test("a saved script calls direct and loaded Pi tools, unless the policy denies them", async () => {
  const scripts = defineScripts({
    proxy: "return tools[input]({ id: 'inner' })",
    shell: "return (await tools.bash({ command: input })).exit_code",
  });
  const { results } = await runPi({
    fixtures: ["generated-tools"],
    env: { MANY_TOOLS: "3", MANY_EXPOSURE: "deferred" },
    agentFiles: {
      ...prefixPaths("dynamic-tools", scripts),
      "toolcrib.toml": '[policy]\ndeny = ["record_1"]',
    },
    steps: [
      createExecStep('await searchTools("record_0"); text(await tools.proxy("record_0"))'),
      createExecStep('await tools.proxy("record_1")'),
      createExecStep('text(await tools.shell("exit 7"))'),
      done,
    ],
  });
  assert.match(results[0].text, /^Script completed\s+inner$/);
  assert.match(results[1].text, /proxy failed.*record_1 is denied by the user's policy/s);
  assert.match(results[2].text, /^Script completed\s+7$/);
});
