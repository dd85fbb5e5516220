// The transcript and the picker, as a terminal shows them.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { waitUntil, writeFiles } from "../support/harness.js";
import { openPiTerminal } from "../support/pi-terminal.js";
import { startModelProvider } from "./model-provider.js";
import {
  createExecStep,
  createPiOptions,
  createRootDirectory,
  createSearchStep,
  createWaitStep,
  createXsettings,
  defineShellTool,
  execInBackground,
  HOLD,
  parseCellId,
} from "./support.js";

async function runInTerminal(options, body) {
  const terminal = await openPiTerminal(createPiOptions({ rows: 200, ...options }));
  try {
    await terminal.waitForScreen(/\[Extensions\]/);
    await body(terminal);
  } finally {
    await terminal.close();
  }
}

test("the transcript shows each state of a cell, collapsed and expanded", async (t) => {
  const root = createRootDirectory(t);
  const steps = [
    execInBackground('await tools.hold("a"); notify("half" + "way"); text(await tools.hold("b"))'),
    createWaitStep(0),
    createSearchStep("weather or broken"),
    createExecStep('for (let i = 1; i <= 9; i++) text("row " + i)'),
    createExecStep('text("kept"); await tools.broken("x")'),
    execInBackground('text(await tools.hold("c"))'),
    { say: "That is all." },
  ];
  const agentFiles = {
    ...HOLD,
    ...defineShellTool("broken", "echo no luck >&2; exit 3"),
    ...createXsettings({ deferred: ["weather"] }),
  };

  await runInTerminal(
    { root, agentFiles, steps },
    async ({ submitLine, waitForScreen, pressKeys }) => {
      const releaseHold = (name) => writeFiles(join(root, "project"), { [name]: "" });
      await submitLine("begin");
      await waitForScreen(/Started code cell #(\w+).*Waiting for code cell #\1/s);
      releaseHold("a");
      await waitForScreen(/Waiting for code cell #\w+ · .*… hold b · [^\n]*\s+halfway/s);
      releaseHold("b");
      await waitForScreen(/That is all/);
      releaseHold("c");

      const collapsed = await waitForScreen(
        /Code cell #\w+ finished · hold\s+✓ hold c · .*\s+saw c/,
      );
      assert.match(
        collapsed,
        /Code cell #\w+ finished · hold · .*\s+✓ hold a .*\s+✓ hold b .*\s+halfway\s+saw b/,
      );
      assert.match(
        collapsed,
        /Tool search weather or broken\s+Loaded: weather\s+Callable in exec: broken/,
      );
      assert.match(collapsed, /Ran code.*… 4 earlier lines, ctrl\+o to expand\s+row 5/s);
      assert.match(
        collapsed,
        /Code failed · broken.*✗ broken x · .*kept\s+Error: broken exited with code 3/s,
      );
      assert.doesNotMatch(collapsed, /Script (completed|failed|running|error)|forecast/);

      pressKeys("C-o");
      assert.match(
        await waitForScreen(/row 1\s+row 2/),
        /broken\s+Usage: await tools\.broken.*Loaded:\s+weather\s+Get the weather forecast/s,
      );
    },
  );
});

test("a row lists the calls live, with the redacted end of each command's output", async (t) => {
  const root = createRootDirectory(t);
  const script =
    'seq 5000; printf "10%%\\r99%%\\n$API_TOKEN\\n"; until [ -e go ]; do sleep 0.02; done';
  const code = `// @exec: {"yield_time_ms": 60000}
    for (let i = 0; i < 1000; i++) await tools.weather({ city: "city" + i });
    const command = await tools.read({ path: "script" });
    await Promise.all([tools.bash({ command }), tools.build("release")]);`;
  const options = {
    root,
    agentFiles: defineShellTool("build", script),
    projectFiles: { script },
    env: { API_TOKEN: "environment-token-1" },
    steps: [createExecStep(code), { say: "That is all." }],
    rows: 300,
  };

  await runInTerminal(options, async ({ submitLine, waitForScreen, pressKeys }) => {
    const tail = String.raw`· [\d.]+ s\s+5000\s+99%\s+\[redacted by toolcrib\]`;
    await submitLine("begin");
    const live = await waitForScreen(new RegExp(`… bash .*${tail}\\s+… build release ${tail}`));
    assert.match(live, /Running code · \d.*… 995 more calls, ctrl\+o to expand\s+✓ weather/s);
    assert.doesNotMatch(live, /environment-token/);

    writeFiles(join(root, "project"), { go: "" });
    await waitForScreen(/✓ build release .*That is all/s);
    pressKeys("C-o");
    await waitForScreen(/… 803 more calls\s+✓ weather \{"city":"city803"\}.*✓ build release/s);
  });
});

test("the footer counts background cells, and /reload names those that it stops", async (t) => {
  const root = createRootDirectory(t);
  const steps = [
    createSearchStep("hold"),
    execInBackground('await tools.hold("a")'),
    execInBackground('await tools.hold("never")'),
    { say: "That is all." },
    { say: "Noted." },
  ];

  await runInTerminal(
    { root, agentFiles: HOLD, steps },
    async ({ submitLine, waitForScreen, model }) => {
      await submitLine("begin");
      await waitForScreen(/That is all.*2 background cells/s);
      writeFiles(join(root, "project"), { a: "" });
      await waitForScreen(/1 background cell /);
      await submitLine("/reload");

      const notice = new RegExp(`/reload stopped .*cell ${parseCellId(model.results[2])} · `, "s");
      const screen = await waitForScreen(/Reloaded/);
      assert.match(screen, notice);
      assert.match(screen, /Tool search hold/);
      assert.doesNotMatch(screen, /background cell/);
      await submitLine("continue");
      await waitForScreen(/Noted/);
      assert.match(JSON.stringify(model.requests.at(-1).body.messages), notice);
    },
  );
});

test("control characters from any source are escaped", async (t) => {
  const noise = "<\x1b[2J\x1b]2;seized\x07\r\x9bH\u202e\x1b[31m>";
  const escaped = String.raw`<\u{1b}[2J\u{1b}]2;seized\u{7}\u{d}\u{9b}H\u{202e}`;
  const steps = [
    createExecStep(`/* ${noise} */ text(inputs.noise); throw inputs.noise`, { noise }),
    { say: "That is all." },
  ];

  await runInTerminal(
    { root: createRootDirectory(t), steps, columns: 200 },
    async ({ submitLine, waitForScreen, runTmux }) => {
      await submitLine("begin");
      const screen = await waitForScreen(/That is all/);

      // The code and the input are escaped; color codes are removed from the output and the error.
      assert.equal(screen.split(`${escaped}\\u{1b}[31m>`).length - 1, 2, screen);
      assert.equal(screen.split(`${escaped}>`).length - 1, 2, screen);
      assert.doesNotMatch(runTmux("display-message", "-p", "#{pane_title}"), /seized/);
    },
  );
});

test("the picker finds a tool by typing, and saves its placement", async (t) => {
  const root = createRootDirectory(t);

  await runInTerminal({ root }, async ({ submitLine, waitForScreen, pressKeys, typeText }) => {
    await submitLine("/toolcrib");
    await waitForScreen(/toolcrib: no live cells/);
    pressKeys("Enter");
    await waitForScreen(/Where each tool lives.*bash +direct/s);
    typeText("weath");
    await waitForScreen(/→ weather +direct/);
    pressKeys("Enter");
    await waitForScreen(/→ weather +deferred/);

    const path = join(root, "agent/xsettings.toml");
    await waitUntil(() => existsSync(path));
    assert.match(readFileSync(path, "utf8"), /tools = \["weather"\]/);
  });
});

test("a row's title shows the cost of the cell's model requests", async (t) => {
  const { providers } = await startModelProvider(t);
  const code = `await models.classify({ provider: "local", id: "judge" }, { state: {}, questions: {
    ok: { type: "bool", instructions: "?", criteria: { true: "y", false: "n" } } } })`;

  await runInTerminal(
    { root: createRootDirectory(t), providers, steps: [createExecStep(code), { say: "Done." }] },
    async ({ submitLine, waitForScreen }) => {
      await submitLine("begin");
      assert.match(await waitForScreen(/Done\./), /Ran code · .* · \$10\b/);
    },
  );
});

test("a search's row names every match, also those that the reply only lists", async (t) => {
  const names = ["alpha", "beta", "gamma", "delta", "epsilon"].map((name) => `deploy_${name}`);
  const agentFiles = Object.assign({}, ...names.map((name) => defineShellTool(name, "true")));
  const steps = [createSearchStep("deploy"), { say: "Done." }];

  await runInTerminal({ root: createRootDirectory(t), agentFiles, steps }, async (terminal) => {
    await terminal.submitLine("begin");
    const screen = await terminal.waitForScreen(/Done\./);
    assert.deepEqual(screen.match(/deploy_\w+/g).sort(), names.sort());
  });
});
