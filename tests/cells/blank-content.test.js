// A provider rejects a blank text block, and then each later request that repeats it.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as pi from "../pi/support.js";
import { CONNECTION_MODES, connect, createFixture } from "../server/support.js";
import { openCrib } from "../support/harness.js";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const CODE = `text("a"); console.log(); text(" "); image("data:image/png;base64,${PNG}"); text(""); text("b")`;
const FOLDED = ["Script completed", "[Image saved]", "a\n\n ", "image", "b"];
const describeItems = (items) =>
  items.map((item) => item.text?.replace(/ to .*\]/, "]") ?? item.type);

test("MCP's content has no blank item", async (t) => {
  const { exec } = await connect(createFixture(t), CONNECTION_MODES[0]);
  assert.deepEqual(describeItems((await exec(CODE)).content), FOLDED);
});

test("Pi's content has no blank item", async () => {
  const { events } = await pi.runPi({ steps: [pi.createExecStep(CODE)] });
  const { content, details } = events.find(({ type }) => type === "tool_execution_end").result;
  assert.deepEqual([describeItems(content), details.outputEnd], [FOLDED, FOLDED.length]);
});

test("the JS client gets each item as it was printed", async (t) => {
  const { output } = await (await openCrib(t)).exec(CODE);
  assert.deepEqual(describeItems(output), ["a", "", " ", "image", "", "b"]);
});
