// The three tools through the official clients, in each era over each transport.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { defineShellTool, isRunning, waitUntil } from "../support/harness.js";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  getCellId,
  getContextHandle,
  getResultText,
  LONG_YIELD_PRAGMA,
  MODERN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

for (const mode of CONNECTION_MODES) {
  describe(mode.name, () => {
    test("a search result is callable, and the tool list does not change", async (t) => {
      const definePromotedTool = (extraToml) =>
        defineShellTool('echo "$1"', `defer_loading = false\n${extraToml}`);
      const fixture = createFixture(t, {
        files: { "dynamic-tools/greet.toml": definePromotedTool("") },
      });
      const { client, call, exec } = await connect(fixture, mode);
      const before = await client.listTools();
      assert.deepEqual(
        before.tools.map(({ name }) => name),
        ["exec", "wait", "tool_search"],
      );
      assert.match(before.tools[0].description, /\n- greet: await tools\.it\(input\)$/);
      assert.equal("context" in before.tools[0].inputSchema.properties, mode.era === MODERN);
      assert.doesNotMatch(JSON.stringify(before), /upper/);

      fixture.configure({
        "dynamic-tools/backwards.toml": definePromotedTool('description = "Reverses a string."'),
      });
      assert.match(
        getResultText(await call("tool_search", { query: "reverse a string", limit: 1 })),
        /backwards.*tools\.it\(input\)/s,
      );
      assert.match(
        getResultText(await exec('return tools.backwards("cba")')),
        /^Script completed\ncba/,
      );
      assert.match(
        getResultText(await call("tool_search", { query: "qqqq" })),
        /^No tools match "qqqq"/,
      );
      assert.equal((await call("tool_search", {})).isError, true);
      await assert.rejects(call("upper", {}), { code: -32602, message: /called from exec/ });
      assert.deepEqual(await client.listTools(), before);
    });

    test("a quoted number is parsed as a number, and an unknown key is rejected", async (t) => {
      const { call } = await connect(createFixture(t), mode);
      const countMatches = async (limit) =>
        getResultText(await call("tool_search", { query: "upper wipe hold", limit })).match(
          /tools\.it\(/g,
        ).length;
      assert.ok((await countMatches(null)) > 1);
      assert.equal(await countMatches("1"), 1);
      for (const [tool, input, expected] of [
        ["tool_search", { query: "upper", limit: "few" }, /limit must be a number/],
        ["tool_search", { query: "upper", max: 1 }, /no parameter "max".*query, limit/],
        ["exec", { code: "text(1)", yield_time_ms: 1 }, /no parameter "yield_time_ms".*@exec:/],
        ["wait", { cell_id: "a", timeout: 1 }, /no parameter "timeout".*yield_time_ms/],
      ]) {
        const result = await call(tool, input);
        assert.equal(result.isError, true);
        assert.match(getResultText(result), expected);
      }
    });

    test("replies contain text and images", async (t) => {
      const { exec } = await connect(createFixture(t), mode);
      const raw = '`${a}` \\ "é😀"\0\r\n.';
      const result = await exec(`text(inputs.raw); image("data:image/png;base64,${PIXEL}")`, {
        inputs: { raw },
      });
      assert.match(result.content[1].text, /^\[Image saved to /);
      assert.deepEqual(result.content.slice(2, 4), [
        { type: "text", text: raw },
        { type: "image", mimeType: "image/png", data: PIXEL },
      ]);
      assert.equal(result.structuredContent, undefined);
      assert.ok(!result.isError);

      const failed = await exec('text("early"); throw new Error("stop")');
      assert.equal(failed.isError, true);
      assert.match(getResultText(failed), /^Script failed\nearly\n.*stop/s);
      assert.equal((await exec(undefined)).isError, true);

      const quoted = await exec("return inputs.raw", { inputs: JSON.stringify({ raw }) });
      assert.equal(quoted.content[1].text, raw);

      const big = await exec("return inputs.big.length", {
        inputs: { big: "x\n".repeat(2_500_000) },
      });
      assert.match(getResultText(big), /^5000000$/m);
    });

    test("notify arrives as progress while the cell runs", async (t) => {
      const fixture = createFixture(t);
      const { exec } = await connect(fixture, mode);
      const notifications = [];
      const onprogress = (notification) => notifications.push(notification);
      const running = exec(
        `${LONG_YIELD_PRAGMA}notify("one"); notify("two"); await tools.hold("a")`,
        {},
        { onprogress },
      );
      await waitUntil(() => notifications.length === 2);
      writeFileSync(fixture.resolvePath("a.go"), "");
      assert.match(getResultText(await running), /^Script completed/);
      assert.deepEqual(notifications, [
        { progress: 1, message: "one" },
        { progress: 2, message: "two" },
      ]);
    });

    test("store and recall persist between exec calls", async (t) => {
      const { exec } = await connect(createFixture(t), mode);
      const first = await exec('store("k", 7); text("said")');
      const contextArgument = mode.era === MODERN ? { context: getContextHandle(first) } : {};
      assert.match(
        getResultText(await exec('text([load("k"), (await recall()).output])', contextArgument)),
        /\[7,"said/,
      );
    });

    test("a cell yields before the client's timeout, and wait returns its result", async (t) => {
      const fixture = createFixture(t);
      const { exec, wait } = await connect(fixture, { ...mode, args: ["--client-timeout", "1"] });
      const cell = getCellId(await exec(`${LONG_YIELD_PRAGMA}return tools.hold("a")`));
      assert.match(getResultText(await wait("zz9")), new RegExp(`Live cells: ${cell}`));
      writeFileSync(fixture.resolvePath("a.go"), "");
      const finalText = await waitUntil(async () => {
        const text = getResultText(await wait(cell));
        return !text.startsWith("Script running") && text;
      });
      assert.match(finalText, /^Script completed\nreleased/);
      assert.match(getResultText(await wait(cell)), /^Script completed/);
    });

    test("cancelling an exec stops its command, and cancelling a wait does not", async (t) => {
      const fixture = createFixture(t);
      const { exec, wait } = await connect(fixture, mode);
      const first = new AbortController();
      const running = exec(
        `${LONG_YIELD_PRAGMA}await tools.hold("a")`,
        {},
        { signal: first.signal },
      );
      const pid = Number(await waitUntil(() => fixture.read("a")));
      first.abort();
      await assert.rejects(running);
      await waitUntil(() => !isRunning(pid));

      const cell = getCellId(
        await exec(`${ZERO_YIELD_PRAGMA}const held = tools.hold("c");
          const sleep = () => new Promise((resolve) => setTimeout(resolve, 20));
          while (!(await Promise.race([held, sleep()]))) notify("on");
          return held`),
      );
      const second = new AbortController();
      const waiting = wait(cell, {}, { signal: second.signal, onprogress: () => second.abort() });
      await assert.rejects(waiting);
      await waitUntil(async () => !(await wait(cell, { yield_time_ms: 0 })).isError);
      writeFileSync(fixture.resolvePath("c.go"), "");
      assert.match(getResultText(await wait(cell)), /^Script completed.*released/s);
    });
  });
}
