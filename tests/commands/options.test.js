// An input is text: it is rejected where a program could parse it as an option.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createWorkspace, openCrib, runCli, writeFiles } from "../support/harness.js";
import { evaluateExpression, formatDefinition, openWithDefinitions } from "./support.js";

const ECHO_SCRIPT = '#!/bin/sh\necho "got $1"';

test("a tool from `toolcrib new` rejects an option, and names the remedies", async (t) => {
  const directories = createWorkspace(t, {
    projectFiles: { "notes.txt": "b\na\n", "-o": "z\ny\n" },
  });
  const runInProject = (...args) => runCli(args, directories);
  await runInProject("new", "sort_file", "--", "sort");
  await runInProject("new", "sort_any", "--", "sort", "--");

  const { code, stderr } = await runInProject("exec", "-e", 'await tools.sort_file("-onotes.txt")');
  assert.equal(code, 1);
  assert.match(stderr, /sort could read.*"\.\/".*sort_file\.toml.*"--".*allow_options = true/);
  assert.equal(readFileSync(join(directories.cwd, "notes.txt"), "utf8"), "b\na\n");

  const script = 'text(await tools.sort_file("./-o")); text(await tools.sort_any("-o"))';
  assert.equal((await runInProject("exec", "-e", script)).stdout, "y\nz\ny\nz\n");
});

test("allow_options passes an option, and must be a boolean", async (t) => {
  const crib = await openWithDefinitions(t, {
    "version.toml": formatDefinition({ command: "sort", allow_options: true }),
    "invalid.toml": formatDefinition({ command: "sort", allow_options: "yes" }),
  });
  assert.match(await evaluateExpression(crib, 'tools.version("--version")'), /^sort /);
  assert.match(
    (await evaluateExpression(crib, "tools.invalid()")).message,
    /allow_options must be a bool/,
  );
});

/** Calls each [command line, input, fields] in a temporary project. Returns the results. */
async function callCommands(t, cases) {
  const crib = await openCrib(t, {
    projectFiles: {
      "own.sh": ECHO_SCRIPT,
      "own.cjs": 'console.log("got", process.argv[2])',
      "node_modules/.bin/lint": ECHO_SCRIPT,
      "list.txt": "-x\n+x\n",
    },
  });
  const calls = cases.map(([commandLine, input, fields], index) => {
    const words = Array.isArray(commandLine) ? commandLine : commandLine.split(" ");
    const [command, ...args] = words.map((word) => word.replace("PROJECT", crib.cwd));
    writeFiles(crib.agentDir, {
      [`dynamic-tools/t${index}.toml`]: formatDefinition({ command, args, ...fields }),
    });
    return `tools.t${index}(${JSON.stringify(input)}).catch((error) => error.message)`;
  });
  return evaluateExpression(crib, `Promise.all([${calls}])`);
}

test("an option is rejected through wrappers and interpreters, and in its other forms", async (t) => {
  const cases = [
    ["/usr/bin/sort", "-r"],
    ["sort -u list.txt", "-r"],
    ["sort", "--"],
    ["ls", -1],
    ["tail", "+2"],
    ["sh", "+x"],
    ["bash -o pipefail", "-x"],
    ["gcc-16 -fsyntax-only", "@list.txt"],
    ["grep -e --", "-r"],
    ["find", "-print"],
    ["find --", "-print"],
    ["find . -name x", "-print"],
    ["env A=1 find . --", "-print"],
    ["env -- sort", "-r"],
    ["env -u A -- sort", "-r"],
    ["timeout -s TERM -- 5 nice -n 1 -- sort", "-r"],
    ["sudo -n -u nobody -- sort", "--version"],
    ["npx --no -- biome", "--version"],
    ["kubectl exec pod -- sort", "--version"],
    ["xargs -- sort", "-r"],
    ["xargs sort", "list.txt\n-r", { input: "stdin" }],
    ["node -e 1", "--version"],
    ["node -r ./own.cjs", "--version"],
    ["node node_modules/.bin/lint", "--fix"],
    ["python3 -m json.tool", "--help"],
    ["perl -ne print", "-v"],
    ["awk -f own.sh", "--version"],
    ["PROJECT/node_modules/.bin/lint", "--fix"],
  ];
  for (const [index, outcome] of (await callCommands(t, cases)).entries()) {
    assert.match(outcome, /could read .* as an option/, `${cases[index]}`);
  }
});

test("an input passes where it cannot be an option, and to the user's own script", async (t) => {
  const cases = [
    ["basename --", "-x", "-x"],
    ["basename -a -- a", "-x", "a\n-x"],
    ["env A=1 timeout 60 basename --", "-x", "-x"],
    ["basename", "-", "-"],
    ["basename", "+15550100", "+15550100"],
    ["basename", "a -x", "a -x"],
    ["grep list.txt -e", "-x", "-x"],
    ["find list.txt -mtime", -1, "list.txt"],
    ["printf <%s>", "-x", "<-x>"],
    ["cat", "-x", "-x", { input: "stdin" }],
    ["xargs basename --", "-x", "-x", { input: "stdin" }],
    [["bash", "-euo", "pipefail", "-c", 'echo "got $1"', "bash"], "-x", "got -x"],
    [["env", "--", "sh", "-c", 'echo "got $0"'], "+x", "got +x"],
    [["python3", "-c", "import sys; print(sys.argv[1])"], "-x", "-x"],
    ["PROJECT/own.sh", "-x", "got -x"],
    ["PROJECT/own.cjs", "--version", "got --version"],
    ["sh own.sh", "-x", "got -x"],
    ["nice ./own.sh", "-x", "got -x"],
    ["node --no-warnings own.cjs", "--version", "got --version"],
  ];
  const calls = cases.map(([commandLine, input, , fields]) => [commandLine, input, fields]);
  assert.deepEqual(
    await callCommands(t, calls),
    cases.map(([, , expected]) => expected),
  );
});
