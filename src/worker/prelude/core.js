// The first code in each realm: it installs the globals and returns the hooks that realm.c calls.
//
// Each file here is one function. `requireModule(name)` runs another the first time that it is needed.
//
// All code here delays a cold start. Even `for…of` would make the engine compile an iterator.
(native) => {
  "use strict";

  const { defineProperty } = Reflect; // It does not throw if the script has frozen the globals.
  const modules = { __proto__: null };
  const requireModule = (name) =>
    (modules[name] ??= native.loadModule(name)(native, requireModule));

  function defineGlobal(name, value, target = globalThis) {
    defineProperty(target, name, {
      __proto__: null,
      value,
      writable: true,
      configurable: true,
    });
    return value;
  }

  function defineLazyGlobal(name, createValue) {
    defineProperty(globalThis, name, {
      __proto__: null,
      get: () => defineGlobal(name, createValue()),
      set(value) {
        defineGlobal(name, value, this); // `this` may be an object that inherits the globals.
      },
      configurable: true,
    });
  }

  // These could run a finished realm's code during a later cell.
  delete globalThis.WebAssembly;
  delete globalThis.SharedArrayBuffer;
  defineGlobal("Atomics", undefined); // `delete` would make the engine create all its lazy globals.
  delete globalThis.FinalizationRegistry;

  // The originals, for the modules that load after a script or another module has replaced them.
  const { parse: parseJson, rawJSON, stringify } = JSON;
  native.builtIns = {
    BigInt,
    Date,
    Error,
    Intl,
    Promise,
    Proxy,
    String,
    TypeError,
    parseJson,
    rawJSON,
    stringify,
    assign: Object.assign,
    defineProperty: Object.defineProperty,
    exec: RegExp.prototype.exec,
    getOwnPropertyDescriptor: Object.getOwnPropertyDescriptor,
    getPrototypeOf: Object.getPrototypeOf,
    hasOwn: Object.hasOwn,
    is: Object.is,
    isArray: Array.isArray,
    isExtensible: Object.isExtensible,
    isFiniteNumber: Number.isFinite,
    isView: ArrayBuffer.isView,
    keys: Object.keys,
    objectPrototype: Object.prototype,
    toTagString: Object.prototype.toString,
    apply: Reflect.apply,
    ownKeys: Reflect.ownKeys,
  };

  // An integer that a Number would change becomes a BigInt, and goes back out with the same digits.
  JSON.parse = function parse(text, reviver) {
    return requireModule("json").parse(text, reviver);
  };
  defineProperty(BigInt.prototype, "toJSON", {
    value() {
      return rawJSON(`${this}`);
    },
    writable: true,
    configurable: true,
  });

  const lifecycle = requireModule("lifecycle");
  const globals = { ...lifecycle.globals, ...requireModule("output") };
  for (const name in globals) defineGlobal(name, globals[name]);

  const lazyGlobals = {
    tools: "tools",
    searchTools: "tools",
    describeTool: "tools",
    describeNamespace: "tools",
    api: "tools",
    recall: "tools",
    store: "store",
    load: "store",
    Date: "date",
    Intl: "date-format",
    URL: "url",
    URLSearchParams: "url",
    TextEncoder: "encoding",
    TextDecoder: "encoding",
    atob: "encoding",
    btoa: "encoding",
    structuredClone: "clone",
    crypto: "crypto",
    Buffer: "buffer",
    AbortController: "abort",
    AbortSignal: "abort",
    performance: "timing",
    queueMicrotask: "timing",
    setInterval: "timing",
    clearInterval: "timing",
    setImmediate: "timing",
    clearImmediate: "timing",
  };
  for (const name in lazyGlobals)
    defineLazyGlobal(name, () => requireModule(lazyGlobals[name])[name]);
  defineLazyGlobal("ALL_TOOLS", () => requireModule("host").requestSync(native.frames.SUMMARIES));

  return {
    // Called with the compiled script and the head of RUN.
    start(script, runHead, guardRegex) {
      const { inputs, hasModels, tools, isSavedScript } = parseJson(runHead);
      defineGlobal("inputs", inputs);
      if (hasModels) defineLazyGlobal("models", () => requireModule("models"));
      for (let i = 0; i < tools.length; i++) requireModule("tools").addTool(tools[i]);
      lifecycle.runScript(() => {
        if (guardRegex) requireModule("regex");
        return isSavedScript ? requireModule("saved-script")(script, runHead) : script();
      });
    },
    fail: lifecycle.onSyntaxError,
    respond: (id, kind, body, details) => requireModule("host").onResponse(id, kind, body, details),
    fire: lifecycle.onTimer,
    reject: lifecycle.onRejection, // A promise was rejected while it had no handler.
    end: lifecycle.onLoopEnd, // The script has settled, or no pending work could settle it.
    concatenate: (prefix, chunk) => prefix + chunk, // Joins the chunks of a long response.
  };
};
