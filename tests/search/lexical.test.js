// Lexical ranking, without the model.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createCatalog, formatJsonLines, getNames, openHost, parseJsonLines } from "./support.js";

const createLexicalCatalog = (t, tools) => createCatalog(t, tools, { model: false });
const createTools = (texts) =>
  Object.entries(texts).map(([name, description]) => ({ name, description }));
const createSchema = (properties, extraKeywords) => ({
  type: "object",
  properties,
  ...extraKeywords,
});

test("a term is weighted by its field: name, first sentence, rest, parameter, help", (t) =>
  createLexicalCatalog(t, [
    {
      name: "a1",
      description: "Alpha. Beta.",
      parameters: createSchema({ gamma: { description: "otter" } }),
    },
    {
      name: "a2",
      description: "Alpha. Beta.",
      parameters: createSchema({ otter: { description: "delta" } }),
    },
    {
      name: "a3",
      description: "Alpha.\u00a0Otter.",
      parameters: createSchema({ gamma: { description: "delta" } }),
    },
    {
      name: "a4",
      description: "Otter. Beta.",
      parameters: createSchema({ gamma: { description: "delta" } }),
    },
    {
      name: "otter_x",
      description: "Beta.",
      parameters: createSchema({ gamma: { description: "delta" } }),
    },
  ]).assertMatches({ otters: ["otter_x", "a4", "a3", "a2", "a1"] }));

test("stems, prefixes and the parts of compounds match", (t) =>
  createLexicalCatalog(t, [
    ...createTools({
      t1: "Deploys repositories",
      t2: "Runs a kubernetes job",
      parseHTTPHeader: "",
    }),
    { name: "mcp__GitHub__list_pull_requests" },
    { name: "t3", namespace: "mcp__jira" },
  ]).assertMatches({
    "deploying repository": ["t1"],
    kub: ["t2"],
    ku: [],
    http: ["parseHTTPHeader"],
    "pull-request": ["mcp__GitHub__list_pull_requests"],
    github: ["mcp__GitHub__list_pull_requests"],
    jira: ["t3"],
    mcp: [],
  }));

test("case, accents and width are folded, and unspaced scripts match by pairs", (t) =>
  createLexicalCatalog(
    t,
    createTools({ t1: "Café Straße", t2: "ΟΔΟΣ Привет", t3: "获取天气预报", t4: "ファイルを読む" }),
  ).assertMatches({
    CAFE: ["t1"],
    "cafe\u0301": ["t1"],
    ｓｔｒａｓｓｅ: ["t1"],
    οδος: ["t2"],
    ПРИВЕТ: ["t2"],
    明天的天气: ["t3"],
    气天: [],
    ﾌｧｲﾙ: ["t4"],
  }));

test("stop words match nothing, but distinguish names", (t) =>
  createLexicalCatalog(
    t,
    createTools({ turn_off: "The lamp is dark", turn_on: "The lamp is lit" }),
  ).assertMatches({
    the: [],
    "is it on": [],
    "": [],
    " ?! ": [],
    "turn the lamp on": "turn_on",
    "turn the lamp off": "turn_off",
  }));

test("rare words outweigh common ones, and weak matches are left out", async (t) => {
  const common = Array.from({ length: 30 }, (_, i) => ({ name: `t${i}`, description: "A record" }));
  const { assertMatches, rankQueries } = createLexicalCatalog(t, [
    ...common,
    { name: "rare", description: "An invoice" },
  ]);
  await assertMatches({ "invoice record": ["rare"] });
  assert.equal((await rankQueries(["record"]))[0].length, 8);
  assert.equal((await rankQueries(["record"], "--limit", "20"))[0].length, 20);
});

test("schemas are read through references, unions, lists and cycles", (t) =>
  createLexicalCatalog(t, [
    {
      name: "deep",
      parameters: createSchema(
        { node: { $ref: "#/$defs/a~1b" }, far: { $ref: "other.json#/$defs/unused" } },
        {
          $defs: {
            "a/b": createSchema({
              next: { $ref: "#/$defs/a~1b" },
              pets: { items: { anyOf: [{ enum: ["walrus", 3] }, { const: "heron" }] } },
            }),
            unused: { description: "badger" },
          },
        },
      ),
    },
  ]).assertMatches({ pets: ["deep"], walrus: ["deep"], heron: ["deep"], badger: [], object: [] }));

test("a tool with an invalid schema is still indexed, with a warning", async (t) => {
  const invalidSchemas = [
    { properties: 7 },
    { properties: [{}], enum: "x", $ref: 1 },
    { $ref: "#/%zz/no" },
  ];
  const { runSearch, assertMatches } = createLexicalCatalog(
    t,
    `{"name": "cut", "description": "walrus", "parameters": {"properties": {"a": \n` +
      `{"name": "wrong", "description": "heron", "parameters": "text"}\n` +
      `{"name": "deep", "description": "badger", "parameters": ${'{"items":'.repeat(9999)}1${"}".repeat(9999)}}\n` +
      formatJsonLines(
        invalidSchemas.map((parameters, i) => ({
          name: `odd${i}`,
          description: "stoat \ud800",
          parameters,
        })),
      ) +
      formatJsonLines([{ name: "good", parameters: createSchema({ otter: {} }) }]),
  );
  await assertMatches({
    walrus: ["cut"],
    heron: ["wrong"],
    badger: ["deep"],
    stoat: ["odd0", "odd1", "odd2"],
    otter: ["good"],
  });
  const { stderr } = await runSearch("otter");
  assert.match(stderr, /tools.jsonl:1: bad JSON; cut is found only by what could be read/);
  assert.match(stderr, /tools.jsonl:2: "parameters" is no JSON Schema; wrong is found without it/);
});

test("of two tools with one name the first is used, with a warning", async (t) => {
  const { runSearch } = createLexicalCatalog(t, [
    ...createTools({ pet: "A walrus" }),
    ...createTools({ pet: "A heron" }),
  ]);
  const { code, stdout, stderr } = await runSearch("pet");
  assert.deepEqual([code, stdout], [0, "pet  A walrus\n"]);
  assert.match(stderr, /second tool called pet is left out/);
});

test("a file with a BOM, other line ends and blank lines reads like a clean one", async (t) => {
  for (const end of ["\r\n", "\r"]) {
    const text = `\ufeff{"name": "walrus"}${end}${end}  {"name": "heron"}`;
    await createLexicalCatalog(t, text).assertMatches({ walrus: ["walrus"], heron: ["heron"] });
  }
});

test("bad files and options are rejected with their cause", async (t) => {
  const { dir, runSearch } = createLexicalCatalog(t, [{ name: "good" }]);
  const assertRejected = async (code, pattern, ...args) => {
    const result = await runSearch(...args);
    assert.deepEqual([result.code, result.stdout], [code, ""]);
    assert.match(result.stderr, pattern);
  };
  await assertRejected(2, /either a query or --queries/);
  await assertRejected(2, /--limit must be 1 or more/, "good", "--limit", "0");
  await assertRejected(1, /tools.jsonl:1: .* with a "query"/, "--queries", "tools.jsonl");
  await assertRejected(1, /absent.*No such file/, "--queries", "absent");
  for (const [content, pattern] of [
    [Buffer.from('{"name": "a"}', "utf16le"), /UTF-16.*save it as UTF-8/],
    [Buffer.from('{"name": "é"}', "latin1"), /tools.jsonl:1: this is not UTF-8/],
    ['{"name": "a"}\n[]', /tools.jsonl:2: .* with a "name"/],
  ]) {
    writeFileSync(join(dir, "tools.jsonl"), content);
    await assertRejected(1, pattern, "a");
  }
});

test("the table escapes a description's control characters; --json gives scores", async (t) => {
  const { runSearch } = createLexicalCatalog(
    t,
    createTools({ walrus: "Rings\x1b[2J the bell\nSecond line" }),
  );
  const { stdout } = await runSearch("bell");
  assert.match(stdout, /^walrus {2}Rings\S+ the bell\n$/);
  assert.ok(!stdout.includes("\x1b"));
  const [{ query, matches }] = parseJsonLines((await runSearch("--json", "the", "bell")).stdout);
  assert.deepEqual(
    [query, getNames(matches), matches[0].score > 0],
    ["the bell", ["walrus"], true],
  );
});

test("after any edits, the index ranks as a new one does", async (t) => {
  const words = "otter walrus heron badger stoat weasel marten ferret beaver vole".split(" ");
  let state = 7;
  const getRandomInteger = (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  const generatePhrase = () =>
    Array.from({ length: 1 + getRandomInteger(4) }, () => words[getRandomInteger(10)]).join(" ");
  const crib = await openHost(t, createLexicalCatalog(t, []).env);
  const tools = new Map();

  for (let round = 0; round < 12; round++) {
    if (round === 6) tools.clear();
    for (let edit = round === 6 ? 0 : 12; edit > 0; edit--) {
      const name = `${words[getRandomInteger(10)]}_${getRandomInteger(3)}`;
      if (getRandomInteger(3) === 0) tools.delete(name);
      else tools.set(name, { name, description: generatePhrase() });
    }
    await crib.setToolList([...tools.values()]);
    const queries = [
      generatePhrase(),
      generatePhrase(),
      "wea",
      `${words[getRandomInteger(10)]}_${getRandomInteger(3)}`,
    ];
    const rebuilt = await createLexicalCatalog(t, [...tools.values()]).rankQueries(queries);
    for (const [i, query] of queries.entries()) {
      const incremental = await crib.search(query);
      assert.deepEqual(getNames(incremental), getNames(rebuilt[i]), `round ${round}: ${query}`);
      assert.ok(
        incremental.every(({ score }, index) => Math.abs(score - rebuilt[i][index].score) < 0.001),
      );
    }
  }
});
