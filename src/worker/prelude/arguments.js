// The argument lists of tools and globals: none is dropped, except those that an iteration method
// adds to the item when such a function is its callback.
() => {
  "use strict";

  const { Map, Set, TypeError } = globalThis;
  const { defineProperty, is } = Object;
  const { apply } = Reflect;
  const itemCallbacks = new WeakSet();
  const { add: addToWeakSet } = WeakSet.prototype; // Lazy modules call it after the script starts.

  // Whether `forEach`, `map` or the like passed `args`: (item, index or key, collection).
  function isIterationCall(args) {
    const { 0: item, 1: key, 2: collection } = args;
    if (args.length !== 3 || typeof collection !== "object" || collection === null) return false;
    if (collection instanceof Map) return collection.has(key) && is(collection.get(key), item);
    if (collection instanceof Set) return is(item, key) && collection.has(item);
    if (collection[Symbol.toStringTag] === "URLSearchParams") return collection.has(key, item);
    return typeof key === "number" && key < collection.length && is(collection[key], item);
  }

  // These methods pass (item, index), which cannot be distinguished from `text("failed:", 3)`.
  function omitCallbackIndex(owner, name, position) {
    const original = owner[name];
    const { [name]: method } = {
      [name](...args) {
        const callback = args[position];
        if (itemCallbacks.has(callback)) args[position] = (item) => callback(item);
        return apply(original, this, args);
      },
    };
    owner[name] = defineProperty(method, "length", { value: original.length });
  }

  omitCallbackIndex(Array, "from", 1);
  omitCallbackIndex(Array, "fromAsync", 1);
  omitCallbackIndex(Iterator.prototype, "map", 0);
  omitCallbackIndex(Iterator.prototype, "flatMap", 0);
  omitCallbackIndex(Iterator.prototype, "forEach", 0);

  // Returns a function that passes its arguments to `func` as an array; as a callback, the item only.
  function collectArguments(func) {
    const callWithArgumentArray = (...args) => func(isIterationCall(args) ? [args[0]] : args);
    apply(addToWeakSet, itemCallbacks, [callWithArgumentArray]);
    return callWithArgumentArray;
  }

  // Throws if `args` has a value past the first `maxCount`. `usage` shows the right call.
  function checkArgumentCount(args, maxCount, usage, remedy = "") {
    for (let i = maxCount; i < args.length; i++) {
      if (args[i] === undefined) continue;
      const expected = maxCount === 1 ? "one argument" : `at most ${maxCount} arguments`;
      throw new TypeError(
        `${usage} takes ${expected} but got ${args.length}, and did not run${remedy}`,
      );
    }
  }

  const limitArguments = (usage, maxCount, func) =>
    collectArguments((args) => {
      checkArgumentCount(args, maxCount, usage);
      return apply(func, undefined, args);
    });

  return { checkArgumentCount, collectArguments, limitArguments };
};
