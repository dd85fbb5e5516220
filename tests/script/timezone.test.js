// Time zones in a cell follow the system's data, even where the engine's data differs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createWorkspace, openCrib, runCell, runCli } from "../support/harness.js";

async function evaluateInZone(TZ, code) {
  const { stdout, stderr } = await runCli(["exec", "-e", code], { env: { TZ } });
  assert.equal(stderr, "");
  return JSON.parse(stdout);
}

test("local time matches date(1) for each form of TZ", async (t) => {
  const copy = join(createWorkspace(t).dir, "localtime");
  copyFileSync("/usr/share/zoneinfo/Australia/Lord_Howe", copy);
  const now = Math.floor(Date.now() / 1000);
  const times = Array.from({ length: 60 }, (_, i) => now + (i - 30) * 1_000_003);
  for (const day of ["1985-07-01", "2023-04-26", "2040-01-15"]) times.push(Date.parse(day) / 1000);
  const code = `const format = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });
    return ${JSON.stringify(times)}.map((time) => {
      const date = new Date(time * 1000);
      return [date.toLocaleString("sv"), format.format(date), date.toTimeString().slice(0, 17)].join();
    })`;
  for (const TZ of [
    ...["", "UTC0", "Europe/Berlin", copy],
    ...["XXX-5:17", "<-0330>3:30", "AAA5BBB,M4.2.3/1,M8.1.5"],
    ...["Africa/Cairo", "America/Ciudad_Juarez", "America/Mexico_City", "Asia/Almaty"],
    ...["Africa/Casablanca", "America/Cancun", "Europe/Dublin"],
  ]) {
    const expected = execFileSync("date", ["-f", "-", "+%F %T,%F %T,%T GMT%z"], {
      env: { ...process.env, TZ },
      input: times.map((time) => `@${time}\n`).join(""),
    });
    assert.deepEqual(await evaluateInZone(TZ, code), `${expected}`.trimEnd().split("\n"), TZ);
  }
});

test("under a TZ rule, Date and Intl behave as in a named zone with the same offsets", async () => {
  const code = `class Moment extends Date {}
    const texts = ["2021-03-28T02:30", "2021-10-31T02:30:00.5", "2021-07-01", "2021-07", "2021-07-01 10:00",
      "2021-07-01T10:00Z", "2021-07-01T10:00-03:00", "2021-07-01 10:00:00 +0100", "Jul 1, 2021", "7/1/2021 3:04 PM",
      "Thu, 01 Jul 2021 10:00:00 GMT", "1 July 2021 10:00 EST", "Thu Jul 01 2021 10:00:00 GMT+0900 (Japan)",
      "Thu Jul 01 2021 10:00:00 (GMT)", "2021/07/01", "2021-7-1", "01-Jul-2021 10:00", "7-1-2021", "2021-07-01 10:00 AM", "12345", "nonsense", ""];
    const dates = [...texts.map((text) => new Date(text)), new Date(2021, 2, 28, 2, 30), new Moment(2021, 9, 31, 2),
      new Date(99, 0), new Date(new Date(1e12)), new Date(NaN, 1),
      new Date("at 2021-07-01T10:00".match(/2.*/)), new Date(new Number(1e12))];
    const names = Object.getOwnPropertyNames(Date.prototype);
    const format = Intl.DateTimeFormat("en", { timeStyle: "short" });
    return JSON.stringify([texts.map(Date.parse), ...dates.map((date) => [
      date instanceof Moment, date.constructor === Date, \`\${date}\`.replace(/ \\(.*/, ""), date.toDateString(),
      names.filter((name) => /^(get|toLocale)/.test(name)).map((name) => date[name]()),
      names.filter((name) => /^set/.test(name)).map((name) => new Date(date)[name](/Year/.test(name) ? 2030 : 3)),
      date.toLocaleString("en", { timeZone: "Asia/Tokyo" }),
      isNaN(date) || [format.formatToParts(date), format.formatRange(date, +date + 6e4)],
    ])])`;
  assert.deepEqual(
    await evaluateInZone("CET-1CEST,M3.5.0,M10.5.0/3", code),
    await evaluateInZone("Europe/Berlin", code),
  );
});

test("a zone for which the engine is correct today keeps its name", async () => {
  const code = "return [Intl.DateTimeFormat().resolvedOptions().timeZone]";
  assert.deepEqual(await evaluateInZone("/usr/share/zoneinfo/Asia/Tokyo", code), ["Asia/Tokyo"]);
  assert.deepEqual(await evaluateInZone("Europe/Lisbon", code), ["Europe/Lisbon"]);
});

test("later cells of a worker keep the time zone", async (t) => {
  const { TZ } = process.env;
  t.after(() => (TZ === undefined ? delete process.env.TZ : Object.assign(process.env, { TZ })));
  for (const [zone, offset] of [
    ["XXX-5:17", "-317"],
    ["Asia/Tokyo", "-540"],
  ]) {
    process.env.TZ = zone;
    const crib = await openCrib(t);
    for (let i = 0; i < 4; i++)
      assert.equal(await runCell(crib, "return new Date().getTimezoneOffset()"), offset);
  }
});

test("an explicit timeZone matches date(1) in every zone", async () => {
  const zones = readFileSync("/usr/share/zoneinfo/zone1970.tab", "utf8").match(
    /(?<=^\w\S*\t\S+\t)\S+/gm,
  );
  const times = [
    "1930-06-01",
    "2023-04-15",
    "2026-01-15",
    "2026-07-01",
    "2040-01-15",
    "4000-07-01",
  ].map((day) => Date.parse(`${day}T12:00Z`) / 1000);
  const code = `return ${JSON.stringify(zones)}.map((timeZone) => {
    const { format } = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone });
    return ${JSON.stringify(times)}.map((time) => timeZone + " " + format(time * 1000));
  }).flat()`;
  const expected = execFileSync(
    "sh",
    ["-c", 'for zone; do echo "$TIMES" | TZ=$zone date -f - "+$zone %F %T"; done', "sh", ...zones],
    { env: { ...process.env, TIMES: times.map((time) => `@${time}`).join("\n") } },
  );
  assert.ok(zones.length > 300);
  assert.deepEqual(await evaluateInZone("UTC", code), `${expected}`.trimEnd().split("\n"));
});

test("an explicit timeZone applies to every formatting method, and keeps its name", async () => {
  function formatInZones() {
    const date = new Date("2026-07-01T12:00Z");
    const zones = ["America/Mexico_City", "asia/almaty", "America/Ciudad_Juarez", "Africa/Cairo"];
    return [
      ...[...zones, "UTC", "+05:30", "Etc/GMT+3"].map((timeZone) => {
        const formatter = Intl.DateTimeFormat("sv", { timeZone, timeStyle: "short" });
        return [
          date.toLocaleString("sv", { timeZone }),
          date.toLocaleDateString("sv", { timeZone }),
          date.toLocaleTimeString("sv", { timeZone }),
          new Date(Number.NaN).toLocaleString("sv", { timeZone }),
          formatter.formatToParts(date),
          formatter.formatRange(date, new Date("2026-12-01T12:00Z")).match(/\d\d:\d\d/g),
          formatter.resolvedOptions().timeZone,
        ];
      }),
      date.toLocaleString("en", { timeZone: "America/New_York", timeZoneName: "short" }).slice(-3),
    ];
  }
  assert.deepEqual(
    await evaluateInZone("XXX-5:17", `return (${formatInZones})()`),
    formatInZones(),
  );
});

test("an alias works where the system has no file for it, as on Debian 13", async (t) => {
  const TZDIR = createWorkspace(t).dir;
  for (const name of ["tzdata.zi", "Asia/Kolkata", "America/New_York"]) {
    cpSync(join("/usr/share/zoneinfo", name), join(TZDIR, name), { dereference: true });
  }
  const code = `return ["Asia/Calcutta", "us/eastern"].map((timeZone) =>
    new Date("2026-07-01T12:00Z").toLocaleTimeString("sv", { timeZone }))`;
  const { stdout, stderr } = await runCli(["exec", "-e", code], { env: { TZDIR } });
  assert.equal(stdout, '["17:30:00","08:00:00"]\n', stderr);
});

test("a timeZone that is not in the system's data is a RangeError", async (t) => {
  const formatIn = (zones) => `return ${JSON.stringify(zones)}.map((timeZone) => {
    try { return new Date(0).toLocaleString("sv", { timeZone }); } catch (error) { return \`\${error}\`; }
  })`;
  const invalid = [
    "Nowhere/Known",
    "America",
    "leapseconds",
    "Etc/../Japan",
    "Japan\0",
    "XXX-5",
    "",
  ];
  for (const message of await evaluateInZone("UTC", formatIn(invalid))) {
    assert.match(message, /^RangeError: Invalid time zone: .* is not in the system's/);
  }

  const env = { TZDIR: createWorkspace(t).dir };
  const { stdout } = await runCli(["exec", "-e", formatIn(["Asia/Tokyo", "UTC"])], { env });
  assert.match(stdout, /^\["RangeError: .*tzdata.*","1970-01-01 00:00:00"\]/);
});

test("under an invalid TZ, local time is a RangeError and UTC works", async () => {
  const code = `const date = new Date("2027-01-04 19:02:34 +0000");
    return [() => date.getHours(), () => new Date(2027, 0), () => date.toLocaleString(), () => date.toISOString(),
      () => date.toLocaleTimeString("sv", { timeZone: "Asia/Tokyo" })].map((compute) => {
      try { return compute(); } catch (error) { return \`\${error}\`.split(" is neither")[0]; }
    })`;
  for (const TZ of ["Nowhere/Known", "AAA5BBB,M13"]) {
    const message = `RangeError: Local time is unknown: TZ=${TZ}`;
    const expected = [message, message, message, "2027-01-04T19:02:34.000Z", "04:02:34"];
    assert.deepEqual(await evaluateInZone(TZ, code), expected);
  }
});
