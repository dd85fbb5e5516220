// A cell's `models`. codemode.test.js compares their results with those in Pi's codemode.

import assert from "node:assert/strict";
import { test } from "node:test";
import { waitUntil } from "../support/harness.js";
import { startModelProvider } from "./model-provider.js";
import { createExecStep, execInBackground, runPi, runPiRpc } from "./support.js";

const CLASSIFY = `const judge = { provider: "local", id: "judge" };
  const questions = { ok: { type: "bool", instructions: "?", criteria: { true: "y", false: "n" } } };
  const classify = (state) => models.classify(judge, { state, questions });`;

test("usage counts toward the session's cost, also after a cell has yielded", async (t) => {
  const provider = await startModelProvider(t);
  const steps = [
    createExecStep(`${CLASSIFY} await Promise.all(Array(10).fill({ delayMs: 100 }).map(classify))`),
    execInBackground(`${CLASSIFY} await classify({ delayMs: 300 })`),
  ];

  await runPiRpc({ providers: provider.providers, steps }, async (pi) => {
    await pi.prompt();
    await waitUntil(() => pi.events.some(({ entry }) => entry?.type === "usage"));

    const { message } = pi.events.find(({ message }) => message?.role === "toolResult");
    assert.equal(message.usage.totalTokens, 110);
    assert.equal((await pi.request({ type: "get_session_stats" })).cost, 110);
    assert.equal(provider.maxConcurrency, 4);
  });
});

test("invalid arguments and a denied method send no request, and name the cause", async (t) => {
  const provider = await startModelProvider(t);
  const painter = '{ provider: "local", id: "painter" }';
  const input = '{ input: [{ type: "text", text: "fox" }] }';
  const expectedErrors = {
    'models.getModelsOfType("audio")': /type must be.*"classifier"/,
    'models.getModelOfType("image", "local/painter")': /required.* id/,
    "models.classify(undefined, { state: {}, questions })": /required.* model/,
    "models.classify(judge, { state: {}, questions: { q: {} } })":
      /context\.questions\.q .*criteria is/,
    [`models.classify(${painter}, { state: {}, questions })`]:
      /no classifier model "local\/painter"/,
    [`models.generateImages(${painter}, { prompt: "fox" })`]: /context .*required.* input/,
    [`models.generateImages(${painter}, ${input}, { headers: {} })`]: /options .*aspectRatio/,
    'models.getAvailableOfType("image")': /denied by the user's policy/,
  };
  const { results } = await runPi({
    providers: provider.providers,
    agentFiles: { "toolcrib.toml": '[policy]\ndeny = ["models.getAvailable*"]' },
    steps: Object.keys(expectedErrors).map((call) => createExecStep(`${CLASSIFY}\nawait ${call}`)),
  });

  for (const [index, expected] of Object.values(expectedErrors).entries()) {
    assert.match(results[index].text, expected);
  }
  assert.deepEqual(provider.requests, []);
});
