// Tools that run as tasks, on the official SDK of each era.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, createFixture, getResultText } from "../server/support.js";
import { waitUntil } from "../support/harness.js";
import {
  CONNECTION_MODES,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  openGateway,
  startServer,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const startTaskServer = (t, options) =>
  startServer(t, { script: "sdk-server.js", hasTasks: true, ...options });

/** Returns the id of a cell whose task the gateway is following. */
async function startEndlessTask(crib, up) {
  const pollCount = up.getEvents("polled").length;
  const { cellId } = await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__up__hang({})`);
  await waitUntil(() => up.getEvents("hanging").length > up.getEvents("cancelled").length);
  await waitUntil(() => up.getEvents("polled").length > pollCount + 1);
  return cellId;
}

for (const { era, transport } of CONNECTION_MODES) {
  test(`a task gives its result, and ends with its cell or toolcrib: ${era} ${transport}`, async (t) => {
    const up = await startTaskServer(t, { era, transport });
    const crib = await openGateway(t, { up });
    assert.deepEqual(await crib.evaluate('tools.mcp__up__echo({ region: "é" })'), {
      content: [{ type: "text", text: "echoed" }],
      structuredContent: { region: "é" },
    });
    assert.equal(await crib.getErrorMessage("tools.mcp__up__return_error({})"), "no");

    await crib.wait(await startEndlessTask(crib, up), { terminate: true });
    await waitUntil(() => up.getEvents("cancelled").length === 1);
    if (transport === "stdio") return;

    await startEndlessTask(crib, up);
    await crib.close();
    await waitUntil(() => up.getEvents("cancelled").length === 2);
  });
}

test("a failed task gives its error, and is not repeated", async (t) => {
  const up = await startTaskServer(t, { era: MODERN, transport: "http" });
  const crib = await openGateway(t, { up });
  const [message, data] = await crib.evaluate(
    "tools.mcp__up__throw_error({}).catch((error) => [error.message, error.data])",
  );
  assert.match(message, /started a task, and then responded with error -32020: no disk/);
  assert.deepEqual(data, { free: 0 });
  assert.equal(up.getEvents("task").length, 1);
});

for (const shared of [false, true]) {
  test(`a task's forms reach the user, with shared=${shared}`, async (t) => {
    const { entry } = await startTaskServer(t, { era: MODERN, entry: { shared } });
    const names = ["Ada", "Grace"];
    const { exec } = await connect(createFixture(t, { servers: { up: entry } }), {
      era: LEGACY,
      transport: "stdio",
      capabilities: { elicitation: { form: {} } },
      prepare: (client) =>
        client.setRequestHandler(ElicitRequestSchema, () => ({
          action: "accept",
          content: { name: names.shift() },
        })),
    });
    const result = await exec(`${LONG_YIELD_PRAGMA}text(await tools.mcp__up__request_input({}))`);
    assert.match(getResultText(result), /^Ada Grace$/m);
  });
}
