// Runs the examples of the README and of docs/. docs/contributing.md gives the convention.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";

const root = resolve(import.meta.dirname, "../..");
const build = resolve(root, process.env.TOOLCRIB_BUILD ?? "build");
const FENCE = /^( *)(`{3,})(\w*)(?: title="([^"]+)")?\n(.*?)^\1\2$/gms;

const parseFences = (markdown) =>
  [...markdown.matchAll(FENCE)].map(([, indent, , language, title, body]) => ({
    language,
    title,
    body: body.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));

const parseCommands = (transcript) =>
  transcript
    .split(/^\$ /m)
    .slice(1)
    .map((entry) => entry.match(/^(.*\n(?:>(?: .*)?\n)*)([\s\S]*)/))
    .map(([, command, output]) => ({ command: command.replace(/\n> ?/g, "\n"), output }));

const listAnchors = (markdown) =>
  [...markdown.replace(FENCE, "").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const trimTrailingSpace = (text) => text.replace(/ +$/gm, "").trimEnd();

/** Whether `text` is `expected`, in which "..." stands for anything. */
function matchesTemplate(text, expected) {
  const literals = expected.split("...").map((part) => part.replace(/[^\w\s]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*?")}$`, "s").test(text);
}

function createHomeDirectory(t) {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "toolcrib-docs-")));
  t.after(() => fs.rmSync(home, { recursive: true, force: true }));
  for (const directory of ["project", "node_modules"]) fs.mkdirSync(join(home, directory));
  fs.symlinkSync(root, join(home, "node_modules/toolcrib"));
  return home;
}

function assertCommandOutput({ command, output }, home) {
  const { status, stdout } = spawnSync("bash", ["-c", `exec 2>&1\n${command}`], {
    cwd: join(home, "project"),
    env: {
      HOME: home,
      PATH: [build, dirname(process.execPath), process.env.PATH].join(":"),
      TOOLCRIB_BINARY: join(build, "toolcrib"),
      LANG: "C.UTF-8",
    },
    encoding: "utf8",
    timeout: 60_000,
  });
  const actual = trimTrailingSpace(stdout.replaceAll(home, "~"));
  if (!matchesTemplate(actual, trimTrailingSpace(output)))
    assert.equal(`$ ${command}${actual}`, `$ ${command}${trimTrailingSpace(output)}`);
  assert.equal(status !== 0, /# fails$/m.test(command), `$ ${command}exited with ${status}`);
}

for (const page of fs.globSync(["README.md", "docs/*.md"], { cwd: root }).sort()) {
  const markdown = fs.readFileSync(join(root, page), "utf8");
  const fences = parseFences(markdown);

  if (fences.some(({ language }) => language === "console" || language === "json")) {
    test(`the examples of ${page} produce the documented output`, (t) => {
      const home = createHomeDirectory(t);
      for (const { language, title, body } of fences) {
        if (language === "json") JSON.parse(body);
        if (title)
          writeFiles(home, {
            [title.replace(/^(~\/)?/, (tilde) => (tilde ? "" : "project/"))]: body,
          });
        else if (language === "console")
          for (const each of parseCommands(body)) assertCommandOutput(each, home);
      }
    });
  }

  test(`the links of ${page} resolve`, () => {
    const text = markdown.replace(FENCE, "").replace(/`[^`\n]*`/g, "");
    for (const [link, path, anchor] of text.matchAll(/\]\(([^):#]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(root, dirname(page), path) : join(root, page);
      assert.ok(fs.existsSync(target), link);
      assert.ok(!anchor || listAnchors(fs.readFileSync(target, "utf8")).includes(anchor), link);
    }
  });
}
