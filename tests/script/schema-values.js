// Seeded random JSON Schemas, and values that a schema is likely to accept.
import { generateArray, generateRandomInt, pickRandom } from "../support/random.js";

const MAX_DEPTH = 6;
const MAX_VALUE_COUNT = 300; // a recursive schema may have no finite value
const KEYS = ["a", "b", "id", "maxRows", "é\n", ""];
const TYPES = ["string", "number", "integer", "boolean", "null", "array", "object"];
const STRINGS = ["", "x", "5", "true", 'a"\\\n', "é😀", "nul\0"];

let valueCount = 0;

const flipCoin = () => generateRandomInt(2) === 0;
const generateObject = (keys, createValue) =>
  Object.fromEntries(keys.map((key) => [key, createValue(key)]));
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A schema whose `$ref`s point to `#` or to `#/$defs/item`, and never form a loop in place. */
function generateSubschema(depth) {
  const generateChild = () => generateSubschema(depth + 1);
  const generateMember = () =>
    generateRandomInt(6) === 0 ? { $ref: pickRandom(["#", "#/$defs/item"]) } : generateChild();
  const generateBranches = () => generateArray(1 + generateRandomInt(3), generateChild);
  const leaves = [
    () => ({ type: pickRandom(TYPES) }),
    () => ({ type: [pickRandom(TYPES), "null"] }),
    () => ({ enum: generateArray(3, () => generateValue(true)) }),
    () => ({ const: pickRandom(STRINGS) }),
    () => ({}),
  ];
  const containers = [
    () => ({ type: "array", items: generateMember() }),
    () => ({ prefixItems: generateBranches(), items: generateMember() }),
    () => ({ properties: generateObject(KEYS.filter(flipCoin), generateMember) }),
    () => ({ required: KEYS.filter(flipCoin) }),
    () => ({ additionalProperties: flipCoin() ? flipCoin() : generateMember() }),
    () => ({ patternProperties: { "^[ab]": generateMember() } }),
    () => ({ [pickRandom(["allOf", "anyOf", "oneOf"])]: generateBranches() }),
    () => ({ [pickRandom(["not", "if", "else"])]: generateChild() }),
  ];
  if (depth > 2 || (depth > 0 && flipCoin())) return pickRandom(leaves)();
  return Object.assign(
    {},
    ...generateArray(1 + generateRandomInt(4), () => pickRandom(containers)()),
  );
}

export const generateSchema = () => ({
  ...generateSubschema(0),
  $defs: { item: generateSubschema(1) },
});

function resolveReference(reference, root) {
  const unescapeSegment = (segment) => segment.replaceAll("~1", "/").replaceAll("~0", "~");
  const segments = decodeURIComponent(reference).split("/").slice(1).map(unescapeSegment);
  return segments.reduce((parent, segment) => parent?.[segment], root);
}

function mergeSchemas(first, second) {
  if (!isObject(second)) return first;
  const merged = { ...first, ...second };
  if (merged.properties) merged.properties = { ...first.properties, ...second.properties };
  if (merged.required) merged.required = [first.required ?? [], second.required ?? []].flat();
  return merged;
}

/** Inlines the `$ref`, every `allOf` member and one random branch of each union. */
function flattenSchema(schema, root, depth) {
  if (!isObject(schema) || depth > 4 * MAX_DEPTH) return {};
  const { $ref, allOf = [], anyOf, oneOf, ...rest } = schema;
  const parts = [$ref && resolveReference($ref, root), ...allOf];
  for (const branches of [anyOf, oneOf]) if (branches?.length) parts.push(pickRandom(branches));
  return parts.map((part) => flattenSchema(part, root, depth + 1)).reduce(mergeSchemas, rest);
}

function generateNumber({ minimum = 1, maximum = 1e21, exclusiveMinimum = -1 }, isInteger) {
  const lowest = Math.max(minimum, exclusiveMinimum + 1);
  return Math.min(pickRandom([lowest, maximum, lowest + (isInteger ? 1 : 0.5)]), maximum);
}

function generateMembers(schema, generateChild, isMinimal) {
  const { properties = {}, required, additionalProperties = true } = schema;
  const extraKeys = additionalProperties === false ? [] : [pickRandom([...KEYS, "extra"])];
  const optionalKeys = [...Object.keys(properties), ...extraKeys];
  const isChosen = () =>
    !isMinimal && generateRandomInt(Math.max(2, optionalKeys.length >> 2)) === 0;
  return generateObject(
    [...(Array.isArray(required) ? required : []), ...optionalKeys.filter(isChosen)],
    (key) => generateChild(properties[key] ?? additionalProperties),
  );
}

/** Ignores patterns and conditions, so the caller must validate the result. */
export function generateValue(subschema, root = subschema, depth = 0) {
  if (depth === 0) valueCount = 0;
  if (depth > 2 * MAX_DEPTH || valueCount++ > MAX_VALUE_COUNT) return null;
  const schema = flattenSchema(subschema, root, depth);
  const generateChild = (child) => generateValue(child, root, depth + 1);
  const isMinimal = depth >= MAX_DEPTH;
  const impliedType = (schema.properties || schema.required) && "object";
  const type = pickRandom([schema.type ?? impliedType ?? (schema.items ? "array" : TYPES)].flat());

  if ("const" in schema) return schema.const;
  if (schema.enum?.length) return pickRandom(schema.enum);
  switch (type) {
    case "object":
      return generateMembers(schema, generateChild, isMinimal);
    case "array": {
      const prefix = schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : []);
      const length = (schema.minItems ?? 0) + (isMinimal ? 0 : generateRandomInt(3));
      return generateArray(Math.min(length, schema.maxItems ?? length), (_, i) =>
        generateChild(prefix[i] ?? schema.items),
      );
    }
    case "number":
    case "integer":
      return generateNumber(schema, type === "integer");
    case "boolean":
      return flipCoin();
    case "null":
      return null;
    default:
      return pickRandom(STRINGS)
        .padEnd(schema.minLength ?? 0, "x")
        .slice(0, schema.maxLength)
        .toWellFormed();
  }
}
