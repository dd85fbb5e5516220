// The engine reports "no match" when a regex exceeds its backtracking limit. Loading this module
// turns that result into a RangeError.
//
// Once `exec` is replaced, every regex operation falls back on it, so one guard covers them all.
// That fallback is many times slower for operations that scan a whole string. Those run natively,
// and since reaching the limit ends them, only their last search is repeated under the guard.
//
// Reaching the limit takes at least a million steps, so a search that ends within the same
// millisecond needs no check.
(native) => {
  "use strict";
  const { RegExp } = globalThis;
  const { prototype } = RegExp;
  const { getPrototypeOf, setPrototypeOf } = Object;
  const { now } = native.builtIns.Date;
  const { replace: replaceInString } = String.prototype;

  // Reading the clock costs more than searching a short string, so that reuses `lastTimestamp`.
  const MAX_SHORT_LENGTH = 1000;
  let lastTimestamp = now();

  // The engine takes its fast paths for a regex that inherits the original methods from here.
  const enginePrototype = Object.create(prototype);
  const METHOD_KEYS = ["exec", Symbol.match, Symbol.replace, Symbol.split];
  for (const key of METHOD_KEYS)
    Object.defineProperty(enginePrototype, key, Object.getOwnPropertyDescriptor(prototype, key));
  const [exec, match, replace, split] = METHOD_KEYS.map((key) => enginePrototype[key]);

  const createUnguarded = (source, flags) =>
    setPrototypeOf(new RegExp(source, flags), enginePrototype);
  const getGlobalFlags = ({ flags, global }) => (global ? flags : `${flags}g`);

  // The native replace is wrong for a sticky regex: it ignores lastIndex.
  const hasFastPath = (regex) => getPrototypeOf(regex) === prototype && !regex.sticky;

  // The probe adds an alternative that matches where the search ends, which the engine reaches
  // only if it has tried every earlier position.
  function isConfirmedNonMatch(regex, string, startIndex) {
    const { source, sticky } = regex;
    const probe = createUnguarded(
      `(?:${source})|${sticky ? "" : "(?![^])"}`,
      getGlobalFlags(regex),
    );
    probe.lastIndex = startIndex;
    const result = probe.exec(string);
    return result?.[0] === "" && (sticky || result.index === string.length);
  }

  function isNonMatchWithinTimeLimit(regex, string, startIndex) {
    const start = now();
    regex.lastIndex = startIndex;
    return regex.exec(string) === null && now() === start;
  }

  // The same test as needs_guard() in script/script.c, which explains it.
  const LIMITED_SYNTAX = /\)[*+{]|\\[1-9k]/;
  const canReachLimit = ({ source, unicodeSets }) =>
    unicodeSets || exec.call(LIMITED_SYNTAX, source) !== null;

  // A failed search that spanned one clock tick, or on a short string, was probably fast, and
  // repeating it costs far less than the probe.
  function checkNonMatch(regex, string, lastIndex) {
    const wasQuick = string.length <= MAX_SHORT_LENGTH || now() - lastTimestamp === 1;
    const copy = createUnguarded(regex); // without the getters of a subclass
    const startIndex = copy.global || copy.sticky ? Math.trunc(lastIndex) : 0;
    lastTimestamp = now();
    if (!canReachLimit(copy) || startIndex > string.length) return;
    if (
      (wasQuick && isNonMatchWithinTimeLimit(copy, string, startIndex)) ||
      isConfirmedNonMatch(copy, string, startIndex)
    )
      return;
    throw new RangeError(
      `The regex ${String(copy).slice(0, 200)} exceeded the engine's backtracking limit on ` +
        `${string.length} characters. Repeat a character class instead of a group, as in ` +
        "[^x]* for (?:[^x])*, avoid nested repetition such as (a+)+, or match smaller pieces.",
    );
  }

  // Searches `remainder`, the end of `string` that followed the last match, again.
  function checkRemainder(regex, string, remainder) {
    if (!canReachLimit(regex)) return;
    const guarded = new RegExp(regex, getGlobalFlags(regex));
    guarded.lastIndex = string.length - remainder.length;
    for (const _ of string.matchAll(guarded));
  }

  // A callback may have run other regexes, which overwrite `RegExp.rightContext`.
  function checkReplaced(copy, string, replacement, result) {
    const isString = typeof replacement === "string";
    if (!isString && !canReachLimit(copy)) return;
    const replaced = isString ? result : replaceInString.call(string, copy, "");
    if (replaced === string) checkRemainder(copy, string, string);
    else if (copy.global) checkRemainder(copy, string, RegExp.rightContext);
  }

  Object.assign(prototype, {
    exec(input) {
      const string = `${input}`;
      const { lastIndex } = this;
      if (string.length > MAX_SHORT_LENGTH) lastTimestamp = now();
      const result = exec.call(this, string);
      if (result === null && now() !== lastTimestamp) checkNonMatch(this, string, lastIndex);
      return result;
    },
    test(input) {
      return this.exec(input) !== null;
    },
    [Symbol.match](input) {
      if (!hasFastPath(this)) return match.call(this, input);
      if (!this.global) return this.exec(input);
      const string = `${input}`;
      const start = now();
      this.lastIndex = 0;
      const result = match.call(createUnguarded(this), string);
      if (now() !== start)
        checkRemainder(this, string, result === null ? string : RegExp.rightContext);
      return result;
    },
    [Symbol.replace](input, replacement) {
      if (!hasFastPath(this)) return replace.call(this, input, replacement);
      const string = `${input}`;
      const copy = createUnguarded(this);
      const start = now();
      if (copy.global) this.lastIndex = 0;
      const result = replaceInString.call(string, copy, replacement);
      if (now() !== start) checkReplaced(copy, string, replacement, result);
      return result;
    },
    [Symbol.split](input, limit) {
      if (!hasFastPath(this) || limit !== undefined) return split.call(this, input, limit);
      const string = `${input}`;
      const start = now();
      const pieces = split.call(createUnguarded(this), string);
      if (now() !== start) checkRemainder(this, string, pieces.at(-1) ?? "");
      return pieces;
    },
  });

  return {};
};
