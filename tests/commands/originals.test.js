// The forms of definitions and calls that pi-dynamic-tools documents work unchanged.
import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import { test } from "node:test";
import { runCell } from "../support/harness.js";
import { evaluateExpression, openWithDefinitions } from "./support.js";

/** Neither executable nor with a #! line. It reports how it was started. */
const PROBE = `import { text } from "node:stream/consumers";
console.log(JSON.stringify([process.argv.slice(2), await text(process.stdin), process.cwd()]), " \\n");`;

const PORT_INFO = `usage = 'await tools.port_info(port_number)'
command = "./port-info/port-info.mjs"
`;
const SPAWN_USAGE =
  'await tools.spawn_agent(JSON.stringify({ agent_type: "explorer" | "reviewer", message: string, cwd?: string }))';
const FIND_PORT_INFO = 'text(ALL_TOOLS.find(({ name }) => name === "port_info"));';

for (const [form, toml, description] of [
  ["deferred", PORT_INFO, ""],
  ["promoted", `defer_loading = false\n${PORT_INFO}`, ""],
  ["described", `${PORT_INFO}description = "Ports."\noutput = "JSON"`, "\nPorts.\nOutput: JSON"],
]) {
  test(`a ${form} definition passes its input to a script beside it as an argument`, async (t) => {
    const crib = await openWithDefinitions(t, {
      "port_info.toml": toml,
      "port-info/port-info.mjs": PROBE,
    });
    for (const input of ["3000", "--help", ""]) {
      assert.equal(
        await runCell(crib, `const result = await tools.port_info("${input}"); text(result);`),
        JSON.stringify([[input], "", realpathSync(crib.cwd)]),
      );
    }
    assert.deepEqual(JSON.parse(await runCell(crib, FIND_PORT_INFO)), {
      name: "port_info",
      description: `Usage: await tools.port_info(port_number)${description}`,
    });
  });
}

test("a definition with a multi-line literal usage passes JSON on stdin", async (t) => {
  const crib = await openWithDefinitions(t, {
    "spawn_agent.toml": `usage = '''${SPAWN_USAGE}'''
description = "Starts an agent."
command = "./spawn-agent/spawn-agent.mjs"
input = "stdin"`,
    "spawn-agent/spawn-agent.mjs": PROBE,
  });
  const input = JSON.stringify({ agent_type: "explorer", message: "Look.", cwd: "../other" });
  const result = await evaluateExpression(crib, `tools.spawn_agent(JSON.stringify(${input}))`);

  assert.deepEqual(JSON.parse(result), [[], input, realpathSync(crib.cwd)]);
  assert.ok((await evaluateExpression(crib, "ALL_TOOLS[0].description")).includes(SPAWN_USAGE));
});
