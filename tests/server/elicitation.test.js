// `ask` and upstream servers' forms, as elicitation.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { waitUntil } from "../support/harness.js";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  createInitializeRequest,
  createLegacyRequest,
  createModernCall,
  createUpstreamEntry,
  getCellId,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  sendHttpRequest,
  serveHttp,
  serveLines,
  TOKEN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const ACCEPT = { action: "accept", content: {} };

/** Waits until the cell has ended. */
async function waitForCompletion(wait, result) {
  while (getResultText(result).startsWith("Script running")) result = await wait(getCellId(result));
  return getResultText(result);
}

for (const mode of CONNECTION_MODES) {
  describe(mode.name, () => {
    test("only an accepted prompt runs the tool, and the script runs once", async (t) => {
      const fixture = createFixture(t);
      const messages = [];
      const onElicit = ({ message }) => {
        messages.push(message);
        if (message.includes("broken")) return { action: "cancel" };
        return message.includes("alpha") ? ACCEPT : { action: "decline" };
      };
      const { exec } = await connect(fixture, { ...mode, onElicit });
      const result = await exec(`${LONG_YIELD_PRAGMA}text("before");
        const all = await Promise.allSettled(["alpha", "beta", "broken"].map((x) => tools.wipe(x)));
        text(all.map(({ status }) => status).join())`);
      assert.match(getResultText(result), /^Script completed\nbefore\nfulfilled,rejected,rejected/);
      assert.equal(messages.length, 3);
      assert.match(messages[0], /wipe.*alpha/s);
      assert.equal(fixture.read("wiped"), "alpha\n");
    });

    test("without elicitation support a call is denied, whether or not a request observes the cell", async (t) => {
      const fixture = createFixture(t);
      const { exec, wait } = await connect(fixture, mode);
      assert.match(
        getResultText(await exec(`${LONG_YIELD_PRAGMA}await tools.wipe("x")`)),
        /^Script failed/,
      );
      const cell = getCellId(
        await exec(
          `${ZERO_YIELD_PRAGMA}await tools.hold("a"); await tools.wipe("x").catch(() => tools.hold("b"))`,
        ),
      );
      writeFileSync(fixture.resolvePath("a.go"), "");
      await waitUntil(() => fixture.read("b"));
      assert.match(getResultText(await wait(cell, { terminate: true })), /^Script terminated/);
      assert.equal(fixture.read("wiped"), undefined);
    });

    test("a prompt raised between two waits is delivered", async (t) => {
      const fixture = createFixture(t);
      const { exec, wait } = await connect(fixture, { ...mode, onElicit: () => ACCEPT });
      const cell = getCellId(
        await exec(
          `${ZERO_YIELD_PRAGMA}await tools.hold("a"); const later = tools.wipe("x"); tools.hold("b"); return later`,
        ),
      );
      writeFileSync(fixture.resolvePath("a.go"), "");
      await waitUntil(() => fixture.read("b") ?? fixture.read("wiped"));
      assert.match(getResultText(await wait(cell)), /^Script completed\nwiped x/);
    });

    test("a response that arrives after the client's timeout is still applied", async (t) => {
      const fixture = createFixture(t);
      const args = ["--client-timeout", "1"];
      let promptCount = 0;
      const onElicit = () => sleep(1200, ACCEPT).finally(() => promptCount++);
      const { exec, wait } = await connect(fixture, { ...mode, args, onElicit });
      const first = await exec(`${LONG_YIELD_PRAGMA}return tools.wipe("x")`);
      if (mode.era === LEGACY) assert.match(getResultText(first), /^Script running/);
      assert.match(await waitForCompletion(wait, first), /^Script completed\nwiped x/);
      assert.deepEqual([promptCount, fixture.read("wiped")], [1, "x\n"]);
    });

    test("sequential prompts may exceed the client's round limit", async (t) => {
      const fixture = createFixture(t);
      const { exec, wait } = await connect(fixture, { ...mode, onElicit: () => ACCEPT });
      await waitForCompletion(
        wait,
        await exec(`${LONG_YIELD_PRAGMA}for (let i = 0; i < 12; i++) await tools.wipe(i % 10)`),
      );
      assert.equal(fixture.read("wiped").replaceAll("\n", ""), "012345678901");
    });

    test("an upstream's form is filled in, from a cell and directly", async (t) => {
      const fixture = createFixture(t, { servers: { up: createUpstreamEntry() } });
      const onElicit = ({ requestedSchema }) => {
        assert.deepEqual(Object.keys(requestedSchema.properties), ["username", "email"]);
        return { action: "accept", content: { username: "ada", email: "a@b" } };
      };
      const { exec, call } = await connect(fixture, {
        ...mode,
        onElicit,
        args: ["--direct", "test_elicitation"],
      });
      const code = `${LONG_YIELD_PRAGMA}const elicit = tools.mcp__up__test_elicitation;
        for (const { content } of await Promise.all([elicit({}), elicit({})])) text(content[0].text)`;
      assert.equal(getResultText(await exec(code)).match(/"username":"ada"/g).length, 2);
      assert.match(getResultText(await call("test_elicitation", {})), /"username":"ada"/);
    });
  });
}

describe("requestState", () => {
  const createRetryParams = ({ requestState, inputRequests }, response = ACCEPT) => ({
    requestState,
    inputResponses: Object.fromEntries(Object.keys(inputRequests).map((key) => [key, response])),
  });

  test("is valid once, for one client and one tool", async (t) => {
    const fixture = createFixture(t);
    writeFileSync(fixture.resolvePath("tokens"), `${TOKEN}\nother\n`);
    const { url } = await serveHttp(fixture, ["--token-file", "tokens"], {});
    const input = { code: `${LONG_YIELD_PRAGMA}return tools.wipe("x")` };
    const sendCall = (extraParams, options, name = "exec") =>
      sendHttpRequest(url, createModernCall(name, input, extraParams), options);
    const { result: first } = await sendCall({});
    assert.equal(first.resultType, "input_required");

    const validParams = createRetryParams(first);
    for (const rejected of [
      await sendCall({ ...validParams, requestState: `${validParams.requestState}x` }),
      await sendCall({ ...validParams, requestState: 7 }),
      await sendCall({ ...validParams, inputResponses: [] }),
      await sendCall(validParams, { token: "other" }),
      await sendCall(validParams, {}, "wait"),
    ]) {
      assert.equal(rejected.error.code, -32602);
    }

    const { result: repeated } = await sendCall(createRetryParams(first, { action: "perhaps" }));
    assert.deepEqual(repeated.inputRequests, first.inputRequests);
    assert.equal((await sendCall(validParams)).error.code, -32602);
    assert.equal(fixture.read("wiped"), undefined);

    assert.match(getResultText((await sendCall(createRetryParams(repeated))).result), /wiped x/);
    assert.equal((await sendCall(createRetryParams(repeated))).error.code, -32602);
    assert.equal(fixture.read("wiped"), "x\n");
  });

  test("an early input response does not approve a call", async (t) => {
    const fixture = createFixture(t, {
      servers: { up: createUpstreamEntry() },
      files: { "toolcrib.toml": '[policy]\nask = ["mcp__*"]' },
    });
    const { sendRequest } = serveLines(fixture, ["--direct", "*"]);
    const inputResponses = { 1: ACCEPT, 2: ACCEPT };
    for (const [name, input] of [
      ["exec", { code: `${LONG_YIELD_PRAGMA}await tools.wipe("x")` }],
      ["test_simple_text", {}],
    ]) {
      const { result } = await sendRequest(createModernCall(name, input, { inputResponses }));
      assert.equal(result.resultType, "input_required");
    }
  });

  test("the pragma's budget still applies after a prompt", async (t) => {
    const { exec } = await connect(createFixture(t), {
      era: MODERN,
      transport: "stdio",
      onElicit: () => ACCEPT,
    });
    const pragma = '// @exec: {"max_output_tokens": 50000, "yield_time_ms": 600000}\n';
    assert.match(
      getResultText(await exec(`${pragma}await tools.wipe("x"); text("y".repeat(100000))`)),
      /y{100000}/,
    );
  });

  test("a wait continues a suspended call that was never retried", async (t) => {
    const fixture = createFixture(t);
    const { sendRequest } = serveLines(fixture);
    const { result: suspended } = await sendRequest(
      createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}await tools.wipe("x")` }),
    );
    const { result: listed } = await sendRequest(createModernCall("wait", { cell_id: "zz9" }));
    const [, cell_id] = getResultText(listed).match(/Live cells: (\w+)/);
    const { result: repeated } = await sendRequest(createModernCall("wait", { cell_id }));
    assert.deepEqual(repeated.inputRequests, suspended.inputRequests);
    const { result: ended } = await sendRequest(
      createModernCall("wait", { cell_id, terminate: true }),
    );
    assert.match(getResultText(ended), /^Script terminated/);
    assert.equal(
      (await sendRequest(createModernCall("wait", { cell_id }, createRetryParams(repeated)))).error
        .code,
      -32602,
    );
    assert.equal(fixture.read("wiped"), undefined);
  });
});

test("a legacy client is notified of a cancelled prompt, and an error response does not approve", async (t) => {
  const fixture = createFixture(t);
  const { sendRequest, send, readNextMessage } = serveLines(fixture);
  await sendRequest(createInitializeRequest(LEGACY, { elicitation: {} }));
  const createWipeCall = () =>
    createLegacyRequest("tools/call", {
      name: "exec",
      arguments: { code: `${LONG_YIELD_PRAGMA}await tools.wipe("x")` },
    });

  const call = createWipeCall();
  const elicitation = await sendRequest(call);
  assert.equal(elicitation.method, "elicitation/create");
  const cancellation = await sendRequest({
    jsonrpc: "2.0",
    method: "notifications/cancelled",
    params: { requestId: call.id },
  });
  assert.deepEqual(
    [cancellation.method, cancellation.params.requestId],
    ["notifications/cancelled", elicitation.id],
  );
  send({ jsonrpc: "2.0", id: elicitation.id, result: ACCEPT });

  const { id } = await sendRequest(createWipeCall());
  send({ jsonrpc: "2.0", id, error: { code: -1, message: "no dialog" } });
  assert.equal((await readNextMessage()).result.isError, true);
  assert.equal(fixture.read("wiped"), undefined);
});
