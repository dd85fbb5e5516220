import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import { definitions, ExampleFixture } from "./support/example-fixture.js";

const formatSkill = (frontmatter, body = "Body") => `---\n${frontmatter}\n---\n\n${body}\n`;

/** more-skills/ is a sibling of the definition's directory. */
function createSkillFixture(t, files) {
  const fixture = new ExampleFixture(t);
  fixture.tools = join(fixture.root, "tools");
  mkdirSync(fixture.tools);
  copyFileSync(join(definitions, "more_skills.toml"), join(fixture.tools, "more_skills.toml"));
  if (files) writeFiles(join(fixture.root, "more-skills"), files);
  return fixture;
}

test("lists by category, and returns a body", async (t) => {
  const fixture = createSkillFixture(t, {
    "loose/SKILL.md": formatSkill("description: Loose"),
    "web-work/z/SKILL.MD": formatSkill("name: css\ndescription: Style", "# CSS\n\n---\n\nRules"),
    "web-work/html/SKILL.md": formatSkill("description: Mark up"),
    "art/draw/SKILL.md": formatSkill("description: Draw"),
    ".hidden/SKILL.md": formatSkill("description: Hidden"),
    "README.md": "Not a skill",
    "../elsewhere/SKILL.md": formatSkill("description: Linked"),
  });
  symlinkSync("../elsewhere", join(fixture.root, "more-skills/linked"));

  assert.deepEqual(await fixture.callAll("more_skills", ["list", " css\n"]), [
    "# ART\n- draw: Draw\n# WEB WORK\n- css: Style\n- html: Mark up\n# OTHER\n- linked: Linked\n- loose: Loose",
    "# CSS\n\n---\n\nRules",
  ]);
});

test("parses each frontmatter scalar style", async (t) => {
  const forms = [
    [formatSkill("description: Use when: C# fails # note"), "Use when: C# fails"],
    [formatSkill('description: "a \\"b\\"\\n\\u00e9 # c" # note'), 'a "b" é # c'],
    [formatSkill("description: 'it''s'"), "it's"],
    [formatSkill("description: Old Mac").replaceAll("\n", "\r"), "Old Mac"],
    [formatSkill('description: "Quoted" start'), '"Quoted" start'],
    [formatSkill("description: >-\n  one\n\n  two # kept\nother: x"), "one two # kept"],
    [formatSkill("description: |\n  one\n  name: two"), "one name: two"],
    [formatSkill("meta:\n  description: inner\ndescription:\n  on two\n  lines"), "on two lines"],
    ["\uFEFF---  \r\ndescription : saved on Windows\r\n...\r\nBody", "saved on Windows"],
  ];
  const fixture = createSkillFixture(
    t,
    Object.fromEntries(forms.map(([text], i) => [`s${i}/SKILL.md`, text])),
  );
  assert.deepEqual(
    (await fixture.callTool("more_skills", "list")).split("\n").slice(1),
    forms.map(([, description], i) => `- s${i}: ${description}`),
  );
});

test("an invalid skill does not affect the others", async (t) => {
  const fixture = createSkillFixture(t, {
    "good/SKILL.md": formatSkill("description: Good"),
    "bare/SKILL.md": "No frontmatter",
    "vague/SKILL.md": formatSkill("name: vague"),
    "empty/SKILL.md": formatSkill("description: Empty", ""),
    "Bad_Name/SKILL.md": formatSkill("description: x"),
    "list/SKILL.md": formatSkill("description: x"),
    "both/SKILL.md": formatSkill("description: x"),
    "both/SKILL.MD": formatSkill("description: x"),
    "a/twin/SKILL.md": formatSkill("description: x"),
    "b/twin/SKILL.md": formatSkill("description: x"),
  });
  const [list, good] = await fixture.callAll("more_skills", ["list", "good"]);

  assert.equal(good, "Body");
  assert.match(list, /^# OTHER\n- good: Good(\nSkipped \S+: .+){8}$/);
  await fixture.assertRejects("more_skills", [
    ["bare", /bare cannot be used: it must start with frontmatter/],
    ["twin", /twin has the same name/],
    [
      "../more-skills/good",
      /^Unknown additional skill "\.\.\/more-skills\/good"\. Available names: good\. /,
    ],
    [" ", /^Pass "list"/],
  ]);
});

test("a missing skill directory gives an empty list", async (t) => {
  const fixture = createSkillFixture(t);
  assert.equal(await fixture.callTool("more_skills", "list"), "No additional skills available.");
  await fixture.assertRejects("more_skills", [["x", /Available names: none\./]]);
});

test("stays within the output limit", async (t) => {
  const skills = Array.from({ length: 60 }, (_, i) => [
    `s${i}/SKILL.md`,
    formatSkill(`description: ${"é".repeat(1000)}`),
  ]);
  const fixture = createSkillFixture(t, {
    ...Object.fromEntries(skills),
    "huge/SKILL.md": formatSkill("description: x", "y".repeat(49_153)),
  });

  assert.equal((await fixture.callTool("more_skills", "list")).match(/^- \w+$/gm).length, 61);
  await fixture.assertRejects("more_skills", [["huge", /longer than 49152 bytes/]]);
});
