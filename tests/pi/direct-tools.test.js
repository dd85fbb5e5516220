// Pi's direct tools, called from cells with the default settings.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createExecStep, createRootDirectory, runPi } from "./support.js";

const createLines = (length, formatLine) => Array.from({ length }, (_, index) => formatLine(index));

/** Runs each of `scripts` to its end in one Pi, and returns the replies by name. */
async function runScripts(t, { projectFiles = {}, ...options }, scripts) {
  const root = createRootDirectory(t);
  const steps = Object.values(scripts).map((code) =>
    createExecStep(`// @exec: {"yield_time_ms": 80000}\n${code}`),
  );
  const { results, requests } = await runPi({
    root,
    projectFiles,
    fixtures: [],
    steps,
    ...options,
  });
  return {
    replies: Object.fromEntries(Object.keys(scripts).map((name, i) => [name, results[i].text])),
    requests,
    project: join(root, "project"),
  };
}

test("ordinary coding tasks work as a model first writes them", async (t) => {
  const large = createLines(5000, (index) => `export const value${index} = oldName(${index});\n`);
  const projectFiles = {
    "sum.test.mjs": `import assert from "node:assert"; import { test } from "node:test";
      for (let i = 0; i < 50; i++) test("case " + i, () => assert.notEqual(i, 17));`,
    "src/large.js": large.join(""),
    "src/small.js": "oldName();\n",
    "a.txt": "one\ntwo\n",
    "b.txt": "one\nthree\n",
  };
  const { replies, requests, project } = await runScripts(
    t,
    { projectFiles },
    {
      tests: `const { output, exit_code } = await tools.bash({ command: "node --test --test-reporter=tap" });
      text(exit_code);
      text(output.split("\\n").filter((line) => line.startsWith("not ok")).join("\\n"));`,
      rename: `const { output } = await tools.bash({ command: "rg -l oldName src" });
      for (const path of output.trim().split("\\n")) {
        const source = await tools.read({ path });
        await tools.write({ path, content: source.replaceAll("oldName", "newName") });
      }
      await tools.edit({ path: "src/small.js", edits: [{ oldText: "()", newText: "(1)" }] });`,
      search: `const results = await Promise.all(
        ["newName", "oldName"].map((word) => tools.bash({ command: \`rg -c \${word} src/large.js\` })));
      return results.map(({ output, exit_code }) => [exit_code, output.trim()]);`,
      diff: 'text((await tools.bash({ command: "diff a.txt b.txt" })).output)',
    },
  );

  assert.match(replies.tests, /^Script completed\s+1\s+not ok 18 - case 17$/);
  assert.equal(
    readFileSync(join(project, "src/large.js"), "utf8"),
    large.join("").replaceAll("oldName", "newName"),
  );
  assert.equal(readFileSync(join(project, "src/small.js"), "utf8"), "newName(1);\n");
  assert.match(replies.search, /^Script completed\s+\[\[0,"5000"\],\[1,""\]\]$/);
  assert.match(replies.diff, /^Script completed\s+2c2\n< two\n---\n> three\s*$/);
  assert.deepEqual(requests.at(-1).toolNames.slice(0, 4), ["read", "bash", "edit", "write"]);
  assert.match(requests[0].system, /In exec, your other tools are tools\.NAME\(args\)/);
});

test("read gives a cell the exact file, or rejects", async (t) => {
  const mixed = createLines(7000, (i) => (i % 3 === 1 ? "" : `[${"é😀".repeat(i % 20)}]`));
  const exactFiles = {
    crlf: `${mixed.join("\r\n")}\r\n`,
    bom: `\uFEFF${mixed.join("\n\uFEFF")}`,
    shortBom: "\uFEFFa",
    noFinalNewline: mixed.join("\n"),
    blank: "\n".repeat(4001),
    fullPage: "a\n".repeat(2000),
    newlinePastPage: `${"a".repeat(50 * 1024)}\n`,
    longLines: `${"a".repeat(40_000)}\n`.repeat(4),
    notices: "\n\n[Showing lines 1-2 of 3. Use offset=3 to continue.]".repeat(1500),
    replacementCharacter: "\uFFFD\0\r\n".repeat(3000),
    empty: "",
    manyLines: createLines(50_000, (index) => `line ${index}\n`).join(""),
  };
  const projectFiles = { ...exactFiles, wide: `a\n${"x".repeat(6e4)}`, huge: "\n".repeat(3e5) };
  const { replies, project } = await runScripts(
    t,
    { projectFiles },
    {
      copy: `for (const path of ${JSON.stringify(Object.keys(exactFiles))})
      await tools.write({ path: path + ".copy", content: await tools.read({ path }) });`,
      range:
        'return (await tools.read({ path: "crlf", offset: 5, limit: 3000 })).split("\\r").length',
      wide: 'await tools.read({ path: "wide" })',
      huge: 'await tools.read({ path: "huge" })',
      latin1: String.raw`await tools.bash({ command: "printf 'caf\\xe9' > latin1" });
      text(await tools.read({ path: "latin1", offset: 1 }));
      await tools.read({ path: "latin1" })`,
      writeBack: `const { output } = await tools.bash({ command: "cat latin1" });
      await tools.write({ path: "latin1", content: output })`,
    },
  );

  assert.match(replies.copy, /^Script completed/);
  for (const [name, content] of Object.entries(exactFiles)) {
    assert.ok(readFileSync(join(project, `${name}.copy`)).equals(Buffer.from(content)), name);
  }
  assert.match(replies.range, /^Script completed\s+3001$/);
  assert.match(replies.wide, /^Script failed.*Line 2 of wide exceeds/s);
  assert.match(replies.huge, /^Script failed.*huge exceeds the 100 pages/s);
  assert.match(replies.latin1, /^Script failed\s+caf\uFFFD.*latin1 is not UTF-8/s);
  assert.match(replies.writeBack, /^Script failed.*write did not run: .*U\+FFFD/s);
  assert.equal(readFileSync(join(project, "latin1"), "latin1"), "café");
});

test("bash, grep, find and ls give a cell their full output, or reject", async (t) => {
  const projectFiles = {
    ...Object.fromEntries(createLines(1200, (index) => [`many/${index}`, ""])),
    ".git/HEAD": "", // Outside a repository, Pi passes an option that Debian 12's fd lacks.
    "150.txt": "needle\n".repeat(150),
    "9000.txt": "needle\n".repeat(9000),
    "wide.txt": `needle${"x".repeat(600)}\nneedle\n`,
  };
  const countLines = (call) => `return (await tools.${call}).split("\\n").length`;
  const { replies } = await runScripts(
    t,
    { projectFiles, flags: ["--tools", "+grep,+find,+ls"] },
    {
      bash: `const { output, truncated, exit_code } = await tools.bash({ command: "seq 400000; exit 2" });
      return [output.split("\\n").findIndex((line, i) => line != i + 1), truncated, exit_code]`,
      hugeBash: 'await tools.bash({ command: "head -c 34000000 /dev/zero" })',
      ls: countLines('ls({ path: "many" })'),
      find: countLines('find({ pattern: "*", path: "many" })'),
      grep: countLines('grep({ pattern: "needle", path: "150.txt" })'),
      wideGrep: countLines('grep({ pattern: "needle", path: "wide.txt" })'),
      limitedGrep: 'return tools.grep({ pattern: "needle", path: "150.txt", limit: 1 })',
      hugeGrep: countLines('grep({ pattern: "needle", path: "9000.txt" })'),
    },
  );

  assert.match(replies.bash, /^Script completed\s+\[400000,false,2\]$/);
  assert.match(replies.hugeBash, /^Script failed.*exited with code 0, but its output is too long/s);
  assert.match(replies.ls, /^Script completed\s+1200$/);
  assert.match(replies.find, /^Script completed\s+1200$/);
  assert.match(replies.grep, /^Script completed\s+150$/);
  assert.match(replies.wideGrep, /^Script completed\s+2$/);
  assert.match(replies.limitedGrep, /^Script completed\s+150.txt:1: needle\n\n\[1 matches limit/);
  assert.match(replies.hugeGrep, /^Script failed.*grep found more than/s);
});

test("hooks and [policy] apply to a cell's call of a direct tool", async (t) => {
  const options = {
    fixtures: ["bash-hooks"],
    projectFiles: { kept: "hunter2\n".repeat(3000) },
    agentFiles: { "toolcrib.toml": '[policy]\ndeny = ["write"]\nask = ["edit"]' },
  };
  const { replies, project } = await runScripts(t, options, {
    blocked: 'await tools.bash({ command: "rm kept" })',
    denied: 'await tools.write({ path: "new", content: "" })',
    unapproved: 'await tools.edit({ path: "kept", edits: [{ oldText: "a", newText: "b" }] })',
    read: 'return [...new Set((await tools.read({ path: "kept" })).split("\\n"))]',
    bash: 'return (await tools.bash({ command: "head -1 kept" })).output',
    longBash: 'return (await tools.bash({ command: "cat kept; seq 400000" })).output',
  });

  assert.match(replies.blocked, /^Script failed.*rm is not allowed/s);
  assert.match(replies.denied, /^Script failed.*write is denied by the user's policy/s);
  assert.match(replies.unapproved, /^Script failed.*edit needs the user's approval/s);
  assert.deepEqual(
    ["kept", "new"].map((name) => existsSync(join(project, name))),
    [true, false],
  );
  assert.match(replies.read, /^Script completed\s+\["\[hidden\]",""\]$/);
  assert.match(replies.bash, /^Script completed\s+\[hidden\]\s*$/);
  assert.match(replies.longBash, /^Script failed.*its output is too long/s);
});

test("a reply reports a failure of bash that the script has not read", async () => {
  const { results } = await runPi({
    steps: [
      'await tools.bash({ command: "exit 3" }); text("copied")',
      'text((await tools.bash({ command: "exit 3" })).exit_code)',
      'console.log(await tools.bash({ command: "exit 3" }))',
      'const result = await tools.bash({ command: "echo a" }); text(result.stdout, "" + result)',
    ].map((code) => createExecStep(code)),
  });

  assert.match(results[0].text, /copied\nbash exited with code 3, and the script did not read/);
  assert.equal(results[1].text, "Script completed\n3");
  assert.match(results[2].text, /^Script completed\n\{"output":.*"exit_code":3.*\}$/);
  assert.match(results[3].text, /undefined a\n+bash gives \{output, exit_code\}/);
});
