// JSON that keeps every digit: an integer that a Number would change is a BigInt.
(native) => {
  "use strict";

  const { BigInt, apply, exec, isArray, isFiniteNumber, keys } = native.builtIns;
  const { parseJson, rawJSON, stringify } = native.builtIns;
  const MAX_SAFE_INTEGER = 2 ** 53 - 1;
  const execRegex = (regex, text) => apply(exec, regex, [text]);

  // The engine searches for this unrolled form five times faster than for {16,}.
  const LONG_DIGIT_RUN = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d*/g;
  const INTEGER = /^-?[1-9]\d*$/;
  const WHITESPACE = " \t\r\n";
  const ESCAPED_NUL = "\\u0000";

  const isUnsafe = (value) =>
    typeof value === "number" && (value > MAX_SAFE_INTEGER || value < -MAX_SAFE_INTEGER);

  // Whether the Number `value` differs from the integer literal `source` in value or in digits.
  const isInexact = (value, source) =>
    isUnsafe(value) && (`${value}` !== source || BigInt(value) !== BigInt(source));

  function skipWhitespace(text, index, step) {
    while (WHITESPACE.includes(text[index])) index += step;
    return index;
  }

  // Whether the range can be a whole value. After `\":` it is in JSON nested in a string.
  function isValuePosition(text, start, end) {
    const before = skipWhitespace(text, start - 1, -1);
    if (text.endsWith('\\":', before + 1) && text[before - 3] !== "\\") return false;
    const after = skipWhitespace(text, end, 1);
    return "[,:".includes(text[before] ?? "") && ",]}".includes(text[after] ?? "");
  }

  // The integer literals that `needsBigInt` selects. Some may be inside strings.
  function findBigIntegers(text, needsBigInt) {
    const literals = [];
    LONG_DIGIT_RUN.lastIndex = 0;
    for (
      let run = execRegex(LONG_DIGIT_RUN, text);
      run !== null;
      run = execRegex(LONG_DIGIT_RUN, text)
    ) {
      const start = text[run.index - 1] === "-" ? run.index - 1 : run.index;
      const end = LONG_DIGIT_RUN.lastIndex;
      if (!isValuePosition(text, start, end)) continue;
      const source = text.slice(start, end);
      if (run[0][0] !== "0" && needsBigInt(+source, source)) literals.push({ start, end, source });
    }
    return literals;
  }

  // Converts the `count` strings in `root` that start with NUL.
  function convertPlaceholders(root, count) {
    const containers = [root];
    function visitMember(container, key) {
      const value = container[key];
      if (typeof value === "object" && value !== null) containers.push(value);
      else if (typeof value === "string" && value[0] === "\0") {
        container[key] = BigInt(value.slice(1));
        count--;
      }
    }
    while (count > 0 && containers.length > 0) {
      const container = containers.pop();
      const names = isArray(container) ? undefined : keys(container);
      for (let i = 0; i < (names ?? container).length; i++) visitMember(container, names?.[i] ?? i);
    }
    return root;
  }

  // A reviver makes parsing many times slower, so each literal is parsed as a placeholder string.
  // Returns undefined if `text` is invalid or a literal is inside a string: the placeholder's quote
  // then ends that string, and its backslash is a syntax error.
  function parseWithPlaceholders(text, literals) {
    if (text.includes(ESCAPED_NUL)) return undefined;
    let rewritten = "";
    let offset = 0;
    for (const { start, end, source } of literals) {
      rewritten += `${text.slice(offset, start)}"${ESCAPED_NUL}${source}"`;
      offset = end;
    }
    try {
      return convertPlaceholders([parseJson(rewritten + text.slice(offset))], literals.length)[0];
    } catch {
      return undefined;
    }
  }

  function parseWithReviver(text, reviver, needsBigInt) {
    return parseJson(text, function (key, parsed, context) {
      const { source } = context;
      const isBig = isUnsafe(parsed) && execRegex(INTEGER, source) && needsBigInt(parsed, source);
      const value = isBig ? BigInt(source) : parsed;
      return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
    });
  }

  function parseIntegers(text, reviver, needsBigInt) {
    const literals = findBigIntegers(text, needsBigInt);
    if (literals.length === 0) return parseJson(text, reviver);
    const value = typeof reviver === "function" ? undefined : parseWithPlaceholders(text, literals);
    return value ?? parseWithReviver(text, reviver, needsBigInt);
  }

  // In the store an unsafe Number has an exponent and a BigInt has none, so each keeps its type.
  const addExponent = (value) =>
    isUnsafe(value) && isFiniteNumber(value) ? rawJSON(value.toExponential()) : value;

  function stringifyForStore(value, replacer) {
    const json = stringify(value, replacer);
    if (json === undefined || findBigIntegers(json, isUnsafe).length === 0) return json;
    return stringify(value, function (key, member) {
      return addExponent(replacer ? replacer.call(this, key, member) : member);
    });
  }

  return {
    parse: (text, reviver) => parseIntegers(`${text}`, reviver, isInexact),
    parseFromStore: (text) => parseIntegers(text, undefined, isUnsafe),
    stringifyForStore,
  };
};
