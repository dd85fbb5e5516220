// A stand-in for a language model: an OpenAI-compatible server on loopback that follows a script.
//
// Each request consumes one step:
//   { tool, args }   a JSON tool call
//   { tool, raw }    a raw-text call, which needs `supportsOpenAIGrammarTools` in `compat`
//   [call, ...]      several calls in one message
//   { say }          plain text, which ends the current prompt
//   (results, requests) => a step, or a promise of one
// Once the steps run out, the model says "done".

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** The text of a message's content, whether that is a string or a list of parts. */
export function getContentText(content) {
  if (typeof content === "string") return content;
  return (content ?? []).map((part) => part.text ?? "").join("");
}

function describeRequest(body) {
  const system = body.messages.filter(({ role }) => role === "system" || role === "developer");
  const tools = body.tools ?? [];
  return {
    system: getContentText(system[0]?.content),
    systemUpdates: system.slice(1),
    tools,
    toolNames: tools.map((tool) => (tool.function ?? tool.custom).name),
    body,
  };
}

function encodeCall({ tool, args = {}, raw }, id, index) {
  if (raw !== undefined) return { index, id, type: "custom", custom: { name: tool, input: raw } };
  return { index, id, type: "function", function: { name: tool, arguments: JSON.stringify(args) } };
}

function sendCompletion(response, delta) {
  const sendChunk = (choice) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  sendChunk({ delta: { role: "assistant", ...delta } });
  sendChunk({ delta: {}, finish_reason: delta.tool_calls ? "tool_calls" : "stop" });
  response.end("data: [DONE]\n\n");
}

/**
 * Starts the model, and resolves to:
 *   requests  [{ system, systemUpdates, tools, toolNames, body }], one for each request
 *   results   [{ id, tool, args | raw, text }], one for each call; `text` is what the model saw
 *   error     what a step threw, if one did
 *   config    the content of a models.json that offers it to Pi as `scripted/model`
 *   close()
 */
export async function startModel(steps, compat = {}) {
  const model = { requests: [], results: [] };
  const pending = new Map();
  const prefix = `call_${Date.now().toString(36)}`; // ids must stay unique in a resumed session
  let calls = 0;

  async function runNextStep(body) {
    model.requests.push(describeRequest(body));
    for (const [id, content] of new Map(body.messages.map((m) => [m.tool_call_id, m.content]))) {
      if (pending.has(id))
        model.results.push({ id, ...pending.get(id), text: getContentText(content) });
      pending.delete(id);
    }

    let step = steps[model.requests.length - 1] ?? { say: "done" };
    if (typeof step === "function") step = await step(model.results, model.requests);
    if (step.say !== undefined) return { content: step.say };
    return {
      tool_calls: [step].flat().map((call, index) => {
        const id = call.id ?? `${prefix}_${++calls}`;
        pending.set(id, call);
        return encodeCall(call, id, index);
      }),
    };
  }

  const server = createServer(async (request, response) => {
    try {
      sendCompletion(response, await runNextStep(await json(request)));
    } catch (error) {
      model.error ??= error;
      sendCompletion(response, { content: "The script failed." });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const scripted = {
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    api: "openai-completions",
    apiKey: "unused",
    models: [{ id: "model", input: ["text", "image"], contextWindow: 100_000_000, compat }],
  };
  model.config = { providers: { scripted } };
  model.close = () => server.close().closeAllConnections();
  return model;
}
