// Whether JSON.stringify encodes a value without loss. This traversal and a plain JSON.stringify
// together are much faster than a replacer or inspect.js.
(native) => {
  "use strict";

  const { Date, getPrototypeOf, is, isArray, isFiniteNumber, objectPrototype } = native.builtIns;

  // Deeper data takes the slow path, which detects cycles.
  const MAX_DEPTH = 200;

  // With `isStrict`, undefined and -0 count as lost too.
  return function isPlainData(value, isStrict, depth = 0) {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
    if (typeof value === "number") return isFiniteNumber(value) && !(isStrict && is(value, -0));
    if (typeof value !== "object") return value === undefined && !isStrict;
    if (depth > MAX_DEPTH) return false;
    if (isArray(value)) {
      for (let i = 0; i < value.length; i++)
        if (!isPlainData(value[i], isStrict, depth + 1)) return false;
      return true;
    }
    const prototype = getPrototypeOf(value);
    if (prototype !== objectPrototype && prototype !== null)
      return prototype === Date.prototype && isFiniteNumber(+value);
    for (const key in value) if (!isPlainData(value[key], isStrict, depth + 1)) return false;
    return true;
  };
};
