// Replaces Date's local-time methods if the engine's local time differs from the system's. zone.h
// explains why it may.
//
// A wall time is a time value whose UTC fields are the local date and time.
(native) => {
  "use strict";

  const { Date, Intl } = native.builtIns;
  const { prototype, UTC } = Date;
  const { getTime, setTime, toUTCString } = prototype;
  const MINUTE_MS = 60_000;
  const DAY_MS = 24 * 60 * MINUTE_MS;
  const unresolvedName = native.getUnresolvedZoneName();

  function formatOffset(offset, separator) {
    const hoursAndMinutes = new Date(Math.abs(offset)).toISOString().slice(11, 16);
    return (offset < 0 ? "-" : "+") + hoursAndMinutes.replace(":", separator);
  }

  // GLib expands a zone's rule only to the year 2999. The calendar repeats every 400 years.
  function toEquivalentTime(time) {
    const [start, period] = [UTC(2400), 146_097 * DAY_MS];
    return time > start ? start + ((time - start) % period) : time;
  }

  function isKnownToEngine(timeZone) {
    try {
      return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
    } catch {
      return false;
    }
  }

  function samplesMatchSystem() {
    if (unresolvedName !== undefined) return isKnownToEngine(unresolvedName);
    const now = Date.now();
    for (let time = now - 366 * DAY_MS; time < now + 366 * DAY_MS; time += 30 * DAY_MS) {
      const engineOffset = new Date(time).getTimezoneOffset() * -MINUTE_MS;
      if (engineOffset !== native.getLocalOffset(time)) return false;
    }
    return true;
  }
  const samplesMatch = native.isEngineZoneCorrect() || samplesMatchSystem();
  if (native.isEngineZoneCorrect(samplesMatch)) {
    return { formatOffset, toEquivalentTime };
  }

  function getOffset(time) {
    if (unresolvedName === undefined) return native.getLocalOffset(toEquivalentTime(time));
    throw new RangeError(
      `Local time is unknown: TZ=${unresolvedName} is neither a time zone nor a valid rule. Use ` +
        'the UTC methods or a timeZone option, or set TZ to a name such as "Europe/Berlin".',
    );
  }

  function toWallDate(date) {
    const time = getTime.call(date);
    return new Date(time + getOffset(time));
  }

  // A wall time that a transition skips or repeats takes the offset from before the transition.
  function toUtc(wallTime) {
    const [before, after] = [wallTime - DAY_MS, wallTime + DAY_MS].map(getOffset);
    const isConsistent = (offset) => getOffset(wallTime - offset) === offset;
    return wallTime - (isConsistent(after) && !isConsistent(before) ? after : before);
  }

  // `joinParts` receives the results of toDateString() and toTimeString().
  function formatDate(date, joinParts) {
    const time = getTime.call(date);
    if (Number.isNaN(time)) return "Invalid Date";
    const wallText = toUTCString.call(toWallDate(date)).replace(",", "");
    const [weekday, day, month, year, timeOfDay] = wallText.split(" ");
    const offset = formatOffset(getOffset(time), "");
    return joinParts(`${weekday} ${month} ${day} ${year}`, `${timeOfDay} GMT${offset}`);
  }

  const methods = {
    getTimezoneOffset() {
      return (getTime.call(this) - toWallDate(this)) / MINUTE_MS;
    },
    getYear() {
      return this.getFullYear() - 1900;
    },
    setYear(year) {
      return this.setFullYear(new Date(UTC(year)).getUTCFullYear());
    },
    toString() {
      return formatDate(this, (datePart, timePart) => `${datePart} ${timePart}`);
    },
    toDateString() {
      return formatDate(this, (datePart) => datePart);
    },
    toTimeString() {
      return formatDate(this, (_datePart, timePart) => timePart);
    },
  };
  for (const field of "FullYear Month Date Day Hours Minutes Seconds Milliseconds".split(" ")) {
    const [getField, setField] = [prototype[`getUTC${field}`], prototype[`setUTC${field}`]];
    methods[`get${field}`] = function () {
      return getField.call(toWallDate(this));
    };
    if (setField === undefined) continue;
    methods[`set${field}`] = function (...values) {
      return setTime.call(this, toUtc(setField.apply(toWallDate(this), values)));
    };
  }
  Object.assign(prototype, methods);

  return {
    formatOffset,
    toEquivalentTime,
    localZone: { getOffset, toUtc, keepsName: samplesMatch },
  };
};
