// Values as text. Data is compact JSON; a value that JSON would omit or print as {} is described.
(_native, requireModule) => {
  "use strict";
  const isPlainData = requireModule("is-plain-data");
  const { stringify } = JSON;
  const { keys } = Object;
  const PROMISE = "[Promise: await it to get its value]";

  // The JSON of any value that contains a tool result or Base64 matches this.
  const MCP_MEMBER = /"content":\[[{\]]|"mimeType":"|"blob":"/;

  const getTag = (value) => Object.prototype.toString.call(value).slice(8, -1);

  const formatFunction = (value) => `[Function ${value.name || "(anonymous)"}]`;

  // Only console.log prints -0 and the values that JSON omits.
  function formatPrimitiveStrictly(value) {
    if (typeof value === "function") return formatFunction(value);
    return Object.is(value, -0) ? "-0" : String(value);
  }

  // `state` is {path, onCycle, isStrict, results, images}, of which the last two collect the tool
  // results and the images that it passes. Like JSON.stringify, it gives undefined for what an object
  // omits.
  function formatValue(value, state, key = "") {
    if (typeof value === "string" || value === null) return stringify(value);
    if (typeof value !== "object") {
      if (state.isStrict) return formatPrimitiveStrictly(value);
      const isNumeric = typeof value === "number" || typeof value === "bigint";
      return isNumeric ? String(value) : stringify(value);
    }
    if (state.path.has(value)) return state.onCycle(key);
    state.path.add(value);
    const text = formatObject(value, state, key);
    state.path.delete(value);
    return text;
  }

  const formatItem = (value, state, key) => formatValue(value, state, key) ?? String(value);

  function formatBase64(data, state) {
    if (state.images?.includes(data) === false) state.images.push(data);
    return `[${data.length} characters of Base64]`;
  }

  const isToolResult = (value) =>
    Array.isArray(value?.content) && requireModule("tool-result").isToolResult(value);

  // A result's text cannot be inside JSON unescaped, so it follows under this label.
  function labelResult(result, { results }) {
    if (!results.has(result)) results.set(result, `<result ${results.size}>`);
    return results.get(result);
  }

  function formatMembers(object, names, state) {
    const members = [];
    for (const name of names) {
      const isBase64 =
        (name === "data" || name === "blob") &&
        requireModule("tool-result").isBase64Member(object, name);
      const text = isBase64
        ? formatBase64(object[name], state)
        : formatValue(object[name], state, name);
      if (text !== undefined) members.push(`${stringify(name)}:${text}`);
    }
    return `{${members.join(",")}}`;
  }

  function formatError(error, state) {
    const hidden = ["cause", "errors"].filter((name) => Object.hasOwn(error, name));
    const names = new Set([...keys(error), ...hidden]).difference(new Set(["name", "message"]));
    if (
      isToolResult(error.result) &&
      keys(error.result).every((name) => name !== "structuredContent") &&
      error.result.content.length === 1 &&
      error.result.text === error.message
    )
      names.delete("result");
    const members = formatMembers(error, names, state);
    return Error.prototype.toString.call(error) + (members === "{}" ? "" : ` ${members}`);
  }

  function formatObject(value, state, key) {
    if (JSON.isRawJSON(value)) return value.rawJSON;
    if (getTag(value) === "Date" && Number.isNaN(+value)) return "Invalid Date";
    if (typeof value.toJSON === "function") {
      const json = value.toJSON(key);
      if (json !== value) return formatValue(json, state, key);
    }
    if (Array.isArray(value))
      return `[${Array.from(value, (item, i) => formatValue(item, state, String(i)) ?? "null").join(",")}]`;
    if (value instanceof Error) return formatError(value, state);
    if (isToolResult(value)) return labelResult(value, state);
    if (value instanceof Map) {
      const entries = Array.from(
        value,
        ([k, v]) => `${formatItem(k, state)} => ${formatItem(v, state)}`,
      );
      return `Map(${value.size}) {${entries.join(", ")}}`;
    }
    if (value instanceof Set)
      return `Set(${value.size}) {${Array.from(value, (item) => formatItem(item, state)).join(", ")}}`;
    return formatBuiltIn(value) ?? formatMembers(value, keys(value), state);
  }

  function formatBuiltIn(value) {
    if (value instanceof Promise) return PROMISE;
    if (value instanceof RegExp) return String(value);
    if (value instanceof ArrayBuffer) return formatElements("ArrayBuffer", new Uint8Array(value));
    if (value instanceof DataView)
      return formatElements(
        "DataView",
        new Uint8Array(value.buffer, value.byteOffset, value.byteLength),
      );
    if (ArrayBuffer.isView(value)) return formatElements(getTag(value), value);

    const tag = getTag(value);
    if (tag === "URLSearchParams") return `${tag} ${stringify(String(value))}`;
    if (tag === "String" || tag === "Number" || tag === "Boolean") return stringify(value);
    if (tag === "Object" || keys(value).length > 0) return undefined;
    return value instanceof Iterator
      ? `[${tag}: spread it, as in [...it], to get its items]`
      : `[${tag}]`;
  }

  const formatElements = (tag, elements) => `${tag}(${elements.length}) [${elements.join(",")}]`;

  // An object with only functions, such as `tools`, must not print as {}.
  function formatMethods(object) {
    const names = keys(object).filter((name) => typeof object[name] === "function");
    return `{${names.map((name) => `${stringify(name)}:[Function]`).join(",")}}`;
  }

  function formatWithResults(value, state) {
    const formatResult = (result) =>
      requireModule("tool-result").formatToolResult(result, (part) => formatValue(part, state));
    const lines = [isToolResult(value) ? formatResult(value) : String(formatValue(value, state))];
    for (const [result, label] of state.results) lines.push(label, formatResult(result));

    // The labels already show the structure of an array of distinct results.
    const isList =
      Array.isArray(value) &&
      value.length > 0 &&
      value.length === state.results.size &&
      value.every(isToolResult);
    return lines.slice(isList ? 1 : 0).join("\n");
  }

  function convertToText(value, onCycle, isStrict, images) {
    if (typeof value === "function") return formatFunction(value);
    if (typeof value !== "object" || value === null) return String(value);
    let text = isPlainData(value, isStrict) ? stringify(value) : undefined;
    if (text === undefined || MCP_MEMBER.test(text))
      text = formatWithResults(value, {
        path: new Set(),
        onCycle,
        isStrict,
        results: new Map(),
        images,
      });
    return text === "{}" && !isToolResult(value) ? formatMethods(value) : text;
  }

  function throwCycleError(key) {
    const location = key === "" ? "" : ` (property ${stringify(key)} leads back)`;
    throw new TypeError(
      `Cannot print a circular structure${location}. Print its parts, or use console.log.`,
    );
  }

  const toText = (value, images) => convertToText(value, throwCycleError, false, images);
  const toLogText = (value, images) =>
    Object.is(value, -0) ? "-0" : convertToText(value, () => "[Circular]", true, images);
  const toJson = (value, images) =>
    typeof value === "string" ? stringify(value) : toLogText(value, images);

  const createNumberFormatter = (parse) => (value) =>
    toLogText(
      typeof value === "bigint" ? value : typeof value === "symbol" ? Number.NaN : parse(value),
    );

  const DIRECTIVES = {
    s: toLogText,
    d: createNumberFormatter(Number),
    i: createNumberFormatter(Number.parseInt),
    f: createNumberFormatter(Number.parseFloat),
    j: toJson,
    o: toJson,
    O: toJson,
    c: () => "",
  };

  function formatLogLine(args, images) {
    const formatValue = (value) => toLogText(value, images);
    if (args.length < 2 || typeof args[0] !== "string") return args.map(formatValue).join(" ");
    let next = 1;
    const head = args[0].replace(/%[sdifjoOc%]/g, (directive) => {
      if (directive === "%%") return "%";
      return next < args.length ? DIRECTIVES[directive[1]](args[next++], images) : directive;
    });
    return [head, ...args.slice(next).map(formatValue)].join(" ");
  }

  return { toText, formatLogLine };
};
