import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { describe, test } from "node:test";
import { ExampleFixture } from "./support/example-fixture.js";
import { startHerdr } from "./support/herdr.js";

const PROMPTS = [
  { title: "Colour", choices: ["Red", "Review green", "Blue"] },
  { title: "Extras", multiple: true, body: "Any", choices: ["A", "B", "C"] },
];

async function createHerdrFixture(t) {
  const fixture = new ExampleFixture(t);
  const herdr = await startHerdr(t, fixture);
  const runAction = async (action, fields) =>
    JSON.parse(await fixture.callTool("herdr_agent", { action, target: "p", ...fields }));
  const getActionError = async (action, fields) =>
    (await fixture.callAllSettled("herdr_agent", [{ action, target: "p", ...fields }]))[0].stderr;
  return { fixture, herdr, panel: herdr.openPane("p"), runAction, getActionError };
}

// These tests mostly sleep between polls, so they run concurrently.
describe("herdr_agent", { concurrency: 4 }, () => {
  test("retries the submit key once, but never in a dialog", async (t) => {
    const { herdr, panel, runAction, getActionError } = await createHerdrFixture(t);
    const blockedPanel = herdr.openPane("q");
    panel.onInput = () => panel.inputs.length === 3 && panel.addUserMessage("hi");
    blockedPanel.onInput = ({ keys }) => keys && blockedPanel.showAsk("a", PROMPTS);

    const [sent, failure] = await Promise.all([
      runAction("send", { text: "hi", wait: false }),
      getActionError("send", { target: "q", text: "hi" }),
    ]);
    assert.equal(sent.delivery, "delivered");
    assert.deepEqual(panel.inputs, [{ text: "hi" }, { keys: ["enter"] }, { keys: ["enter"] }]);
    assert.match(failure, /q is blocked/);
    assert.deepEqual(blockedPanel.inputs, [{ text: "hi" }, { keys: ["enter"] }]);
  });

  test("an earlier identical message does not confirm delivery", async (t) => {
    const { panel, getActionError } = await createHerdrFixture(t);
    panel.addUserMessage("hi");
    panel.screen = "Steering: hi";
    assert.match(await getActionError("send", { text: "hi" }), /did not confirm the message/);
    assert.equal(panel.inputs.length, 3);
  });

  test("help works without Herdr, and other actions report the missing socket", async (t) => {
    const fixture = new ExampleFixture(t);
    for (const help of await fixture.callAll("herdr_agent", ["help", { action: "help" }])) {
      assert.deepEqual(Object.keys(JSON.parse(help).actions), [
        "find",
        "read",
        "send",
        "wait",
        "answer",
      ]);
    }
    await fixture.assertRejects("herdr_agent", [
      [{ action: "find" }, /HERDR_SOCKET_PATH is not set/],
    ]);
  });

  test("find filters, labels and orders", async (t) => {
    const { herdr, runAction } = await createHerdrFixture(t);
    const findIds = async (fields) =>
      (await runAction("find", { target: undefined, ...fields })).panels.map(({ id }) => id);
    herdr.snapshot = {
      tabs: [{ tab_id: "t", label: "Büro" }],
      workspaces: [{ workspace_id: "w", label: "Space" }],
    };
    herdr.openPane("self");
    herdr.openPane("shell", { agent: null });
    herdr.openPane("b", { agent_status: "working", tab_id: "t", workspace_id: "w" });
    herdr.openPane("c", { agent_status: "blocked", name: "Named", workspace_id: "w" });

    assert.deepEqual((await runAction("find", { target: undefined })).panels, [
      { id: "c", status: "blocked", cwd: "/work", label: "Named" },
      { id: "b", status: "working", cwd: "/work", label: "Büro" },
      { id: "p", status: "idle", cwd: "/work" },
    ]);
    assert.deepEqual(await findIds({ query: "BÜRO" }), ["b"]);
    assert.deepEqual(await findIds({ status: "idle", include_self: true }), ["p", "self"]);
    assert.equal((await runAction("read", { target: "named" })).pane, "c");
    for (let i = 0; i < 40; i++) herdr.openPane(`n${i}`);
    assert.equal((await findIds()).length, 30);
  });

  test("read follows the active branch, or shows the screen", async (t) => {
    const { panel, runAction } = await createHerdrFixture(t);
    assert.deepEqual(await runAction("read"), { pane: "p", status: "idle", text: null });

    panel.addUserMessage("first");
    const fork = panel.addAssistantMessage("kept");
    panel.addAssistantMessage("abandoned");
    panel.addUserMessage("second", fork);
    appendFileSync(panel.path, '{"id":"half","parentId":"e3","message":{"ro');
    assert.equal((await runAction("read")).text, "kept");

    panel.screen = "on screen";
    assert.equal((await runAction("read", { source: "recent", lines: 7 })).text, "on screen");
    assert.deepEqual(panel.lastRead, {
      source: "recent",
      format: "text",
      lines: 7,
      strip_ansi: true,
    });
  });

  test("long text is truncated, by characters and by bytes", async (t) => {
    const { panel, runAction } = await createHerdrFixture(t);
    panel.addAssistantMessage("x".repeat(40_000));
    assert.deepEqual(await runAction("read"), {
      pane: "p",
      status: "idle",
      text: `${"x".repeat(36_000)}\n…`,
      truncated: true,
    });
    panel.addAssistantMessage("界\x01".repeat(17_000));
    assert.equal((await runAction("read")).truncated, true);
  });

  test("send waits for the new reply, not the old", async (t) => {
    const { panel, runAction } = await createHerdrFixture(t);
    panel.addAssistantMessage("old");
    panel.onInput = ({ keys }) => {
      if (!keys) return;
      panel.addUserMessage("two\n    lines");
      setTimeout(() => panel.addAssistantMessage("new"), 900);
    };
    assert.deepEqual(await runAction("send", { text: "two\n\tlines" }), {
      pane: "p",
      status: "idle",
      text: "new",
    });
    assert.deepEqual(panel.inputs, [{ text: "two\n\tlines" }, { keys: ["enter"] }]);
  });

  test("send steers or queues a busy agent, with the user's keys", async (t) => {
    const { fixture, panel, runAction } = await createHerdrFixture(t);
    fixture.writeFiles({
      "../agent/keybindings.json": { "tui.input.submit": ["ctrl+j", "enter"] },
    });
    panel.screen = "⠋ Working";
    panel.onInput = ({ keys }) => {
      if (keys) panel.screen += keys[0] === "ctrl+j" ? "\nSteering: go" : "\nFollow-up: go";
    };
    const sent = { pane: "p", sent: true };

    assert.deepEqual(await runAction("send", { text: "go\non", wait: false }), {
      ...sent,
      mode: "steer",
      delivery: "queued_steer",
    });
    assert.deepEqual(await runAction("send", { text: "go", wait: false, queue: true }), {
      ...sent,
      mode: "follow_up",
      delivery: "queued_follow_up",
    });
    assert.deepEqual(panel.inputs.at(-1), { keys: ["alt+enter"] });
  });

  test("wait distinguishes idle, busy, blocked and failed agents", async (t) => {
    const { panel, runAction, getActionError } = await createHerdrFixture(t);
    panel.screen = "Retrying the request fixed it.";
    assert.deepEqual(await runAction("wait"), { pane: "p", status: "idle", completed: true });
    panel.addAssistantMessage("done");
    assert.equal((await runAction("wait")).text, "done");

    panel.screen = "Retrying (1/3) in 2s...";
    assert.deepEqual(await runAction("wait", { timeout_ms: 1000 }), {
      pane: "p",
      status: "idle",
      timed_out: true,
    });

    panel.screen = "";
    panel.onInput = ({ keys }) =>
      keys &&
      panel.addUserMessage("go") &&
      panel.addMessage({
        role: "assistant",
        content: [],
        stopReason: "error",
        errorMessage: "quota",
      });
    assert.match(await getActionError("send", { text: "go" }), /p stopped with an error: quota/);

    panel.showAsk("a", PROMPTS);
    assert.deepEqual(await runAction("wait"), {
      pane: "p",
      status: "blocked",
      ask: { handoff: false, prompts: PROMPTS.map((prompt) => ({ multiple: false, ...prompt })) },
    });
  });

  test("answer fills in each tab and waits for the reply", async (t) => {
    const { panel, runAction } = await createHerdrFixture(t);
    const steps = [
      { keys: ["down", "down", "enter"] },
      { keys: ["tab"] },
      { keys: ["enter"] },
      { keys: ["down", "down", "enter"] },
      { keys: ["down", "enter"] },
      { text: "D", keys: ["enter"] },
      { keys: ["down", "enter"] },
      { text: "why", keys: ["tab"] },
      { keys: ["enter"] },
    ];
    panel.showAsk("a", PROMPTS);
    panel.onInput = () => {
      if (panel.inputs.length === steps.length - 1)
        panel.screen = "───\n  ■ 1   ■ 2   Review\n\n Review\n\n enter submit";
      if (panel.inputs.length < steps.length) return;
      setTimeout(() => {
        panel.addMessage({ role: "toolResult", toolCallId: "a" });
        panel.addAssistantMessage("thanks");
        panel.status = "done";
      }, 300);
    };
    const answers = [
      { selections: ["Blue"] },
      { selections: ["C", "A"], other: "D", comment: "why" },
    ];

    assert.deepEqual(await runAction("answer", { answers }), {
      pane: "p",
      status: "done",
      text: "thanks",
    });
    assert.deepEqual(panel.inputs, steps);
  });

  test("answer sends no key to a dialog in an unexpected state", async (t) => {
    const { panel, runAction, getActionError } = await createHerdrFixture(t);
    const answers = [{ comment: "only" }];
    panel.showAsk("a", PROMPTS.slice(0, 1));
    const dialog = panel.screen;

    assert.deepEqual(await runAction("answer", { answers, wait: false }), {
      pane: "p",
      answered: true,
    });
    assert.deepEqual(panel.inputs.splice(0)[1], { text: "", keys: ["enter"] });

    panel.screen = dialog.replace(">   Red", "    Red").replace("    Blue", ">   Blue");
    assert.match(await getActionError("answer", { answers }), /no key was pressed/);
    panel.screen = dialog;
    panel.onInput = () => Object.assign(panel, { screen: "$ " });
    assert.match(await getActionError("answer", { answers }), /dialog disappeared/);
    assert.equal(panel.inputs.length, 1);
  });

  test("the id of a closed or shell pane never resolves to another pane", async (t) => {
    const { herdr, getActionError } = await createHerdrFixture(t);
    for (const id of ["w1:p10", "w1:p1A", "w1:p2B"]) herdr.openPane(id);
    herdr.openPane("w1:p2", { agent: null });
    assert.match((await getActionError("read", { target: "w1:p1" })) ?? "", /no Pi panel matches/);
    assert.match((await getActionError("read", { target: "w1:p2" })) ?? "", /not a Pi panel/);
  });

  test("without Herdr's Pi integration, send confirms and reports by the screen", async (t) => {
    const { herdr, runAction, getActionError } = await createHerdrFixture(t);
    const panel = herdr.openPane("q", { agent_session: undefined });
    panel.showEditor("", "");
    panel.onInput = ({ text }) => {
      if (text) panel.showEditor("", text);
      else if (panel.inputs.length === 3) panel.showEditor(" hi\n\n Hello.", "");
    };
    const { text, note } = await runAction("send", { target: "q", text: "hi" });
    assert.match(text, /Hello\./);
    assert.match(note, /herdr integration install pi/);
    assert.equal(panel.inputs.splice(0).length, 3, "the dropped first key is retried");

    panel.onInput = ({ keys }) => keys && panel.showAsk("a", PROMPTS);
    assert.equal((await runAction("send", { target: "q", text: "ask" })).status, "blocked");
    panel.inputs.length = 0;
    assert.match(await getActionError("send", { target: "q", text: "hi" }), /q is blocked/);
    assert.match(
      await getActionError("answer", { target: "q", answers: [] }),
      /integration install/,
    );
    assert.deepEqual(panel.inputs, []);
  });

  for (const [name, prompt, options, selection] of [
    ["a handoff", { title: "Sign in", choices: [] }, { handoff: true }, "Could not complete"],
    ["a wrapped title", { title: "Which of these? ".repeat(9), choices: ["A", "B"] }, {}, "B"],
    ["a truncated label", { title: "T", choices: ["long ".repeat(30), " ", " B "] }, {}, "B"],
  ])
    test(`answer accepts ${name}`, async (t) => {
      const { panel, runAction } = await createHerdrFixture(t);
      panel.showAsk("a", [prompt], options);
      await runAction("answer", { answers: [{ selections: [selection] }], wait: false });
      assert.deepEqual(
        panel.inputs.flatMap(({ keys }) => keys),
        ["down", "enter", "tab", "enter"],
      );
    });

  test("invalid input gives a one-line error and sends no key", async (t) => {
    const { fixture, herdr, panel } = await createHerdrFixture(t);
    const others = [
      herdr.openPane("self"),
      herdr.openPane("twin1", { name: "twin one" }),
      herdr.openPane("twin2", { name: "twin two" }),

      herdr.openPane("twin", { agent: null }),
    ];
    const createSendInput = (target, text = "x") => ({ action: "send", target, text });
    const createAnswerInput = (first) => ({ action: "answer", target: "p", answers: [first, {}] });
    panel.showAsk("a", PROMPTS);

    await fixture.assertRejects("herdr_agent", [
      [{ action: "kill" }, /^herdr_agent: action must be one of/],
      [{ action: "find", text: "x" }, /unknown field: text/],
      [{ action: "read", target: "p", lines: 201 }, /lines must be an integer from 1 to 200/],
      [{ action: "wait", target: "p", timeout_ms: 0.5 }, /timeout_ms must be an integer/],
      [createSendInput("self"), /your own panel/],
      [createSendInput("twi"), /ambiguous target "twi"; pass one of twin1, twin2/],
      [createSendInput("twin"), /not a Pi panel/],
      [createSendInput("nobody"), /no Pi panel matches/],

      [createSendInput("p"), /p is blocked/],
      [createSendInput("twin1", "!ls"), /must start with a word/],
      [createSendInput("twin1", "a\x1b[201~\rb"), /control character U\+001B/],
      [{ ...createAnswerInput({}), target: "twin1" }, /no open `ask`/],
      [{ ...createAnswerInput({}), answers: [] }, /answers must have 2 item/],
      [createAnswerInput({ selections: ["Pink"] }), /answers\[0\]: unknown choice "Pink"/],
      [createAnswerInput({ selections: ["Red", "Red"] }), /twice/],
      [createAnswerInput({ selections: ["Red"], other: "x" }), /one choice/],
      [createAnswerInput({ other: "a\rb" }), /control character/],
      [createAnswerInput(null), /answers\[0\]: must be a JSON object/],
    ]);
    assert.deepEqual(
      [panel, ...others].flatMap(({ inputs }) => inputs),
      [],
    );
  });

  test("a malformed Herdr response gives a one-line error", async (t) => {
    const { fixture, herdr } = await createHerdrFixture(t);
    for (const [rawResponse, pattern] of [
      ["<html>\n", /not JSON/],
      ["{", /closed the connection/],
      ["[]\n", /has no snapshot/],
    ]) {
      herdr.rawResponse = rawResponse;
      await fixture.assertRejects("herdr_agent", [[{ action: "find" }, pattern]]);
    }
  });
});
