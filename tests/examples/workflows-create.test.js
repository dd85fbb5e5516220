import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { build } from "../support/harness.js";
import { ExampleFixture } from "./support/example-fixture.js";

const createInput = (name, body = "Steps") => ({ name, description: "When", body });

test("writes a skill, and replaces it", async (t) => {
  const fixture = new ExampleFixture(t);
  const path = join(fixture.cwd, ".pi/workflows/ship-v2-now/SKILL.md");
  const input = {
    name: " Ship v2 -- now! ",
    description: 'a "b"\n---\nc: d',
    body: "---\r\nname: old\r\n---\r\n\r\n# Go\r\n\r\n---\r\nOn\r\n",
  };

  assert.equal(await fixture.callTool("workflows_create", input), `Workflow created at ${path}`);
  assert.equal(
    fixture.readFile(path),
    '---\nname: "Ship v2 -- now!"\ndescription: "a \\"b\\"\\n---\\nc: d"\n---\n\n# Go\n\n---\nOn\n',
  );
  await fixture.callTool("workflows_create", createInput("ship v2 now", "New"));
  assert.match(fixture.readFile(path), /\n\nNew\n$/);
});

test("a name cannot escape the workflows directory", async (t) => {
  const fixture = new ExampleFixture(t);
  await fixture.callAll(
    "workflows_create",
    ["../../up", "/etc/x", "..", "-a\tb-"].map((name) => createInput(name)),
  );
  assert.deepEqual(readdirSync(join(fixture.cwd, ".pi/workflows")), [
    "a-b",
    "etcx",
    "up",
    "workflow",
  ]);

  symlinkSync(fixture.env.HOME, join(fixture.cwd, ".pi/workflows/out"));
  await fixture.assertRejects("workflows_create", [[createInput("out"), /symbolic link/]]);
});

test("a symbolic link may resolve inside the project, but not outside it", async (t) => {
  for (const link of [".pi", ".pi/workflows"]) {
    const fixture = new ExampleFixture(t);
    const path = join(fixture.cwd, link);
    fixture.writeFiles({ "../project-other/a/SKILL.md": "Mine", "shared/x": "" });
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(`${fixture.cwd}-other`, path);
    await fixture.assertRejects("workflows_create", [[createInput("a"), /symbolic link/]]);

    rmSync(path);
    symlinkSync(join(fixture.cwd, "shared"), path);
    await fixture.callTool("workflows_create", createInput("a"));
    assert.match(fixture.readFile(".pi/workflows/a/SKILL.md"), /Steps/);
  }
});

test("exactly one of several concurrent calls with colliding slugs succeeds", async (t) => {
  const names = [..."甲乙丙丁戊己庚辛"].map((name) => createInput(name, "Steps ".repeat(50_000)));
  const fixture = new ExampleFixture(t);
  const children = names.map(() => spawn(join(build, "toolcrib-workflows-create"), fixture));
  await Promise.all(children.map((child) => once(child, "spawn")));
  // Write every input before closing any stdin, so that the processes run concurrently.
  await Promise.all(
    children.map(
      ({ stdin }, i) => new Promise((done) => stdin.write(JSON.stringify(names[i]), done)),
    ),
  );
  for (const { stdin } of children) stdin.end();
  const codes = await Promise.all(children.map(async (child) => (await once(child, "exit"))[0]));

  assert.deepEqual(codes.toSorted(), [0, 1, 1, 1, 1, 1, 1, 1]);
  assert.ok(
    fixture.readFile(".pi/workflows/workflow/SKILL.md").includes(names[codes.indexOf(0)].name),
  );
});

test("different names that share a slug do not replace one another", async (t) => {
  const fixture = new ExampleFixture(t);
  await fixture.callTool("workflows_create", createInput("发布"));
  await fixture.callTool("workflows_create", createInput("发布", "Again"));
  await fixture.assertRejects("workflows_create", [
    [createInput("回滚"), /contains another workflow/],
  ]);
  assert.match(fixture.readFile(".pi/workflows/workflow/SKILL.md"), /Again/);

  await fixture.callAll("workflows_create", [createInput("Build C++"), createInput("Ship it!")]);
  const others = ["Build C#", "Build C"].map((name) => [
    createInput(name),
    /contains another workflow/,
  ]);
  await fixture.assertRejects("workflows_create", others);
  await fixture.callTool("workflows_create", createInput("ship it", "Again"));
  assert.match(fixture.readFile(".pi/workflows/ship-it/SKILL.md"), /Again/);
});

test("concurrent calls leave one complete file", async (t) => {
  const fixture = new ExampleFixture(t);
  const bodies = Array.from({ length: 12 }, (_, i) => `${i},`.repeat(30_000));
  await fixture.callAll(
    "workflows_create",
    bodies.map((body) => createInput("same", body)),
  );

  assert.deepEqual(readdirSync(join(fixture.cwd, ".pi/workflows/same")), ["SKILL.md"]);
  assert.ok(
    bodies.includes(fixture.readFile(".pi/workflows/same/SKILL.md").split("\n\n")[1].trimEnd()),
  );
});

test("invalid input gives a one-line error and modifies no file", async (t) => {
  await new ExampleFixture(t).assertRejects("workflows_create", [
    [{ name: "a", body: "b" }, /^workflows_create: description must be a non-empty string$/],
    [createInput("a", "---\nname: b\n---"), /more than frontmatter/],
    [createInput("a".repeat(300)), /at most 200/],
    [{ ...createInput("a"), path: "/x" }, /unknown field: path/],
  ]);
});
