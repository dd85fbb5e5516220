// `store` and `load`. The values are in the host; a cell fetches each on first use.
(native, requireModule) => {
  "use strict";

  const { getResponseCount, requestSync, decodeSyncResponse, restoreResults, toJson } =
    requireModule("host");
  const { parseFromStore, stringifyForStore } = requireModule("json");
  const { limitArguments } = requireModule("arguments");
  const { String, TypeError, stringify } = native.builtIns;
  let cache, cacheResponseCount;

  // From a key as JSON to its value as JSON. It is dropped after each call, which may have run a
  // saved script that wrote to the store.
  function getCache() {
    if (cacheResponseCount !== getResponseCount()) cache = { __proto__: null };
    cacheResponseCount = getResponseCount();
    return cache;
  }

  function encodeKey(key) {
    const name = String(key);
    if (typeof key !== "string" && name.includes("[object Object]"))
      throw new TypeError("The key of store(key, value) and load(key) is a string, not an object");
    return stringify(name);
  }

  function store(key, ...values) {
    const value = values[0];
    const name = encodeKey(key);
    const json = toJson(value, stringifyForStore);
    if (json === undefined && (value !== undefined || values.length === 0)) {
      throw new TypeError(`Unable to store ${name}. Only JSON values can be stored; null is one.`);
    }
    const response = native.storeValue(name, json ?? "");
    if (response !== undefined) decodeSyncResponse(response);
    getCache()[name] = json;
  }

  function load(key) {
    const name = encodeKey(key);
    if (!(name in getCache())) cache[name] = requestSync(native.frames.LOAD, name);
    if (cache[name] === undefined) return undefined;
    const value = parseFromStore(cache[name]);
    // The substring test avoids a traversal of other data.
    return cache[name].includes('"content":[') ? restoreResults(value) : value;
  }

  return {
    store: limitArguments("store(key, value)", 2, store),
    load: limitArguments("load(key)", 1, load),
  };
};
