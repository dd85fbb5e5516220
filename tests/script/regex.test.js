// The engine reports "no match" when a regex exceeds its backtracking limit. A cell gets a RangeError.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getOutputText, openCrib, runCell, runFailingCell } from "../support/harness.js";

const LONG_YIELD_PRAGMA = '// @exec: {"yield_time_ms": 120000}\n';
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const SETUP = `${LONG_YIELD_PRAGMA}const s = '"' + "a".repeat(3_000_000) + '"';`;
const inputs = { pattern: QUOTED };

for (const expression of [
  `/${QUOTED}/.test(s)`,
  `/${QUOTED}/y.exec(s)`,
  `s.match(/${QUOTED}/g)`,
  "[...s.matchAll(inputs.pattern)]",
  "s.search(inputs.pattern)",
  `s.replaceAll(/${QUOTED}/g, "")`,
  `s.replace(/${QUOTED}/, "")`,
  `s.split(/${QUOTED}/)`,
  'eval("/" + inputs.pattern + "/").test(s)',
  's.replace(new (class extends RegExp {})(inputs.pattern), "")',
  'const r = /a/; "a".match(r); r.compile(inputs.pattern).test(s)',
  'globalThis["Reg" + "Exp"](inputs.pattern).test(s)',
  's["sea" + "rch"](inputs.pattern)',
  'new /a/["constr" + "uctor"](inputs.pattern).test(s)',
  // The search that reaches the limit follows one that matched.
  `s.match(/^"a|(?:a|b)*"/g)`,
  `s.replace(/^"a|(?:a|b)*"/g, "$&$&")`,
  `s.replace(/^"a|(?:a|b)*"/g, (m) => /$/.test(s) + m)`,
  `s.split(/^"|(?:a|b)*"/)`,
  String.raw`/"[\q{ab|a}]*"/v.test(s)`,
]) {
  test(`reaching the limit is a RangeError: ${expression}`, async (t) => {
    const error = await runFailingCell(await openCrib(t), SETUP + expression, { inputs });
    assert.match(error, /^RangeError: .*backtracking limit on 3000002 characters/);
  });
}

test("reaching the limit on a short string is a RangeError too", async (t) => {
  const code = `${LONG_YIELD_PRAGMA}/(?:a|a)*b|c/.test("a".repeat(40) + "c")`;
  assert.match(
    await runFailingCell(await openCrib(t), code),
    /backtracking limit on 41 characters/,
  );
});

test("a slow search without a match does not throw", async (t) => {
  const code = `${LONG_YIELD_PRAGMA}
    const s = "ab ".repeat(1_000_000);
    text([/(?:ab)+c/.test(s), s.search(/(a)\\1/), s.split(/(?:ab)+c/).length, /(?:ab )+?c/y.test(s.slice(0, 3e5))]);
    text([s.match(/(?:ab)+/g).length, s.replace(/(b)+/g, "").length, s.replace(/(a)+/g, "$1") === s,
      s.replace(/(b)*/g, (m) => m.replace(/b/, "")).length, s.split(/(?: )+/).length]);`;
  assert.equal(
    await runCell(await openCrib(t), code),
    "[false,-1,1,false]\n[1000000,2000000,true,2000000,1000001]",
  );
});

// Each pattern matches a run of three million letters, past the limit for a repeated group.
function* generatePatterns(seed) {
  let state = seed;
  const pickChoice = (...choices) => {
    state = (state * 48271) % 0x7fffffff;
    return choices[state % choices.length];
  };
  const wrapInGroup = (inner) =>
    pickChoice(inner, inner, `(${inner})`, `(?:b|${inner})`, `(?:${inner})?`, `(${inner})??`);
  for (;;) {
    const flags = pickChoice("", "g", "i", "u", "s", "dm", "giu");
    const letter = pickChoice(
      "a",
      ".",
      "\\w",
      "[ab]",
      "[^)*]",
      "\\x61",
      "[\\s\\S]",
      "(a)",
      "(?:a|b)",
    );
    const repeat = pickChoice("*", "+", "*?", "+?", "{2,}", "{1,4000000}", "{3000000}");
    // The engine interprets a pattern that looks behind, and compiles the others.
    const before = pickChoice("", "", "(?<!b)", "(?<=^)", "(?=a+)", "(?!b*c)", "\\)*", "(b?)\\1");
    yield `/^${before}${wrapInGroup(wrapInGroup(letter + repeat))}(?:c|$)/${flags}`;
  }
}

test("no regex that runs without the guard reaches the limit", async (t) => {
  const crib = await openCrib(t);
  const counts = { unguarded: 0, rejected: 0 };
  for (const regex of generatePatterns(1).take(150)) {
    // The first guarded ones run too: they show that these inputs do exceed the limit.
    const reply = await crib.exec(`${LONG_YIELD_PRAGMA}
      const guarded = !\`\${/a/.exec}\`.includes("[native code]");
      if (!guarded || ${counts.rejected < 2}) return [guarded, ${regex}.test("a".repeat(3e6))];`);
    if (reply.status === "failed") {
      assert.match(reply.error, /backtracking limit/);
      counts.rejected++;
    } else if (getOutputText(reply) !== "") {
      const [guarded, matched] = JSON.parse(getOutputText(reply));
      assert.ok(matched, regex);
      if (!guarded) counts.unguarded++;
    }
  }
  assert.ok(counts.unguarded > 80 && counts.rejected === 2, JSON.stringify(counts));
});

test("replace with the y flag starts at lastIndex", async (t) => {
  const code = 'const r = /a/y; r.lastIndex = 1; text(["aaa".replace(r, "b"), r.lastIndex])';
  assert.equal(await runCell(await openCrib(t), code), '["aba",2]');
});

// Without the u flag the standard splits the pair. JavaScriptCore's fast path keeps it whole, and
// only 2.50 takes that path under the guard.
test("under the guard, an empty match treats a surrogate pair as the engine or Node does", async (t) => {
  const crib = await openCrib(t);
  const replaceEmpty = (regex) => runCell(crib, `text(escape("😀".replace(${regex}, "-")))`);
  const accepted = [await replaceEmpty("/x*/g"), "-%uD83D-%uDE00-"];
  const actual = await replaceEmpty("/(x)*/g");
  assert.ok(accepted.includes(actual), actual);
  assert.equal(await replaceEmpty("/(x)*/gu"), "-%uD83D%uDE00-");
});

test("a guarded cell gives Node's results", async (t) => {
  function collectResults() {
    const all = [];
    for (const source of [
      "a",
      "(?<x>a)|b",
      "",
      "(?:a|b)+",
      "(a)*",
      "(.)\\1",
      "^|$",
      "(?<=a)(?:b ?)+",
    ]) {
      for (const flags of ["", "g", "y", "gy", "giu", "dm"]) {
        for (const s of ["", "aab Ab\n😀ba"]) {
          const r = new RegExp(source, flags);
          const paired = flags === "g" ? s.replace("😀", "日") : s; // see the test above
          for (const operation of [
            () => r.exec(s),
            () => s.match(r),
            () => r.test(s),
            () => s.search(r),
            () => paired.replace(r, "[$&$1$<x>]"),
            () => paired.replace(r, (...args) => args.length),
            () => r.global && [...s.matchAll(r)],
            () => s.split(r),
            () => s.split(r, 2),
          ]) {
            r.lastIndex = 1;
            all.push(
              JSON.stringify([
                `${r}`,
                operation(),
                r.lastIndex,
                r instanceof RegExp,
                Object.keys(r),
              ]),
            );
          }
        }
      }
    }
    return all;
  }
  const code = `// @exec: {"max_output_tokens": 100000}\ntext((${collectResults})())`;
  assert.deepEqual(
    JSON.parse(getOutputText(await (await openCrib(t)).exec(code))),
    collectResults(),
  );
});
