// The examples of docs/writing-tools.md and docs/configuration.md, as they are printed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, createWorkspace, root, runCell, runCli } from "../support/harness.js";
import { evaluateExpression, openWithDefinitions } from "./support.js";

function readCodeBlocks(path, language) {
  const fenced = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms");
  return [...readFileSync(path, "utf8").matchAll(fenced)].map(([, text]) => text);
}

test("the guide ships beside the program, and its tools work", async (t) => {
  const guide = join(build, "docs/writing-tools.md");
  const [countCell, script, repeatCell, savedScript, savedScriptCell] = readCodeBlocks(guide, "js");
  const definitions = readCodeBlocks(guide, "toml").map((text) => [
    `${text.match(/tools\.(\w+)/)[1]}.toml`,
    text,
  ]);
  const crib = await openWithDefinitions(
    t,
    { ...Object.fromEntries(definitions), "repeat.mjs": script, "longest_text.js": savedScript },
    { projectFiles: { "-a; b": "x\ny\nx\n", long: [...Array(50_000).keys()].join("\n") } },
  );
  for (const cell of [countCell, repeatCell, savedScriptCell]) {
    assert.equal(await runCell(crib, cell), cell.match(/\/\/ (.*)/)[1]);
  }
  assert.equal(await evaluateExpression(crib, 'tools.search_files("-i", "Y", ["./-a; b"])'), "2:y");
  assert.match(await runCell(crib, 'text(await tools.top_lines("-a; b"))'), /^ +2 x\n +1 y$/);
  assert.equal((await evaluateExpression(crib, 'tools.top_lines("long")')).split("\n").length, 3);
  assert.equal((await evaluateExpression(crib, 'tools.top_lines("absent")')).exitCode, 2);
});

test("the settings of the configuration page are valid", async (t) => {
  const [policy, limits, shared] = readCodeBlocks(join(root, "docs/configuration.md"), "toml");
  const agentFiles = { "toolcrib.toml": policy + limits, "xsettings.toml": shared };
  const { code, stdout } = await runCli(["check", "--json"], createWorkspace(t, { agentFiles }));
  assert.equal(code, 0, stdout);
  // The example's five rules name tools and servers that this workspace does not have.
  const kinds = JSON.parse(stdout).findings.map(({ kind }) => kind);
  assert.deepEqual(kinds, Array(5).fill("unmatched"));
});
