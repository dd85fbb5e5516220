import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ExampleFixture } from "./support/example-fixture.js";

test("creates the log and separates its entries", async (t) => {
  const fixture = new ExampleFixture(t);
  const reply = await fixture.callTool("vent", {
    thought: " slow\r\ntests ",
    trigger: "ci\n## again",
  });
  const [, timestamp] = reply.match(
    /^Appended vent entry to VENT\.md \((\d\d-\d\d-\d\d \d\d:\d\d)\)\.$/,
  );
  await fixture.callTool("vent", { thought: "second", trigger: null });

  const log = fixture.readFile("VENT.md");
  assert.ok(log.includes(`## ${timestamp} — ci ## again\n`));
  assert.match(log, /^# VENT\n\n.+\n\n## .+\n\nslow\ntests\n\n## [-\d :]+\n\nsecond\n$/);
});

test("uses local time for the timestamp", async (t) => {
  const fixture = new ExampleFixture(t);
  fixture.env.TZ = "XXX-14";
  const [, time] = (await fixture.callTool("vent", { thought: "x" })).match(/\((.+)\)/);
  const hoursAhead = (Date.parse(`20${time.replace(" ", "T")}Z`) - Date.now()) / 3_600_000;
  assert.equal(Math.round(hoursAhead), 14);
});

test("appends to a log without a trailing newline", async (t) => {
  const fixture = new ExampleFixture(t);
  fixture.writeFiles({ "VENT.md": "mine" });
  await fixture.callTool("vent", { thought: "x" });
  assert.match(fixture.readFile("VENT.md"), /^mine\n\n## .+\n\nx\n$/);
});

test("concurrent calls write one heading and complete entries", async (t) => {
  const fixture = new ExampleFixture(t);
  const thoughts = Array.from({ length: 20 }, (_, i) => `${i},`.repeat(20_000));
  await fixture.callAll(
    "vent",
    thoughts.map((thought) => ({ thought })),
  );

  const [heading, ...entries] = fixture
    .readFile("VENT.md")
    .trimEnd()
    .split(/\n\n## .+\n\n/);
  assert.match(heading, /^# VENT\n\n.+$/);
  assert.deepEqual(entries.sort(), thoughts.sort());
});

test("invalid input gives a one-line error and modifies no file", async (t) => {
  await new ExampleFixture(t).assertRejects("vent", [
    ["", /^vent: input must be valid JSON: /],
    ["{thought: 1}", /^vent: input must be valid JSON: /],
    ['{"thought": NaN}', /^vent: input must be valid JSON: /],
    ["[]", /^vent: input must be a JSON object$/],
    ["null", /^vent: input must be a JSON object$/],
    [{}, /^vent: thought must be a non-empty string$/],
    [{ thought: " \n\u00a0" }, /^vent: thought must be a non-empty string$/],
    [{ thought: "x", trigger: 1 }, /^vent: trigger must be a non-empty string when provided$/],
    [{ thought: "x", a: 1 }, /^vent: unknown field: a$/],
    [{ thought: "x", a: 1, "b\nc": 2 }, /^vent: unknown fields: a, b\\nc$/],
    [{ thought: "x", ["k".repeat(100_000)]: 1 }, /^vent: unknown field: k+…$/],
    [{ thought: "a\0b" }, /NUL/],
    ['{"thought": "a", "thought": "b"}', /duplicate key/],
  ]);
});

test("rejects oversized and non-UTF-8 input", async (t) => {
  const fixture = new ExampleFixture(t);
  const huge = await fixture.runProgram("toolcrib-vent", [], { thought: "x".repeat(9 << 20) });
  const binary = await fixture.runProgram("toolcrib-vent", [], Buffer.from([0x7b, 0xff]));
  assert.equal(huge.stderr, "vent: input must be at most 8 MB\n");
  assert.equal(binary.stderr, "vent: input must be UTF-8 text\n");
});

test("does not write through a symbolic link", async (t) => {
  const fixture = new ExampleFixture(t);
  fixture.writeFiles({ "../home/notes": "private" });
  symlinkSync("../home/notes", join(fixture.cwd, "VENT.md"));
  await fixture.assertRejects("vent", [[{ thought: "x" }, /symbolic link/]]);
});
