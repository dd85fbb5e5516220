// One budget for the expected reply.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getContentText, getOutputText, openCrib, runCell } from "../support/harness.js";

const prependTokenBudget = (tokens, code) => `// @exec: {"max_output_tokens": ${tokens}}\n${code}`;

test("a long item keeps its head and tail, and recall returns all of it", async (t) => {
  const crib = await openCrib(t);
  const reply = await crib.exec(
    prependTokenBudget(100, `text("start" + "😀".repeat(5000) + "end")`),
  );
  assert.ok(getContentText(reply).length <= 400);
  assert.match(
    getOutputText(reply),
    RegExp(`^start(😀)+\\n\\[.*recall\\("${reply.cellId}"\\).*\\]\\n(😀)+end$`, "u"),
  );
  assert.equal(await runCell(crib, "return (await recall()).output.length"), "10008");
});

test("long items share the budget, and short ones are not truncated", async (t) => {
  const crib = await openCrib(t);
  const { output } = await crib.exec(
    prependTokenBudget(500, `text("a".repeat(9000)); text("short"); text("b".repeat(90000))`),
  );
  assert.equal(output[1].text, "short");
  assert.ok(
    output[0].text.length > 900 && Math.abs(output[0].text.length - output[2].text.length) < 5,
  );
});

test("the first and last of many items are kept, around one truncation marker", async (t) => {
  const crib = await openCrib(t);
  const reply = await crib.exec(
    prependTokenBudget(200, "for (let i = 0; i < 100000; i++) text(i)"),
  );
  assert.match(getOutputText(reply), /^0\n1\n[\d\n]+\[Output truncated[^\n]*\]\n[\d\n]+\n99999$/);
});

test("the error and notifications count too, and the error is never lost", async (t) => {
  const crib = await openCrib(t);
  const code = `notify("n".repeat(1e5)); text("t".repeat(1e5)); throw Error("why " + "e".repeat(1e5))`;
  const reply = await crib.exec(prependTokenBudget(1000, code));
  assert.ok(getContentText(reply).length <= 4000);
  assert.match(getContentText(reply), /nnnn.*tttt.*Error: why/s);
  assert.match(
    reply.content[1].text,
    /n\n\[\d+ characters truncated\]\nn/,
    "recall has none of it",
  );
  assert.match((await crib.exec(prependTokenBudget(0, code))).error, /Error: why/);
});

test("any mix of items fits any budget", async (t) => {
  const crib = await openCrib(t);
  let state = 7;
  const generateRandomInt = (n) => {
    state = (state * 48271) % 2147483647;
    return state % n;
  };
  for (let round = 0; round < 150; round++) {
    const tokens = 30 + generateRandomInt(600);
    const sizes = Array.from({ length: 1 + generateRandomInt(40) }, () =>
      generateRandomInt([3, 80, 3000][generateRandomInt(3)]),
    );
    const expected = sizes.map((size) => "aé😀".repeat(size)).join("\n");
    const reply = await crib.exec(
      prependTokenBudget(tokens, `for (const n of [${sizes}]) text("aé😀".repeat(n))`),
    );
    if (expected.length <= tokens * 4) assert.equal(getOutputText(reply), expected);
    else {
      assert.ok(getContentText(reply).length <= tokens * 4, `${tokens} tokens for ${sizes}`);
      assert.match(getOutputText(reply), /recall/);
      assert.doesNotMatch(getOutputText(reply), /\ufffd/);
    }
  }
});

test("max_output_tokens is clamped to the configured limit, and the reply reports it", async (t) => {
  const crib = await openCrib(t);
  const reply = await crib.exec(prependTokenBudget(9_000_000, `text("y".repeat(2e6))`));
  assert.ok(getContentText(reply).length > 399_000 && getContentText(reply).length <= 400_000);
  assert.match(getContentText(reply), /clamped to 100000 tokens/);
});

test("wait has a budget of its own", async (t) => {
  const crib = await openCrib(t);
  const { cellId } = await crib.exec(
    prependTokenBudget(50_000, `yield_control(); text("y".repeat(1e5))`),
  );
  assert.ok(getContentText(await crib.wait(cellId, { maxTokens: 50 })).length <= 200);
});
