// The argument check in the real Pi, which converts and validates arguments itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createExecStep, createRootDirectory, done, runPi } from "./support.js";

test("Pi's conversions still apply, and an error has the signature", async (t) => {
  const { results } = await runPi({
    root: createRootDirectory(t),
    steps: [
      'await tools.write({ path: "a.txt", content: 12 }); text(await tools.read({ path: "a.txt" }))',
      'await tools.read({ path: "a.txt", Limit: 1 })',
      "await tools.read({})",
    ]
      .map((code) => createExecStep(code))
      .concat(done),
  });
  const [converted, misspelled, missing] = results.map(({ text }) => text);
  assert.match(converted, /^12$/m);
  assert.match(misspelled, /read did not run: args.Limit is unknown: write limit.*read\(args: \{/s);
  assert.match(missing, /args.path is required.*read\(args: \{/s);
});
