// URLSearchParams, and the percent-encoding that it shares with URL.
(_native, requireModule) => {
  "use strict";

  const escapeAscii = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  const escapeAll = (text) => encodeURIComponent(text).replace(/[!'()~]/g, escapeAscii);

  // Returns a function that escapes controls, non-ASCII characters and the regex class `characters`.
  function createPercentEncoder(characters) {
    const unsafe = new RegExp(`[\\0-\\x1f\\x7f-\\uffff${characters}]+`, "g");
    return (text) => text.replace(unsafe, escapeAll);
  }

  // A % without two hex digits is kept, and invalid UTF-8 becomes U+FFFD.
  function percentDecode(text) {
    try {
      return decodeURIComponent(text);
    } catch {
      const latin1 = unescape(encodeURIComponent(text).replace(/%25([0-9a-f]{2})/gi, "%$1"));
      const bytes = Uint8Array.from(latin1, (character) => character.charCodeAt(0));
      return new (requireModule("encoding").TextDecoder)("utf-8", { ignoreBOM: true }).decode(
        bytes,
      );
    }
  }

  const toUsvString = (value) => `${value}`.toWellFormed();
  const encodeField = (text) => escapeAll(text).replaceAll("%20", "+");
  const decodeField = (text) => percentDecode(text.replaceAll("+", " "));

  function parseField(field) {
    const separator = field.includes("=") ? field.indexOf("=") : field.length;
    return [decodeField(field.slice(0, separator)), decodeField(field.slice(separator + 1))];
  }

  const parseQuery = (query) => query.split("&").filter(Boolean).map(parseField);

  function toPair(entry) {
    const pair = typeof entry === "object" && entry !== null ? [...entry] : [];
    if (pair.length !== 2) throw new TypeError("Each query pair must be a [name, value] array");
    return pair.map(toUsvString);
  }

  function createMatcher(name, value) {
    const [expectedName, expectedValue] = [
      toUsvString(name),
      value === undefined ? undefined : toUsvString(value),
    ];
    return (pair) =>
      pair[0] === expectedName && (expectedValue === undefined || pair[1] === expectedValue);
  }

  function requireArguments(args, count, signature) {
    if (args.length < count) throw new TypeError(`Missing argument: use ${signature}`);
    return args;
  }

  // For the URL that owns a URLSearchParams: setQuery() replaces the pairs, and consumeChange()
  // returns whether they were modified since its last call.
  const urlBinding = {};

  class URLSearchParams {
    #pairs;
    #isChanged = false;

    static {
      urlBinding.setQuery = (params, query) => {
        params.#pairs = parseQuery(query);
        params.#isChanged = false;
      };
      urlBinding.consumeChange = (params) => {
        const isChanged = params.#isChanged;
        params.#isChanged = false;
        return isChanged;
      };
    }

    constructor(init = "") {
      if (Object(init) !== init) {
        this.#pairs = parseQuery(toUsvString(init).replace(/^\?/, ""));
      } else {
        this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), toPair);
      }
    }

    get size() {
      return this.#pairs.length;
    }

    get(...args) {
      const [name] = requireArguments(args, 1, "get(name)");
      return this.#pairs.find(createMatcher(name))?.[1] ?? null;
    }

    getAll(...args) {
      const [name] = requireArguments(args, 1, "getAll(name)");
      return this.#pairs.filter(createMatcher(name)).map((pair) => pair[1]);
    }

    has(...args) {
      const [name, value] = requireArguments(args, 1, "has(name)");
      return this.#pairs.some(createMatcher(name, value));
    }

    append(...args) {
      const [name, value] = requireArguments(args, 2, "append(name, value)");
      this.#pairs.push([toUsvString(name), toUsvString(value)]);
      this.#isChanged = true;
    }

    delete(...args) {
      const [name, value] = requireArguments(args, 1, "delete(name)");
      const matches = createMatcher(name, value);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#isChanged = true;
    }

    set(...args) {
      const [name, value] = requireArguments(args, 2, "set(name, value)");
      const first = this.#pairs.findIndex(createMatcher(name));
      if (first < 0) return this.append(name, value);
      this.delete(name);
      this.#pairs.splice(first, 0, [toUsvString(name), toUsvString(value)]);
    }

    sort() {
      this.#pairs.sort(([a], [b]) => (a > b) - (a < b));
      this.#isChanged = true;
    }

    forEach(callback, thisArgument) {
      for (const [name, value] of this) callback.call(thisArgument, value, name, this);
    }

    *entries() {
      for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]];
    }

    *keys() {
      for (const pair of this) yield pair[0];
    }

    *values() {
      for (const pair of this) yield pair[1];
    }

    [Symbol.iterator]() {
      return this.entries();
    }

    toString() {
      return this.#pairs.map((pair) => pair.map(encodeField).join("=")).join("&");
    }

    get [Symbol.toStringTag]() {
      return "URLSearchParams";
    }
  }

  return { URLSearchParams, urlBinding, createPercentEncoder, percentDecode, toUsvString };
};
