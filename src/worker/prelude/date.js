// The global `Date`: the engine's, with Node's parsing and the system's time zone data.
//
// This runs in every cell that uses `Date`, so all that is rarely needed is in other modules.
(native, requireModule) => {
  "use strict";

  const { Date: EngineDate } = native.builtIns;
  const { prototype, parse: parseInEngine, UTC } = EngineDate;
  const { construct } = Reflect;

  // Undefined if the engine's local time is correct.
  const localZone = native.isEngineZoneCorrect() ? undefined : requireModule("timezone").localZone;

  // A digit in `template` is the maximum for its position. A regex would overwrite `RegExp.$1`.
  function matchesTemplate(text, start, template) {
    for (let i = 0; i < template.length; i++) {
      const code = text.charCodeAt(start + i);
      const limit = template.charCodeAt(i);
      if (code !== limit && !(code >= 0x30 && code < limit && limit <= 0x39)) return false;
    }
    return true;
  }

  // Without a zone, the engine uses its own local time.
  function isIsoZone(text) {
    if (text.length <= 1) return text === "Z" || (text === "" && localZone === undefined);
    const hasSign = text[0] === "+" || text[0] === "-";
    return hasSign && text.length === 6 && matchesTemplate(text, 1, "19:59");
  }

  // The fast path: the engine parses the common ISO 8601 forms. Returns NaN for any other text.
  function parseCommonIso(text) {
    if (text.length === 10 && matchesTemplate(text, 0, "9999-19-39")) return parseInEngine(text);
    if (!matchesTemplate(text, 0, "9999-19-39T29:59:59")) return NaN;
    let zoneStart = 19;
    if (matchesTemplate(text, zoneStart, ".9")) {
      do zoneStart++;
      while (matchesTemplate(text, zoneStart, "9"));
    }
    const zone = text.slice(zoneStart);
    if (!isIsoZone(zone)) return NaN;

    // Node truncates a fraction to milliseconds, where the engine may round up.
    return parseInEngine(zoneStart > 23 ? text.slice(0, 23) + zone : text);
  }

  function parse(value) {
    const text = `${value}`;
    const time = parseCommonIso(text);
    if (!Number.isNaN(time)) return time;

    const { wallTime, offset } = requireModule("date-parser").parseDate(text);
    if (Number.isNaN(wallTime)) return NaN;
    if (offset !== undefined) return +new EngineDate(wallTime - offset);
    if (localZone !== undefined) return +new EngineDate(localZone.toUtc(wallTime));
    return parseInEngine(new EngineDate(wallTime).toISOString().slice(0, -1)); // without the Z
  }

  // An object may convert to a string, as the result of match() does.
  function toTimeValue(value) {
    const isOrdinary = Object(value) === value && !(Symbol.toPrimitive in value);
    const primitive = isOrdinary ? prototype[Symbol.toPrimitive].call(value, "number") : value;
    return typeof primitive === "string" ? parse(primitive) : primitive;
  }

  function Date(...args) {
    if (new.target === undefined) return `${new EngineDate()}`;
    if (args.length === 1) args[0] = toTimeValue(args[0]);
    else if (args.length > 1 && localZone !== undefined) args = [localZone.toUtc(UTC(...args))];
    return new.target === Date ? new EngineDate(...args) : construct(EngineDate, args, new.target);
  }
  Object.defineProperties(Date, Object.getOwnPropertyDescriptors(EngineDate));
  Date.parse = parse;
  prototype.constructor = Date;

  function wrapLocaleMethod(name) {
    const method = prototype[name];
    prototype[name] = function (locales, options) {
      return localZone === undefined && options?.timeZone === undefined
        ? method.call(this, locales, options)
        : requireModule("date-format").callLocaleMethod(method, this, locales, options);
    };
  }
  wrapLocaleMethod("toLocaleString");
  wrapLocaleMethod("toLocaleDateString");
  wrapLocaleMethod("toLocaleTimeString");

  return { Date, localZone };
};
