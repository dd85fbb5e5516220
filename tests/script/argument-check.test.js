// Arguments are checked against the tool's schema before a call leaves.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openGateway, openShell, startServer } from "../gateway/support.js";
import { createReferenceServerEntry } from "../server/support.js";
import { getContentText } from "../support/harness.js";

const string = { type: "string" };
const integer = { type: "integer" };
const QUERY = {
  type: "object",
  properties: { maxRows: integer, sql: string, order: { enum: ["asc", "desc"] } },
  required: ["sql"],
};

/** Returns the first line of the call's error, without the tool's name. */
async function getCallError(crib, parameters, argument) {
  await crib.setTools({ it: { parameters, run: () => "" } });
  const message = await crib.getErrorMessage(`tools.it(${argument})`);
  return message.split("\n")[0].replace("it did not run: ", "");
}

test("a refusal names each error and gives the signature, and the tool does not run", async (t) => {
  const crib = await openGateway(t, {});
  await crib.setTools({ query: { parameters: QUERY, run: () => assert.fail("the tool ran") } });
  assert.equal(
    await crib.getErrorMessage('tools.query({ max_rows: 5, order: "up" })'),
    'query did not run: args.max_rows is unknown: write maxRows. args.order must be "asc" or ' +
      '"desc". args.sql is required.\ntools.query(args: { sql: string; ' +
      'maxRows?: number; order?: "asc" | "desc" }): Promise<unknown>',
  );
});

test("an error gives its path, and a union that of its closest branch", async (t) => {
  const crib = await openGateway(t, {});
  const createStep = (kind) => ({
    type: "object",
    properties: { kind: { const: kind }, [kind]: string },
    required: ["kind", kind],
  });
  const steps = { items: { oneOf: [createStep("url"), createStep("key"), { type: "null" }] } };
  for (const [schema, argument, expected] of [
    [QUERY, "", "args.sql is required."],
    [QUERY, '"select 1"', "args must be of type object, not string."],
    [
      { properties: { a: QUERY }, additionalProperties: true },
      '{ a: { sql: "", max_rows: 1 } }',
      "args.a.max_rows is unknown: write maxRows.",
    ],
    [QUERY, '{ SQL: "" }', "args.SQL is unknown: write sql."],
    [QUERY, "{ sql: null }", "args.sql must be of type string, not null."],
    [QUERY, '{ sql: "", maxRows: "5" }', "args.maxRows must be of type integer, not string."],
    [QUERY, '{ sql: "", maxRows: 1.5 }', "args.maxRows must be of type integer, not number."],
    [QUERY, '{ x: "x".repeat(5e6) }', "args.sql is required."],
    [{ ...QUERY, additionalProperties: false }, '{ sql: "", limit: 1 }', "args.limit is unknown."],
    [steps, '[null, { kind: "key" }]', "args[1].key is required."],
    [steps, "[1]", "args[0] must be of type object or null, not number."],
    [
      { properties: { next: { $ref: "#" }, id: integer } },
      "{ next: { next: { id: [] } } }",
      "args.next.next.id must be of type integer, not array.",
    ],
  ]) {
    assert.equal(await getCallError(crib, schema, argument), expected);
  }
  assert.match(await getCallError(crib, { items: string }, "Array(99).fill(0)"), /\(94 more\)$/);
});

test("a call goes through where the schema is unclear", async (t) => {
  const crib = await openGateway(t, {});
  const createObject = (property) => ({ properties: { a: property }, required: ["a"] });
  const loop = { allOf: [{ $ref: "#" }, { $ref: "#" }], anyOf: [{ $ref: "#" }] };
  for (const [schema, argument] of [
    [QUERY, '{ sql: "", maxRows: null, comment: 1 }'],
    [QUERY, '{ sql: "", maxRows: 2n ** 70n, max_rows: 1 }'],
    [{ ...QUERY, additionalProperties: true }, '{ sql: "", max_rows: 1 }'],
    [{ ...QUERY, else: { properties: { max_rows: {} } } }, '{ sql: "", max_rows: 1 }'],
    [{ ...QUERY, unevaluatedProperties: { type: "integer" } }, '{ sql: "", max_rows: 1 }'],
    [{ ...QUERY, propertyNames: { pattern: "^[a-z_]+$" } }, '{ sql: "", max_rows: 1 }'],
    [{ allOf: [QUERY], additionalProperties: true }, '{ sql: "", max_rows: 1 }'],
    [{ allOf: [QUERY, { patternProperties: { "^max_": {} } }] }, '{ sql: "", max_rows: 1 }'],
    [{ properties: { id: string } }, '{ _id: "" }'],
    [{ ...createObject({ $ref: "#/$defs/a" }), $defs: { a: { ...string, default: "" } } }, "{}"],
    [createObject({ ...string, "x-nullable": true }), "{ a: null }"],
    [createObject({ ...string, enum: ["x", null] }), "{ a: null }"],
    [createObject({ ...string, default: "" }), "{}"],
    [createObject({ ...string, readOnly: true }), "{}"],
    [createObject({ ...string, nullable: true }), "{ a: null }"],
    [createObject({ type: ["string", "float"] }), "{ a: 1 }"],
    [createObject({ $ref: "other.json", ...string }), "{ a: 1 }"],
    [createObject({ type: "array", enum: ["x"] }), '{ a: ["x"] }'],
    [{ properties: { a: {} }, required: ["renamed"] }, "{}"],
    [{ oneOf: [{}, {}] }, "1"],
    [loop, "{}"],
    [[1], "{}"],
  ]) {
    assert.equal(await getCallError(crib, schema, argument), "no error", JSON.stringify(schema));
  }
});

test("the reply names a key that a successful tool does not declare", async (t) => {
  const crib = await openGateway(t, {});
  const getReplyText = async (parameters, argument) => {
    await crib.setTools({ it: { parameters, run: () => "" } });
    return getContentText(await crib.exec(`text(await tools.it(${argument}))`));
  };
  assert.match(
    await getReplyText(QUERY, '{ sql: "", dryRun: true, cwd: "/" }'),
    /^Script completed.*it ran, but has no parameter for args.dryRun, args.cwd, which/s,
  );
  for (const [schema, argument] of [
    [QUERY, '{ sql: "", maxRows: 1, dryRun: null }'],
    [{ ...QUERY, additionalProperties: true }, '{ sql: "", dryRun: true }'],
    [{ ...QUERY, else: { properties: { dryRun: {} } } }, '{ sql: "", dryRun: true }'],
    [{ type: "object" }, "{ dryRun: true }"],
  ]) {
    assert.match(await getReplyText(schema, argument), /^Script completed\s*$/);
  }
});

test("a server may coerce a quoted value, and the signature follows if it fails", async (t) => {
  const db = await startServer(t, { tools: [{ name: "query", inputSchema: QUERY }] });
  const crib = await openGateway(t, { db, real: createReferenceServerEntry("everything") });
  assert.equal(
    await crib.getResultText('tools.mcp__db__query({ sql: "", maxRows: "5", order: "ASC" })'),
    "query",
  );
  assert.match(
    await crib.getErrorMessage('tools.mcp__db__query({ sql: 1, maxRows: "five" })'),
    /did not run: args.sql must be of type string, not number. args.maxRows must/,
  );
  assert.match(
    await crib.getErrorMessage('tools.mcp__real__get_sum({ a: "1", b: 2 })'),
    /^MCP error.*\nBy the tool's schema, args.a must be of type number.*get_sum\(args: \{/s,
  );

  const { runCommand } = openShell(t, { db });
  const { code, stderr } = await runCommand(["call", "mcp__db__query", '{"maxRows": 1}']);
  assert.notEqual(code, 0);
  assert.match(stderr, /args.sql is required/);
});
