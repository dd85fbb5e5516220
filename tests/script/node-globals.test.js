// The globals that models use from habit, against Node's: each function here runs in both.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getContentText, openCrib, runCell, runFailingCell } from "../support/harness.js";
import { assertSameAsNode } from "../support/node-comparison.js";
import {
  generateArray,
  generateRandomInt,
  generateRandomString,
  pickRandom,
} from "../support/random.js";

const ENCODINGS = "utf8 UTF-8 hex base64 base64url latin1 binary ascii utf16le ucs2 nope".split(
  " ",
);
const CHARACTERS = [..."ab09fF+/-_ \né日😀\ufeff"];

test("Buffer converts between text and bytes", (t) =>
  assertSameAsNode(
    t,
    generateArray(600, () => {
      const encoding = pickRandom(ENCODINGS);
      // Node reads only the low byte of a character in these.
      const isAscii = /hex|base64/.test(encoding);
      const text = `a${generateRandomString(12, isAscii ? CHARACTERS.slice(0, 12) : CHARACTERS)}`;
      return [
        text + pickRandom(["", "", "=="]),
        encoding,
        pickRandom(ENCODINGS.slice(0, -1)),
        generateRandomInt(5),
      ];
    }),
    ([text, from, to, start]) => {
      const buffer = Buffer.from(text, from);
      return [
        buffer,
        buffer.toString(to),
        buffer.toString(to, start, start + 4),
        Buffer.byteLength(text),
        `${buffer}`,
      ];
    },
  ));

test("Buffer searches, compares, copies and reads numbers", (t) =>
  assertSameAsNode(
    t,
    generateArray(300, () => [
      `ab${generateRandomString(12, [..."abé"])}`,
      `b${generateRandomString(2, [..."abé"])}`,
      generateRandomInt(12) - 4,
    ]),
    ([text, part, offset]) => {
      const [a, b, target] = [Buffer.from(text), Buffer.from(part), Buffer.alloc(16, part)];
      const captureOutcome = (func) => {
        try {
          return `${func()}`;
        } catch (error) {
          return error.name;
        }
      };
      return [
        [a.indexOf(part, offset), a.lastIndexOf(b, offset), a.includes(98), a.indexOf("", offset)],
        [
          Buffer.compare(a, b),
          b.compare(a),
          a.equals(Buffer.from([...a])),
          Buffer.isBuffer(a.slice(1)),
        ],
        [Buffer.concat([a, b]), Buffer.concat([a, b], 9), a.slice(offset), Buffer.from(a.toJSON())],
        [a.copy(target, 10), target.write(text, Math.abs(offset), 3), target.toString("hex")],
        ["readUInt8", "readInt16LE", "readUint32BE", "readFloatLE", "readBigInt64BE"].map((name) =>
          captureOutcome(() => a[name](offset)),
        ),
        [
          captureOutcome(() => target.writeInt8(offset * 40, 1)),
          target.writeDoubleBE(offset / 3, 8),
          target,
        ],
      ];
    },
  ));

async function recordEvents() {
  const events = [];
  const start = performance.now();
  setImmediate((name) => events.push(name), "immediate");
  clearImmediate(setImmediate(() => events.push("cleared")));
  queueMicrotask(() => events.push("microtask"));
  events.push("sync");
  await new Promise((resolve) => setImmediate(resolve));
  await new Promise((resolve) => {
    const id = setInterval(
      (name) => events.push(name) === 6 && resolve(clearInterval(id)),
      2,
      "tick",
    );
  });

  const controller = new AbortController();
  const combined = AbortSignal.any([controller.signal]);
  const recordUnexpectedEvent = () => events.push("removed");
  controller.signal.onabort = ({ type }) => events.push(type);
  controller.signal.addEventListener("abort", recordUnexpectedEvent);
  controller.signal.removeEventListener("abort", recordUnexpectedEvent);
  controller.abort();
  controller.abort("again");

  const signal = AbortSignal.timeout(5);
  await new Promise((resolve) => setTimeout(resolve, 20));
  for (const { aborted, reason } of [combined, signal])
    events.push(aborted, reason.name, reason.message, reason.code);
  try {
    AbortSignal.abort("reason").throwIfAborted();
  } catch (reason) {
    events.push(reason);
  }
  return [...events, performance.now() > start];
}

test("timers, microtasks and abort signals behave as in Node", async (t) => {
  const output = await runCell(await openCrib(t), `return (${recordEvents})()`);
  assert.deepEqual(JSON.parse(output), await recordEvents());
});

test("a forgotten interval ends with the cell, and a callback's error fails it", async (t) => {
  const crib = await openCrib(t);
  assert.match(
    getContentText(
      await crib.exec(
        "setInterval(() => {}); await new Promise((r) => setTimeout(r, 20)); text(1)",
      ),
    ),
    /^Script completed\n1\n.*timer/i,
  );
  assert.equal(
    getContentText(await crib.exec("AbortSignal.timeout(1e6); text(1)")),
    "Script completed\n1",
  );
  for (const name of ["setInterval", "queueMicrotask"]) {
    const code = `${name}(() => { throw new Error("boom") }); await new Promise((r) => setTimeout(r, 1e6))`;
    assert.match(await runFailingCell(crib, code), /^Error: boom/);
  }
  assert.match(
    await runFailingCell(crib, "setInterval(() => {}, 5).unref()"),
    /timers end with the script/,
  );
});

test("console times, counts and asserts", async (t) => {
  const code = `console.time("a"); console.timeLog("a", 1); console.timeEnd("a"); console.timeEnd("a");
    console.group("g"); console.count(); console.count(); console.groupEnd();
    console.assert(true, "no"); console.assert(false, "%d left", 2)`;
  assert.match(
    await runCell(await openCrib(t), code),
    /^a: [\d.]+m?s 1\na: [\d.]+m?s\nWarning: No such label 'a'.*\ng\ndefault: 1\ndefault: 2\nAssertion failed: 2 left$/,
  );
});
