// Requests to the host, and the encoding of their inputs and responses.
(native, requireModule) => {
  "use strict";

  const { kinds } = native;
  const { checkProcessResult } = requireModule("result-checks");
  const { Date, Error, Promise, TypeError, apply, assign, defineProperty, hasOwn } =
    native.builtIns;
  const { isArray, isFiniteNumber, isView, keys, stringify, toTagString } = native.builtIns;
  const pending = { __proto__: null };
  let responseCount = 0;

  const parseExact = (text) => requireModule("json").parse(text);
  const getTag = (value) => apply(toTagString, value, []).slice(8, -1);

  const JSON_TAGS = ["Object", "Array", "String", "Number", "Boolean"];
  const REMEDIES = {
    __proto__: null,
    Promise: "await it",
    Map: "a Map or Set would become {}, so use Object.fromEntries(map)",
    Set: "a Map or Set would become {}, so use [...set]",
  };

  // The name of `value` if JSON would replace it with null or {}, or omit it; else undefined.
  function findLostType(value, original) {
    if (typeof value === "number") return isFiniteNumber(value) ? undefined : `${value}`;
    if (typeof value === "function" || typeof value === "symbol") return `A ${typeof value}`;
    if (value === null) return original instanceof Date ? "An invalid Date" : undefined;
    if (typeof value !== "object") return undefined;
    const tag = getTag(value);
    const isKept = JSON_TAGS.includes(tag) || (!isView(value) && keys(value).length > 0);
    return isKept ? undefined : `A ${tag}`;
  }

  function replaceLossyValue(key, value) {
    if (value instanceof Error) {
      stringify(value); // Throws for a cycle, which the copies would turn into endless recursion.
      return { name: value.name, message: value.message, cause: value.cause, ...value };
    }
    const lostType = findLostType(value, this[key]);
    if (lostType === undefined) return value;
    const location = key === "" ? "" : ` (property ${stringify(key)})`;
    const remedy = REMEDIES[getTag(value)] ?? "use a string, finite number, array, object or null";
    throw new TypeError(`${lostType}${location} cannot be sent as JSON: ${remedy}`);
  }

  // `encode` is like JSON.stringify.
  const toJson = (value, encode) =>
    encode(value, requireModule("is-plain-data")(value, false) ? undefined : replaceLossyValue);

  function sendInput(type, name, input) {
    if (input === undefined) return native.sendRequest(type, kinds.none, name);
    if (typeof input === "string") return native.sendRequest(type, kinds.text, name, input);
    const json = toJson(input, stringify);
    if (json === undefined) throw new TypeError(`A ${typeof input} cannot be sent as JSON`);
    return native.sendRequest(type, kinds.json, name, json);
  }

  // Neither is enumerable, so a result that is stored or passed to a tool is unchanged.
  const textAccessor = {
    __proto__: null,
    get() {
      return requireModule("tool-result").getText(this);
    },
    set(value) {
      defineProperty(this, "text", { value, writable: true, enumerable: true });
    },
    configurable: true,
  };
  const toStringMethod = {
    __proto__: null,
    value() {
      return this.text;
    },
    writable: true,
    configurable: true,
  };

  function addTextAccessor(result) {
    if (!isArray(result?.content) || hasOwn(result, "text")) return result;
    if (!hasOwn(result, "toString")) defineProperty(result, "toString", toStringMethod);
    return defineProperty(result, "text", textAccessor);
  }

  // Adds the accessor to each MCP result within `value`, which has been parsed from JSON.
  function restoreResults(value) {
    if (typeof value !== "object" || value === null) return value;
    if (isArray(value.content) && requireModule("tool-result").isToolResult(value))
      return addTextAccessor(value);
    for (const key of keys(value)) restoreResults(value[key]);
    return value;
  }

  function decodeResponse(error, kind, body, details) {
    if (kind === kinds.text) return body;
    if (kind === kinds.json) return addTextAccessor(parseExact(body));
    if (kind !== kinds.error) return undefined;
    error.message = body;
    if (details !== undefined) addTextAccessor(assign(error, parseExact(details)).result);
    throw error;
  }

  const decodeSyncResponse = (fields) =>
    decodeResponse(new Error(""), fields[0], fields[1], fields[2]);

  return {
    toJson,
    decodeSyncResponse,
    restoreResults,

    requestSync: (type, head) => decodeSyncResponse(native.sendRequestSync(type, kinds.none, head)),

    // The request is sent first, so that the tool runs while the promise is created. If `getInput`
    // throws, nothing is sent and the promise rejects.
    sendRequest(type, name, getInput = () => undefined) {
      let id;
      try {
        id = sendInput(type, name, getInput());
      } catch (thrown) {
        return new Promise((_, reject) => reject(thrown));
      }
      const error = new Error(""); // Created now, so that its stack has the line of the call.
      return new Promise((resolve, reject) => {
        pending[id] = { resolve, reject, error, name };
      });
    },

    getResponseCount: () => responseCount,

    onResponse(id, kind, body, details) {
      responseCount++;
      const { resolve, reject, error, name } = pending[id];
      delete pending[id];
      try {
        const value = decodeResponse(error, kind, body, details);
        resolve(typeof value === "object" ? checkProcessResult(name, value) : value);
      } catch (thrown) {
        reject(thrown);
      }
    },
  };
};
