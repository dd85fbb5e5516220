// new, enable, check and trust.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, createWorkspace, runCli, writeFiles } from "../support/harness.js";
import { defineEchoTool, formatDefinition, prefixPaths } from "./support.js";

test("new writes a definition that passes each argument as it was given", async (t) => {
  const workspace = createWorkspace(t);
  const args = ['a "b"', "c\\d", "e\nf\x7f", "é😀", "--json", "--", "", "'''"];
  assert.equal((await runCli(["new", "show", "--", "printf", "<%s>", ...args], workspace)).code, 0);
  const { stdout } = await runCli(["call", "show", "in"], workspace);
  assert.equal(stdout, `${[...args, "in"].map((arg) => `<${arg}>`).join("")}\n`);

  await runCli(["new", "n", "--stdin", "--description", "Counts", "--", "wc", "-c"], workspace);
  assert.equal((await runCli(["call", "n", "abc"], workspace)).stdout, "3\n");
  assert.match((await runCli(["describe", "n"], workspace)).stdout, /tools\.n\(input\)\s+Counts/);

  await runCli(["new", "count", "--", "sh", "-c", "echo $#", "sh"], workspace);
  assert.equal((await runCli(["call", "count"], workspace)).stdout, "0\n");
  assert.equal((await runCli(["call", "count", ""], workspace)).stdout, "1\n");
});

test("new rejects invalid input and never replaces a file", async (t) => {
  const workspace = createWorkspace(t, { agentFiles: { "dynamic-tools/mine.toml": "# mine" } });
  for (const args of [["../up", "--", "ls"], ["a-b", "--", "ls"], ["a"], ["a", "--", " "]]) {
    assert.equal((await runCli(["new", ...args], workspace)).code, 2);
  }
  assert.equal((await runCli(["new", "mine", "--", "ls"], workspace)).code, 1);
  assert.deepEqual(readdirSync(join(workspace.agentDir, "dynamic-tools")), ["mine.toml"]);
  assert.equal(readFileSync(join(workspace.agentDir, "dynamic-tools/mine.toml"), "utf8"), "# mine");
});

test("new --project names the project's program so that a clone finds it", async (t) => {
  const workspace = createWorkspace(t, { projectFiles: { "bin/hi": "#!/bin/sh\necho hi" } });
  const created = await runCli(["new", "hi", "--project", "--", "./bin/hi"], workspace);
  assert.match(created.stderr, /toolcrib trust/);

  const clone = { ...workspace, cwd: join(workspace.dir, "clone") };
  renameSync(workspace.cwd, clone.cwd);
  await runCli(["trust"], clone);
  assert.equal((await runCli(["call", "hi"], clone)).stdout, "hi\n");
});

test("enable lists tools, copies related tools and keeps the user's edits", async (t) => {
  const workspace = createWorkspace(t);
  const directory = join(workspace.agentDir, "dynamic-tools");
  assert.match((await runCli(["enable"], workspace)).stdout, /^port_info +\S/m);
  assert.match((await runCli(["enable", "prot_info"], workspace)).stderr, /mean port_info/);
  assert.equal((await runCli(["enable", "../examples/vent"], workspace)).code, 1);
  assert.ok(!existsSync(directory));

  assert.equal((await runCli(["enable", "sites"], workspace)).code, 0);
  assert.equal((await runCli(["enable", "sites"], workspace)).code, 0);
  const names = ["sites.toml", "sites_documentation.toml", "sites_publish.toml"];
  assert.deepEqual(readdirSync(directory).sort(), names);

  writeFiles(directory, { "sites.toml": "# mine" });
  assert.equal((await runCli(["enable", "sites"], workspace)).code, 1);
  assert.equal(readFileSync(join(directory, "sites.toml"), "utf8"), "# mine");
});

test("an enabled tool runs from a toolcrib that has moved", async (t) => {
  const workspace = createWorkspace(t);
  await runCli(["enable", "vent"], workspace);

  const moved = join(workspace.dir, "moved");
  mkdirSync(moved);
  for (const name of ["toolcrib", "toolcrib-reaper"]) cpSync(join(build, name), join(moved, name));
  writeFiles(moved, { "toolcrib-vent": "#!/bin/sh\necho upgraded" });
  const args = ["call", "vent", "x", "--agent-dir", workspace.agentDir];
  assert.equal(execFileSync(join(moved, "toolcrib"), args, { encoding: "utf8" }), "upgraded\n");
});

test("check finds each kind of error, and runs nothing", async (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: {
      "toolcrib.toml": "[limit]",
      ...prefixPaths("dynamic-tools", {
        "good.toml": formatDefinition({ command: "touch", args: ["ran"] }),
        "typo.toml": formatDefinition({ command: "ls", timeout: 5 }),
        "gone.toml": formatDefinition({ command: "./gone.mjs" }),
        "bad\x1bname.toml": "",
      }),
    },
    projectFiles: { ".pi/dynamic-tools/own.toml": "x = ", "more/good.toml": defineEchoTool("x") },
  });
  const { code, stdout } = await runCli(["check", "--json", "--tools", "more"], workspace);
  const found = JSON.parse(stdout).findings.map(({ kind, message }) => `${kind} ${message}`);
  const expected = [
    /^broken .*toolcrib\.toml:1: .*mean limits/,
    /^broken .*own\.toml:1: /,
    /^untrusted .*own\.toml:1: .*toolcrib trust/,
    /^broken .*bad\\u001bname\.toml: filename/,
    /^missing .*gone\.toml:2: command not found/,
    /^shadowed .*good\.toml:1: shadowed by .*more\/good\.toml/,
    /^broken .*typo\.toml:3: .*mean timeout_ms/,
  ];
  assert.equal(found.length, expected.length, found.join("\n"));
  for (const [index, pattern] of expected.entries()) assert.match(found[index], pattern);
  assert.equal(code, 1);
  assert.ok(!existsSync(join(workspace.cwd, "ran")));
});

test("check looks for the interpreter in a script's `#!/usr/bin/env` line", async (t) => {
  const lines = { a: "no-such-language -x", b: "sh", c: "-S sh -e", d: "A=1 sh", e: "" };
  const files = Object.entries(lines).flatMap(([name, line]) => [
    [name, `#!/usr/bin/env ${line}\nbody`],
    [`${name}.toml`, formatDefinition({ command: `./${name}` })],
  ]);
  const agentFiles = prefixPaths("dynamic-tools", Object.fromEntries(files));
  const { stdout } = await runCli(["check"], createWorkspace(t, { agentFiles }));
  assert.match(stdout, /^.*a\.toml:2: .*asks for no-such-language, .*\n5 definitions, 1 problem/);
});

test("a relative path resolves from the physical working directory, not from $PWD", async (t) => {
  const workspace = createWorkspace(t, {
    projectFiles: {
      "sub/x": "",
      "bin/hi": "#!/bin/sh\necho hi",
      "more/b.toml": defineEchoTool("b"),
    },
  });
  const link = join(workspace.dir, "link");
  symlinkSync(join(workspace.cwd, "sub"), link);
  const linkedWorkspace = { ...workspace, cwd: link, env: { PWD: link } };
  await runCli(["new", "hi", "--", "../bin/hi"], linkedWorkspace);
  assert.equal((await runCli(["call", "hi"], linkedWorkspace)).stdout, "hi\n");
  assert.equal((await runCli(["call", "b", "--tools", "../more"], linkedWorkspace)).stdout, "b\n");
});

test("check passes when a definition is only shadowed", async (t) => {
  const workspace = createWorkspace(t, {
    agentFiles: { "dynamic-tools/a.toml": defineEchoTool("x") },
    projectFiles: { "more/a.toml": defineEchoTool("y") },
  });
  const { code, stdout } = await runCli(["check", "--tools", "more"], workspace);
  assert.match(stdout, /shadowed by.*\n2 definitions, 0 problems\.\n$/);
  assert.equal(code, 0);
});

test("trust loses no decision to a parallel run, and does not overwrite an invalid file", async (t) => {
  const workspace = createWorkspace(t);
  const path = join(workspace.agentDir, "toolcrib-trust.json");
  const projects = [..."abcdefgh"].map((name) => join(workspace.cwd, name));
  for (const project of projects) mkdirSync(project);
  await Promise.all(projects.map((project) => runCli(["trust", project], workspace)));
  const saved = JSON.parse(readFileSync(path, "utf8"));
  assert.deepEqual(saved.projects, Object.fromEntries(projects.map((project) => [project, true])));
  assert.deepEqual(Object.keys(saved.identities).sort(), projects);

  writeFiles(workspace.agentDir, { "toolcrib-trust.json": "{ oops" });
  assert.equal((await runCli(["trust"], workspace)).code, 1);
  assert.equal(readFileSync(path, "utf8"), "{ oops");
});

test("an option or operand that would have no effect is a usage error", async (t) => {
  const workspace = createWorkspace(t);
  for (const [args, expected] of [
    ["exec -e text(1) --eval text(2)", /--eval takes one value/],
    ["--agent-dir a list --agent-dir=b", /--agent-dir takes one value/],
    ["search x --limit 1 --limit 2", /--limit takes one value/],
    ["setup pi --tools .", /do not apply to pi/],
    ["enable --project", /--project needs the NAME/],
    ["trust --revoke mistyped", /mistyped is not a/],
  ]) {
    const { code, stderr } = await runCli(args.split(" "), workspace);
    assert.match(stderr, expected);
    assert.equal(code, 2);
  }
  for (const args of [
    "list --tools . --tools ..",
    "search x --lexical --limit 1 --limit=1",
    "new a --usage u -- echo --usage v --usage w",
  ]) {
    assert.equal((await runCli(args.split(" "), workspace)).code, 0, args);
  }
});
