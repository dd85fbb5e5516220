// The directories of src/ depend on one another as docs/architecture.md says, without cycles.
import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";

const root = resolve(import.meta.dirname, "../..");
const readText = (path) => readFileSync(join(root, path), "utf8");
const findNames = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
const listSources = (directory) => globSync(`${directory}/**/*.{c,h,cpp}`, { cwd: root });

test("each directory includes only from the directories of its row, which are below it", () => {
  const rows = [...readText("docs/architecture.md").matchAll(/^\| `(\w+)` \|.*\|(.*)\|$/gm)];
  const order = rows.map(([, directory]) => directory);
  const directories = readdirSync(join(root, "src")).filter((name) => name !== "meson.build");
  assert.deepEqual(order.toSorted(), directories);

  for (const [, directory, listed] of rows) {
    const code = listSources(`src/${directory}`).map(readText).join("");
    const allowed = [directory, ...findNames(listed, /`(\w+)`/g)];
    for (const name of findNames(code, /^#include "(\w+)\//gm)) {
      assert.ok(allowed.includes(name), `${directory} includes from ${name}`);
      assert.ok(order.indexOf(name) >= order.indexOf(directory), `${name} is above ${directory}`);
    }
  }
});

test("no two files call each other, directly or through others", () => {
  const files = listSources("src").filter((path) => !path.endsWith(".h"));
  const code = new Map(files.map((path) => [path, readText(path).replace(/\/\*.*?\*\//gs, "")]));
  const definingFiles = new Map(
    files.flatMap((path) =>
      findNames(code.get(path), /^(crib_\w+) \(/gm).map((name) => [name, path]),
    ),
  );
  const visited = new Set();

  function visitFile(path, callers) {
    assert.ok(!callers.includes(path), [...callers.slice(callers.indexOf(path)), path].join(" → "));
    if (visited.has(path)) return;
    visited.add(path);
    for (const name of findNames(code.get(path), /\b(crib_\w+)/g)) {
      const callee = definingFiles.get(name);
      if (callee !== undefined && callee !== path) visitFile(callee, [...callers, path]);
    }
  }
  assert.ok(definingFiles.size > 0);
  for (const path of files) visitFile(path, []);
});
