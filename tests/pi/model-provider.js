// A loopback provider with a classifier and an image model, on the APIs that Pi has built in.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const ANSWERS = {
  noul: { noul: 0.75 },
  score: { score: 1, confidence: 0.5 },
  choice: { choice: "a", probabilities: { a: 1 }, confidence: 1 },
};

function createResponse({ prompt, questions }) {
  if (prompt) {
    const usage = { prompt_tokens: 5, completion_tokens: 7 };
    return { data: [{ b64_json: PNG, media_type: "image/png" }], usage };
  }
  const answers = Object.entries(questions).map(([id, { type }]) => [
    id,
    { type, ...ANSWERS[type] },
  ]);
  return { answers: Object.fromEntries(answers), usage: { input_tokens: 10, output_tokens: 1 } };
}

/**
 * Starts the provider `local`, until the test `t` ends. Returns its entry for models.json as
 * `providers`, the `requests` that it has received, and the `maxConcurrency` among them.
 */
export async function startModelProvider(t) {
  const provider = { requests: [], maxConcurrency: 0 };
  let concurrency = 0;

  const server = createServer(async (request, response) => {
    const body = await json(request);
    provider.requests.push(body);
    provider.maxConcurrency = Math.max(provider.maxConcurrency, ++concurrency);
    await setTimeout(body.state?.delayMs ?? 0);
    concurrency--;
    response.writeHead(body.state?.status ?? 200, { "content-type": "application/json" });
    response.end(JSON.stringify(createResponse(body)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());

  const common = {
    input: ["text", "image"],
    cost: { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 0 },
    headers: { "x-key": "header-secret" },
  };
  const models = [
    { type: "classifier", id: "judge", api: "typesafe-system-one", contextWindow: 1000, ...common },
    { type: "image", id: "painter", api: "openrouter-images", ...common },
  ];
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  provider.providers = { local: { baseUrl, apiKey: "unused", models } };
  return provider;
}
