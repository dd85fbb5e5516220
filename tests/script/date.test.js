// Date parsing in a cell against Node's, on fixed and seeded inputs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { openCrib, runCell, runCli } from "../support/harness.js";
import {
  generateArray,
  generateRandomInt,
  generateRandomString,
  pickRandom,
} from "../support/random.js";

const COMMON_FORMATS = {
  "git log --date=iso": "2027-01-04 19:02:34 +0000",
  "git log": "Mon Jan 4 19:02:34 2027 -0330",
  stat: "2027-01-04 19:02:34.123456789 +0100",
  Go: "2027-01-04 19:02:34.5 +0000 UTC",
  "Go's log package": "2027/01/04 19:02:34",
  systemd: "Mon 2027-01-04 19:02:34 UTC",
  "date(1)": "Mon Jan  4 07:02:34 PM EST 2027",
  "RFC 2822": "Mon, 04 Jan 2027 19:02:34 +0530 (IST)",
  "RFC 850": "Monday, 04-Jan-27 19:02:34 GMT",
  PostgreSQL: "2027-01-04 19:02:34.123456+01",
  Python: "2027-01-04 19:02:34.123456+01:00",
  Jira: "2027-01-04T19:02:34.000+0100",
  toLocaleString: "1/4/2027, 7:02:34\u202fPM",
  "a skipped hour": "March 28, 2027 02:30",
  "a repeated hour": "2027-10-31T02:30:00",
  "a day past the month's end": "2027-02-30",
};

const TOKENS = [
  ..."0 1 7 04 12 13 24 30 31 32 59 60 99 100 0130 2027 002027".split(" "),
  ..."Jan march SEPT Mon T t Z UTC gmt EST pdt CET am PM é (x) (a(b)) ( )".split(" "),
  ..."::--++..,/    ",
];

function mutateDate() {
  const tokens = pickRandom(Object.values(COMMON_FORMATS)).match(/\d+|[a-z]+|./gi);
  for (let count = generateRandomInt(3); count >= 0; count--) {
    tokens.splice(
      generateRandomInt(tokens.length + 1),
      generateRandomInt(3),
      generateRandomString(1, TOKENS),
    );
  }
  return tokens.join("");
}

function createIsoDate() {
  const createField = (limit) => `${generateRandomInt(limit)}`.padStart(2, "0");
  const date = `${pickRandom(["2027", "1969", "0050", "+012345", "-000001"])}-${createField(14)}-${createField(33)}`;
  const fraction = pickRandom(["", "", ".", ".5", ".999", ".9999", ".123456789"]);
  const zone = pickRandom([
    "",
    "Z",
    "Z",
    `+${createField(25)}:${createField(61)}`,
    `-${createField(25)}${createField(61)}`,
  ]);
  return (
    date +
    pickRandom(["", `T${createField(26)}:${createField(61)}:${createField(62)}${fraction}${zone}`])
  );
}

// Returns Date.parse() of each of `texts` in a cell under `TZ`, and in Node under `nodeZone`.
async function parseInBoth(texts, TZ, nodeZone) {
  const code = `JSON.stringify(${JSON.stringify(texts)}.map(Date.parse))`;
  const { stdout } = await runCli(["exec", "-e", `return ${code}`], { env: { TZ } });
  const expected = execFileSync(process.execPath, ["-p", code], { env: { TZ: nodeZone } });
  return [stdout, `${expected}`].map((json) => JSON.parse(json));
}

test("the formats of common programs are valid dates", async () => {
  const zone = "Europe/Berlin";
  const [actual, expected] = await parseInBoth(Object.values(COMMON_FORMATS), zone, zone);
  assert.ok(actual.every(Number.isFinite));
  assert.deepEqual(actual, expected);
});

for (const [TZ, nodeZone] of [
  ["UTC", "UTC"],
  ["Etc/GMT-9", "Etc/GMT-9"],
  ["XXX-9", "Etc/GMT-9"],
]) {
  test(`Date.parse gives Node's result on generated strings, with TZ=${TZ}`, async () => {
    const texts = [
      ...["12345", "", "1", "Jan 4", "2027", "2027-01", "2027-1-4", "-000000-01-01"],
      ...generateArray(1200, mutateDate),
      ...generateArray(800, () => generateRandomString(7, TOKENS)),
      ...generateArray(800, createIsoDate),
    ].filter((text) => !/\.0\d{9}/.test(text)); // V8 drops the leading zeros of such a long fraction.
    const [actual, expected] = await parseInBoth(texts, TZ, nodeZone);
    const differences = texts
      .map((text, i) => ({ text, actual: actual[i], expected: expected[i] }))
      .filter((result) => result.actual !== result.expected);
    assert.deepEqual(differences.slice(0, 10), []);
    assert.ok(expected.filter(Number.isFinite).length > 500);
  });
}

test("Date behaves as the built-in constructor", async (t) => {
  function probeDate() {
    class Moment extends Date {}
    const git = "2027-01-04 19:02:34 +0000";
    /(\d+)/.test("7");
    const dates = [new Date(git), new Moment(git), new Date([git]), new Date(new Date(5))];
    return [
      RegExp.$1,
      dates.map((date) => [date, date instanceof Date, date.constructor.name]),
      [new Date(undefined), new Date(null), structuredClone(dates[0]), new Date(2027, 0).getDate()],
      [Date.name, Date.length, Object.keys(Date), Object.keys(Date.prototype), typeof Date()],
      [new Date().constructor === Date, Date.UTC(2027), Date.now() > Date.UTC(2020)],
    ];
  }
  const output = await runCell(await openCrib(t), `return JSON.stringify((${probeDate})())`);
  assert.equal(output, JSON.stringify(probeDate()));
});

test("Date is available after a script has frozen the global object", async (t) => {
  const code = "Object.freeze(globalThis); return new Date(5).getTime()";
  assert.equal(await runCell(await openCrib(t), code), "5");
});
