// Each case under "Troubleshooting" in docs/pi.md.

import assert from "node:assert/strict";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import { createExecStep, createSearchStep, createXsettings, runPi, runPiRpc } from "./support.js";

const searchInCell = (query) =>
  createExecStep(`text((await tools.tool_search({ query: "${query}" })).status)`);

test("a tool is not in the picker: inactive, left out by Pi, or registered late", async () => {
  await runPiRpc({ flags: ["--exclude-tools", "explode"] }, async (pi) => {
    await pi.prompt();
    await pi.request({ type: "prompt", message: "/late" });
    pi.send({ type: "prompt", message: "/toolcrib tools" });
    const { id, options } = await pi.waitForEvent({ method: "select" });
    pi.send({ type: "extension_ui_response", id, cancelled: true });

    assert.ok(options.includes("weather: direct"));
    assert.doesNotMatch(options.join("\n"), /dormant|explode|latecomer/);
  });
});

test("a deferred tool is still direct: outside the scope, or not yet reloaded", async () => {
  const agentFiles = createXsettings({ deferred: ["weather"], placed: ["tool_search"] });

  await runPiRpc({ agentFiles }, async (pi) => {
    const isDirect = async () => {
      await pi.prompt();
      return pi.requests.at(-1).toolNames.includes("weather");
    };

    assert.equal(await isDirect(), true);
    writeFiles(pi.agentDir, createXsettings({ deferred: ["weather"] }));
    assert.equal(await isDirect(), true);
    await pi.request({ type: "prompt", message: "/again" });
    assert.equal(await isDirect(), false);
    assert.ok(pi.requests.at(-1).toolNames.includes("tool_search"));
  });
});

test("a nested search cannot find a direct tool", async () => {
  const { results } = await runPi({
    agentFiles: createXsettings({
      deferred: ["weather", "translate"],
      placed: ["tool_search", "translate"],
    }),
    steps: [searchInCell("weather"), searchInCell("translate")],
  });

  assert.match(results[0].text, /no_match$/);
  assert.match(results[1].text, /loaded$/);
});

test("a direct search cannot load a tool under exec, nor an active one", async () => {
  const { results, requests } = await runPi({
    agentFiles: createXsettings({ deferred: ["weather", "translate"], placed: ["translate"] }),
    steps: [
      createSearchStep("translate"),
      createSearchStep("snapshot"),
      createSearchStep("dormant"),
      createSearchStep("weather"),
    ],
  });

  const statuses = results.map(({ details }) => details.status);
  assert.deepEqual(statuses, ["no_match", "no_match", "no_match", "loaded"]);
  assert.deepEqual(requests[3].toolNames, requests[0].toolNames);
});
