// The global `structuredClone`.
() => {
  "use strict";

  const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const WRAPPER_TYPES = [Boolean, Number, String, BigInt];
  const UNCLONABLE_TYPES = [Promise, WeakMap, WeakSet, WeakRef, Symbol, Iterator];

  function throwCloneError(description) {
    throw Object.assign(new Error(`${description} could not be cloned.`), {
      name: "DataCloneError",
    });
  }

  const defineNonEnumerable = (object, key, value) =>
    Object.defineProperty(object, key, { value, writable: true, configurable: true });

  function copyProperties(source, target, copies) {
    for (const key of Object.keys(source)) {
      const value = cloneValue(source[key], copies);
      if (key !== "__proto__") target[key] = value;
      else
        Object.defineProperty(defineNonEnumerable(target, key, value), key, { enumerable: true });
    }
  }

  // A copy of the properties of these objects would be empty.
  function hasPrivateState(value) {
    const tag = `${value[Symbol.toStringTag]}`;
    return tag === "URL" || tag === "URLSearchParams" || tag.startsWith("Intl.");
  }

  // Copies a built-in object that has no nested values. Returns undefined for any other object.
  function copyLeaf(value, copies) {
    if (value instanceof Date) return new Date(value.getTime());
    if (value instanceof RegExp) return new RegExp(value.source, value.flags);
    if (value instanceof ArrayBuffer) {
      if (value.detached) throwCloneError("A detached ArrayBuffer");
      const options = value.resizable ? { maxByteLength: value.maxByteLength } : undefined;
      const copy = new ArrayBuffer(value.byteLength, options);
      new Uint8Array(copy).set(new Uint8Array(value));
      return copy;
    }
    if (ArrayBuffer.isView(value)) {
      const View = globalThis[value[Symbol.toStringTag]];
      const length = value.length ?? value.byteLength;
      return new View(cloneValue(value.buffer, copies), value.byteOffset, length);
    }
    if (UNCLONABLE_TYPES.some((type) => value instanceof type) || hasPrivateState(value)) {
      throwCloneError(Object.prototype.toString.call(value));
    }
    return WRAPPER_TYPES.some((type) => value instanceof type)
      ? Object(value.valueOf())
      : undefined;
  }

  // A copy is registered in `copies` before it is filled, so that a cyclic reference resolves to it.
  function cloneValue(value, copies) {
    if (typeof value === "function") throwCloneError(`The function ${value.name || "(anonymous)"}`);
    if (typeof value === "symbol") throwCloneError(String(value));
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);

    const registerCopy = (copy) => copies.set(value, copy) && copy;
    if (Array.isArray(value)) {
      copyProperties(value, registerCopy(new Array(value.length)), copies);
    } else if (Object.getPrototypeOf(value) === Object.prototype) {
      copyProperties(value, registerCopy({}), copies);
    } else if (value instanceof Map) {
      const map = registerCopy(new Map());
      for (const [key, item] of value) map.set(cloneValue(key, copies), cloneValue(item, copies));
    } else if (value instanceof Set) {
      const set = registerCopy(new Set());
      for (const item of value) set.add(cloneValue(item, copies));
    } else if (value instanceof Error) {
      const Type = ERROR_TYPES.find((type) => type.name === value.name) ?? Error;
      const error = defineNonEnumerable(
        registerCopy(new Type(value.message)),
        "stack",
        value.stack,
      );
      if (Object.hasOwn(value, "cause"))
        defineNonEnumerable(error, "cause", cloneValue(value.cause, copies));
    } else if (registerCopy(copyLeaf(value, copies)) === undefined) {
      copyProperties(value, registerCopy({}), copies);
    }
    return copies.get(value);
  }

  function structuredClone(...args) {
    if (args.length === 0) throw new TypeError("structuredClone expects a value");
    const [value, options] = args;
    if (options !== undefined && typeof options !== "object") {
      throw new TypeError("options must be an object, such as { transfer: [buffer] }");
    }
    const transferred = [...(options?.transfer ?? [])];
    if (!transferred.every((buffer) => buffer instanceof ArrayBuffer)) {
      throw new TypeError("options.transfer must list only ArrayBuffers, such as array.buffer");
    }
    const copy = cloneValue(value, new Map());
    for (const buffer of transferred) buffer.transfer(0);
    return copy;
  }

  return { structuredClone };
};
