// A tool's input and result as the body of a frame. An integer that a Number would change is a
// BigInt.
import { Kind } from "./wire.ts";

// TypeScript's library does not declare JSON.rawJSON yet.
const { rawJSON } = JSON as JSON & { rawJSON(text: string): unknown };

// This also matches inside strings.
const LONG_INTEGER = /(?<![\d.])-?\d{16,}(?![\d."])/g;
const MAX_CAUSE_DEPTH = 3;
const JSON_TAGS = new Set(["Object", "Array", "String", "Number", "Boolean"]);

/** Whether a Number differs from the literal `source` in value or in digits. */
function needsBigInt(source: string): boolean {
  const value = Number(source);
  if (Number.isSafeInteger(value) || !/^-?\d+$/.test(source)) return false;
  return String(value) !== source || BigInt(value) !== BigInt(source);
}

function reviveBigInt(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = typeof value === "number" ? context?.source : undefined;
  return source !== undefined && needsBigInt(source) ? BigInt(source) : value;
}

export function parseExact(json: string): unknown {
  // A reviver makes parsing many times slower.
  const hasBigInt = json.matchAll(LONG_INTEGER).some(([source]) => needsBigInt(source));
  return JSON.parse(json, hasBigInt ? reviveBigInt : undefined);
}

export function stringifyExact(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_key, member: unknown) =>
      typeof member === "bigint" ? rawJSON(String(member)) : member,
    );
  }
}

/** Throws if JSON would replace a part of `value`, which has no cycle, with null or {}. */
function assertJsonValue(value: unknown): void {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`The tool returned ${value}, which JSON would make null`);
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) {
    throw new TypeError("The tool returned an invalid Date, which JSON would make null");
  }
  if (typeof value !== "object" || value === null || "toJSON" in value) return;
  const members = Array.isArray(value) ? value : Object.values(value);
  if (members.length === 0) {
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (JSON_TAGS.has(tag)) return;
    throw new TypeError(`The tool returned a ${tag}, which JSON would make {}`);
  }
  for (const member of members) assertJsonValue(member);
}

export interface EncodedValue {
  flags: number;
  body: string;
}

export function encodeValue(value: unknown): EncodedValue {
  if (typeof value === "string") return { flags: Kind.text, body: value };
  const json = stringifyExact(value);
  if (json !== undefined && /null|\{\}/.test(json)) assertJsonValue(value);
  return json === undefined ? { flags: Kind.none, body: "" } : { flags: Kind.json, body: json };
}

export async function encodeError(error: unknown): Promise<EncodedValue> {
  return { flags: Kind.error, body: await describeError(error, MAX_CAUSE_DEPTH) };
}

/** The message of `error` and of its causes: Node's "fetch failed" has the reason only there. */
async function describeError(error: unknown, causeDepth: number): Promise<string> {
  if (typeof error === "string") return error;
  if (error instanceof Error) {
    const cause: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
    const message = String(error.message || error.name);
    if (cause === undefined || causeDepth === 0) return message;
    return `${message}\nCaused by: ${await describeError(cause, causeDepth - 1)}`;
  }
  const { inspect } = await import("node:util"); // This takes as long as all our other imports.
  return inspect(error);
}

export function decodeValue({ flags, body }: EncodedValue): unknown {
  if (flags === Kind.text) return body;
  return flags === Kind.json ? parseExact(body) : undefined;
}
