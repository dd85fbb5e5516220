// Ranking quality on real catalogs, with the real model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { listReferenceTools, piTools } from "./catalogs.js";
import { forPi, forServers, unrelated } from "./queries.js";
import { createCatalog, getNames } from "./support.js";

const servers = await listReferenceTools();

/** Returns the fraction of `labelled` queries with a relevant tool among the first five. */
async function measureHitRate({ rankQueries }, labelled, ...flags) {
  const cases = Object.entries(labelled).flatMap(([pattern, queries]) =>
    queries.map((query) => ({ query, relevant: new RegExp(`(^|__)(${pattern})$`) })),
  );
  const found = await rankQueries(
    cases.map(({ query }) => query),
    "--limit",
    "5",
    ...flags,
  );
  const hits = cases.filter(({ relevant }, i) => found[i].some(({ name }) => relevant.test(name)));
  return hits.length / cases.length;
}

for (const [owner, tools, labelled, minHitRate] of [
  ["Pi's", piTools, forPi, 0.65],
  ["the reference servers'", servers, forServers, 0.85],
]) {
  test(`hybrid ranking finds more of ${owner} tools than lexical ranking`, async (t) => {
    const fixture = createCatalog(t, tools);
    const lexical = await measureHitRate(fixture, labelled, "--lexical");
    const hybrid = await measureHitRate(fixture, labelled);
    t.diagnostic(`hit@5: lexical ${lexical.toFixed(3)}, hybrid ${hybrid.toFixed(3)}`);
    assert.ok(hybrid >= minHitRate && hybrid > lexical + 0.1);
  });
}

test("nine in ten unrelated queries load none of Pi's tools", async (t) => {
  const { rankQueries } = createCatalog(t, piTools);
  const measureEmptyRate = async (...flags) =>
    (await rankQueries(unrelated, ...flags)).filter(({ length }) => length === 0).length /
    unrelated.length;
  const [lexical, hybrid] = [await measureEmptyRate("--lexical"), await measureEmptyRate()];
  t.diagnostic(`no match: lexical ${lexical.toFixed(3)}, hybrid ${hybrid.toFixed(3)}`);
  assert.ok(hybrid >= 0.9);
});

test("a shared verb matches only if it is the whole query or the cosine is high", (t) =>
  createCatalog(t, piTools).assertMatches({
    "find a dentist": [],
    "list upcoming holidays": [],
    searching: "find",
    "list a folder": "ls",
    the: [],
  }));

test("weak matches do not fill the limit", (t) =>
  createCatalog(t, servers).assertMatches({
    "make a folder": "mcp__filesystem__create_directory",
    "add two numbers": ["mcp__everything__get_sum"],
  }));

test("terms outside the model's vocabulary match lexically", (t) =>
  createCatalog(t, [
    ...piTools,
    { name: "t1", description: "获取天气预报" },
    {
      name: "t2",
      description: "Drives the cluster.",
      parameters: { description: "As xqzctl does" },
    },
  ]).assertMatches({ 明天的天气: ["t1"], xqzctl: "t2" }));

for (const flags of [[], ["--lexical"]]) {
  test(`every tool comes first for its own name ${flags}`, async (t) => {
    const names = getNames([...piTools, ...servers]);
    const { rankQueries } = createCatalog(t, [...piTools, ...servers]);
    for (const formatName of [(name) => name, (name) => name.split("__").at(-1)]) {
      const found = await rankQueries(names.map(formatName), ...flags);
      assert.deepEqual(
        found.map(([first]) => first.name),
        names,
      );
    }
  });

  test(`a named tool comes before better descriptions ${flags}`, async (t) => {
    const { assertMatches, rankQueries } = createCatalog(t, [
      { name: "read", description: "Opens a file" },
      { name: "news", description: "Read the news: read today's headlines" },
      { name: "get_page", description: "Returns a block of memory" },
      { name: "getPage", description: "Returns a sheet" },
      { name: "browse", description: "Get a page. Use it to get a web page, like get_page." },
    ]);
    await assertMatches(
      {
        get_page: "get_page",
        getPage: "getPage",
        "use tools.getPage() on a web page": "getPage",
        "headlines of today with `read`": "read",
        "the read tool for headlines": "read",
        "read today's headlines": "news",
      },
      ...flags,
    );
    const [both] = await rankQueries(["get_page, getPage"], "--limit", "2", ...flags);
    assert.deepEqual(getNames(both).sort(), ["getPage", "get_page"]);
  });
}
