// `Intl.DateTimeFormat` and Date's toLocale methods, with the system's time zone data.
//
// The engine's data may be years older than the system's. Where their offsets differ, the engine
// formats in a fixed offset instead of the named zone.
//
// A zone is {name, getOffset(time), getEngineOffset(time)}. Offsets are milliseconds ahead of UTC.
// A zone that the engine does not know has no getEngineOffset.
(native, requireModule) => {
  "use strict";

  const { Date, Intl } = native.builtIns;
  const { DateTimeFormat } = Intl;
  const { getTime } = Date.prototype;
  const localZone = describeLocalZone(requireModule("date").localZone);
  const MINUTE_MS = 60_000;
  const zonesByName = new Map();

  // Takes "-06:36:36", "+01:00" or "".
  function parseOffset(text) {
    const [hours, minutes = 0, seconds = 0] = text.slice(1).split(":").map(Number);
    return (text.startsWith("+") ? 1000 : -1000) * (hours * 3600 + minutes * 60 + seconds);
  }

  // Returns {start, end, offset}: the period around `time` in which the offset of the zone is
  // constant. Returns null if the system has no zone called `name`.
  function requestInterval(name, time) {
    return requireModule("host").requestSync(
      native.frames.ZONE,
      `${Math.floor(time / 1000)} ${name}`,
    );
  }

  // Returns the engine's {name, getEngineOffset} for `timeZone`, or {} if it has no such zone.
  function findEngineZone(timeZone) {
    try {
      const probe = new DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
      const getEngineOffset = (time) => parseOffset(probe.format(time).split("GMT")[1]);
      return { name: probe.resolvedOptions().timeZone, getEngineOffset };
    } catch {
      return {};
    }
  }

  // A local zone for which the engine is wrong only in other years keeps its name.
  function describeLocalZone(zone) {
    return zone?.keepsName ? { ...zone, ...findEngineZone(undefined) } : zone;
  }

  function loadZone(name) {
    const { name: engineName, getEngineOffset } = findEngineZone(name);
    if (engineName === "UTC" || engineName?.includes(":")) return undefined;

    // The engine corrects the case of a name, and knows aliases that the system may not have.
    const systemName = [name, engineName ?? name].find((each) => requestInterval(each, 0));
    if (systemName === undefined) {
      throw new RangeError(
        `Invalid time zone: ${name.slice(0, 200)} is not in the system's time zone data (package ` +
          'tzdata). Use a name such as "Europe/Berlin", or an offset such as "+01:00".',
      );
    }

    const intervals = [];
    function getOffset(requestedTime) {
      const time = requireModule("timezone").toEquivalentTime(requestedTime);
      const index = intervals.findIndex(({ start, end }) => start <= time && time < end);
      if (index < 0) intervals.push(requestInterval(systemName, time));
      return intervals.at(index).offset;
    }
    return { name, getOffset, getEngineOffset };
  }

  // Returns undefined if the engine needs no correction for `options.timeZone`.
  function findZone(options) {
    if (options?.timeZone === undefined) return localZone;
    const name = `${options.timeZone}`;
    if (!zonesByName.has(name)) zonesByName.set(name, loadZone(name));
    return zonesByName.get(name);
  }

  // Returns the `timeZone` and the times with which the engine shows `dates` as they are in `zone`.
  // A fixed offset is in whole minutes and serves both ends of a range, so the times may be shifted.
  function convertForEngine(zone, dates) {
    const times = dates.map((date) => (date === undefined ? date : +new Date(+date)));
    if (!times.every(Number.isFinite)) return { timeZone: "UTC", times }; // The engine reports it.

    const offsets = times.map(zone.getOffset);
    if (times.every((time, i) => zone.getEngineOffset?.(time) === offsets[i])) {
      return { timeZone: zone.name, times };
    }
    const fixedOffset = offsets[0] - (offsets[0] % MINUTE_MS);
    return {
      timeZone: requireModule("timezone").formatOffset(fixedOffset, ":"),
      times: times.map((time, i) => time + offsets[i] - fixedOffset),
    };
  }

  function callLocaleMethod(method, date, locales, options) {
    const zone = findZone(options);
    if (zone === undefined) return method.call(date, locales, options);
    const { timeZone, times } = convertForEngine(zone, [getTime.call(date)]);
    return method.call(new Date(times[0]), locales, { ...options, timeZone });
  }

  // An engine formatter has one zone, so the result delegates to one for each offset.
  function createFormatter(locales, options, newTarget) {
    const zone = findZone(options);
    if (zone === undefined) return Reflect.construct(DateTimeFormat, [locales, options], newTarget);

    const settings = { ...options };
    const timeZone = zone.getEngineOffset
      ? zone.name
      : convertForEngine(zone, [Date.now()]).timeZone;
    const args = [locales, { ...settings, timeZone }];
    const formatter = Reflect.construct(DateTimeFormat, args, newTarget);
    const delegates = { [timeZone]: formatter };

    function delegateFormat(name, dates) {
      const { timeZone, times } = convertForEngine(zone, dates);
      delegates[timeZone] ??= new DateTimeFormat(locales, { ...settings, timeZone });
      const method = Reflect.get(DateTimeFormat.prototype, name, delegates[timeZone]);
      return method.apply(delegates[timeZone], times);
    }
    const defineMethod = (name, value) =>
      Object.defineProperty(formatter, name, { value, writable: true, configurable: true });

    for (const name of ["format", "formatToParts"]) {
      defineMethod(name, (date = Date.now()) => delegateFormat(name, [date]));
    }
    for (const name of ["formatRange", "formatRangeToParts"]) {
      defineMethod(name, (start, end) => delegateFormat(name, [start, end]));
    }
    if (zone.getEngineOffset === undefined) {
      const resolved = { ...formatter.resolvedOptions(), timeZone: zone.name ?? timeZone };
      defineMethod("resolvedOptions", () => ({ ...resolved }));
    }
    return formatter;
  }

  Intl.DateTimeFormat = new Proxy(DateTimeFormat, {
    apply: (_target, _this, [locales, options]) =>
      createFormatter(locales, options, DateTimeFormat),
    construct: (_target, [locales, options], newTarget) =>
      createFormatter(locales, options, newTarget),
  });
  DateTimeFormat.prototype.constructor = Intl.DateTimeFormat;

  return { Intl, callLocaleMethod };
};
