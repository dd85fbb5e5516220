// The argument check beside Pi's validator, on random schemas. SETS=DIRECTORY adds the schemas of
// the retrieval sets that docs/search.md describes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "@earendil-works/pi-schema";
import { readSets } from "../../bench/support/retrieval.js";
import { LONG_YIELD_PRAGMA } from "../server/support.js";
import { openCrib, runCell } from "../support/harness.js";
import { generateArray, pickRandom } from "../support/random.js";
import { generateSchema, generateValue, isObject } from "./schema-values.js";

const SAMPLES_PER_SCHEMA = 8;
const BATCH_SIZE = 200;
const CALL_EACH = `${LONG_YIELD_PRAGMA}const errors = [];
  for (const [name, value] of JSON.parse(inputs.calls))
    errors.push(await tools[name](value).then(() => null, (error) => error.message));
  await tools.report(errors)`;

/** Adds to each `{ schema, value }` the `error` of a call with it, or null. */
async function callTools(t, samples) {
  const crib = await openCrib(t);
  const outcomes = [];
  for (let start = 0; start < samples.length; start += BATCH_SIZE) {
    const batch = samples.slice(start, start + BATCH_SIZE);
    const schemas = [...new Set(batch.map(({ schema }) => schema))];
    const tools = schemas.map((parameters, i) => [`t${i}`, { parameters, run: () => "" }]);
    const calls = batch.map(({ schema, value }) => [`t${schemas.indexOf(schema)}`, value]);
    const report = (errors) => outcomes.push(...errors.map((error, i) => ({ ...batch[i], error })));
    await crib.setTools({ ...Object.fromEntries(tools), report: { run: report } });
    await runCell(crib, CALL_EACH, { inputs: { calls: JSON.stringify(calls) } });
  }
  assert.equal(outcomes.length, samples.length);
  return outcomes;
}

/** The check ignores patterns, so the samples may too. That only makes the test stricter. */
function compileValidator(schema) {
  const omitPattern = (key, value) =>
    key === "pattern" && typeof value === "string" ? undefined : value;
  return compile(JSON.parse(JSON.stringify(schema, omitPattern)), { unresolvedRefs: "reject" });
}

function generateValidSamples(schema) {
  const validator = compileValidator(schema);
  return generateArray(4 * SAMPLES_PER_SCHEMA, () => generateValue(schema))
    .filter((value) => validator.check(value))
    .slice(0, SAMPLES_PER_SCHEMA)
    .map((value) => ({ schema, value }));
}

/** One missing key, one wrong type and one misspelled key, where the schema clearly forbids them. */
function mutateSample({ schema, value }) {
  const { properties = {}, required = [], additionalProperties, patternProperties } = schema;
  if (!isObject(value) || schema.$ref) return [];

  const keys = Object.keys(value).filter((key) => isObject(properties[key]));
  const omitKey = (key) => Object.fromEntries(Object.entries(value).filter(([k]) => k !== key));
  const isMandatory = (key) =>
    required.includes(key) && !("default" in properties[key]) && !properties[key].readOnly;
  const isScalar = (key) =>
    /^(string|number|integer|boolean)$/.test(properties[key].type) && !properties[key].$ref;
  const misspellKey = (key) => key.replace(/[a-z](?=[a-z]*$)/, (c) => `-${c.toUpperCase()}`);
  const canMisspell = (key) =>
    !additionalProperties && !patternProperties && value[key] !== null && misspellKey(key) !== key;

  return [
    [isMandatory, omitKey],
    [isScalar, (key) => ({ ...value, [key]: {} })],
    [canMisspell, (key) => ({ ...omitKey(key), [misspellKey(key)]: value[key] })],
  ].flatMap(([isEligible, mutate]) =>
    keys.some(isEligible) ? { schema, value: mutate(pickRandom(keys.filter(isEligible))) } : [],
  );
}

const sets = [
  { name: "random schemas", tools: generateArray(300, () => ({ parameters: generateSchema() })) },
  ...(process.env.SETS ? readSets(process.env.SETS) : []),
];

for (const { name, tools } of sets) {
  const schemas = tools.flatMap((tool) => tool.parameters ?? []);

  test(`${name}: valid arguments pass, mutations do not`, { skip: !schemas.length }, async (t) => {
    const samplesBySchema = schemas.map(generateValidSamples).filter(({ length }) => length > 0);
    const samples = samplesBySchema.flat();
    const mutations = samplesBySchema.flatMap((each) => each.slice(0, 2)).flatMap(mutateSample);
    t.diagnostic(
      `${samples.length} valid calls for ${samplesBySchema.length} of ${schemas.length} ` +
        `schemas, and ${mutations.length} mutations`,
    );
    assert.ok(samplesBySchema.length > schemas.length / 2 && mutations.length > 50);

    const refused = (await callTools(t, samples)).find(({ error }) => error !== null);
    assert.equal(refused && JSON.stringify(refused), undefined);
    const passed = (await callTools(t, mutations)).find(({ error }) => !/did not run/.test(error));
    assert.equal(passed && JSON.stringify(passed), undefined);
  });
}
