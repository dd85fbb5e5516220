// Parses the date strings that Node accepts: ISO 8601, and the free-form dates of git, stat, Go,
// systemd and RFC 2822. ECMAScript leaves the latter to the engine, and JavaScriptCore rejects many.
//
// It uses no regex, which would overwrite the script's `RegExp.$1`.
(native) => {
  "use strict";

  const { Date } = native.builtIns;
  const MINUTE_MS = 60_000;
  const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
  const ZONE_HOURS = {
    __proto__: null,
    ...{ z: 0, ut: 0, utc: 0, gmt: 0 },
    ...{ edt: -4, est: -5, cdt: -5, cst: -6, mdt: -6, mst: -7, pdt: -7, pst: -8 },
  };

  // These take a character, or a token, whose first character gives its type.
  const isNumber = (token = "") => token >= "0" && token < ":";
  const isWord = (token = "") => token >= "A" && token.trim() !== "";
  const isSign = (token) => token === "+" || token === "-";

  const isInRange = (value, min, max) => value >= min && value <= max;
  const toMilliseconds = (fraction) => Number(fraction.slice(0, 3).padEnd(3, "0"));

  function findCommentEnd(text, start) {
    let end = start + 1;
    for (let depth = 1; depth > 0 && end < text.length; end++) {
      depth += (text[end] === "(") - (text[end] === ")");
    }
    return end;
  }

  // A token is a run of digits, a lowercase word, a comment in parentheses or one other character.
  // White space becomes " ". Tokens are read on demand, so a long invalid text is rejected early.
  class Scanner {
    #text;
    #index = 0;
    token; // undefined at the end

    constructor(text) {
      this.#text = text;
      this.read();
    }

    // Returns the current token, and advances.
    read() {
      const [previous, text, start] = [this.token, this.#text, this.#index];
      const first = text[start];
      let end = first === "(" ? findCommentEnd(text, start) : start + 1;
      if (isNumber(first)) while (isNumber(text[end])) end++;
      else if (isWord(first)) while (isWord(text[end])) end++;
      this.#index = end;
      this.token = first && (text.slice(start, end).trim().toLowerCase() || " ");
      return previous;
    }

    skip(expected) {
      const isPresent = this.token === expected;
      if (isPresent) this.read();
      return isPresent;
    }

    // Reads a number of exactly `digitCount` digits from `min` to `max`, else returns NaN.
    readField(digitCount, min, max) {
      const { token } = this;
      const isValid = isNumber(token) && token.length === digitCount && isInRange(+token, min, max);
      return isValid ? Number(this.read()) : NaN;
    }
  }

  // The parsing functions fill in `fields`, and return whether the text is valid so far:
  //   date        up to three numbers, in the order of the text
  //   month       1 to 12, if a word names it
  //   time        hour, minute, second and millisecond, as far as they are known
  //   meridiem    "am" or "pm"
  //   zone        {sign, hours, minutes}; `minutes` is undefined after "+01:"
  //   isIso       the whole text is ISO 8601

  function parseIsoOffset(scanner, fields) {
    const sign = scanner.read() === "-" ? -1 : 1;
    const compact = scanner.readField(4, 0, 2359);
    const isCompact = !Number.isNaN(compact);
    const hours = isCompact ? Math.trunc(compact / 100) : scanner.readField(2, 0, 23);
    if (!isCompact && !scanner.skip(":")) return false;
    const minutes = isCompact ? compact % 100 : scanner.readField(2, 0, 59);
    fields.zone = { sign, hours, minutes };
    return hours >= 0 && minutes <= 59;
  }

  // Parses all that follows the T.
  function parseIsoTime(scanner, fields) {
    const { time } = fields;
    time.push(scanner.readField(2, 0, 24));
    time.push(scanner.skip(":") ? scanner.readField(2, 0, 59) : NaN);
    if (scanner.skip(":")) time.push(scanner.readField(2, 0, 59));
    if (time.length === 3 && scanner.skip(".")) {
      if (!isNumber(scanner.token) || (time[0] === 24 && scanner.token > 0)) return false;
      time.push(toMilliseconds(scanner.read()));
    }
    if (scanner.skip("z")) fields.zone = { sign: 1, hours: 0, minutes: 0 };
    else if (isSign(scanner.token) && !parseIsoOffset(scanner, fields)) return false;
    return scanner.token === undefined;
  }

  // Reads as much as is ISO 8601, and leaves the rest to parseFreeForm().
  function parseIsoPrefix(scanner, fields) {
    const sign = isSign(scanner.token) ? scanner.read() : undefined;
    const year = scanner.readField(sign === undefined ? 4 : 6, 0, 999_999);
    if (Number.isNaN(year) || (sign === "-" && year === 0)) return true;
    fields.date.push(sign === "-" ? -year : year);
    for (const max of [12, 31]) {
      if (!scanner.skip("-")) break;
      const value = scanner.readField(2, 1, max);
      if (Number.isNaN(value)) return true;
      fields.date.push(value);
    }
    if (scanner.token === undefined) fields.zone = { sign: 1, hours: 0, minutes: 0 };
    fields.isIso = scanner.token === undefined || scanner.token === "t";
    return !scanner.skip("t") || parseIsoTime(scanner, fields);
  }

  const continuesTime = ({ length }, value) =>
    isInRange(length, 1, 3) && value <= (length === 3 ? 999 : 59);

  // No later number can be added to a time that is complete.
  function completeTime(time, ...values) {
    time.push(...values, 0, 0);
    time.length = 4;
  }

  // What follows a number, and which fields are still open, decide its meaning.
  function parseNumber(scanner, { date, time, zone }) {
    const value = Number(scanner.read());
    if (scanner.skip(":")) {
      if (scanner.skip(":")) return time.push(value, 0) === 2;
      scanner.skip(".");
      return time.push(value) <= 4;
    }
    if (scanner.skip(".") && continuesTime(time, value)) {
      if (!isNumber(scanner.token)) return false;
      completeTime(time, value, toMilliseconds(scanner.read()));
    } else if (zone !== undefined && zone.minutes === undefined && value <= 59) {
      zone.minutes = value;
    } else if (continuesTime(time, value)) {
      completeTime(time, value);
      return [undefined, " ", "z", "+", "-"].includes(scanner.token);
    } else {
      scanner.skip("-");
      return date.push(value) <= 3;
    }
    return true;
  }

  // An unknown word, such as a weekday, is allowed only before the first number.
  function parseWord(scanner, fields, hasNumber) {
    const word = scanner.read();
    const month = MONTHS.indexOf(word.slice(0, 3)) + 1;
    if ((word === "am" || word === "pm") && fields.time.length > 0) {
      fields.meridiem = word;
    } else if (month > 0) {
      fields.month = month;
      scanner.skip("-");
    } else if (hasNumber && word in ZONE_HOURS) {
      fields.zone = { sign: -1, hours: -ZONE_HOURS[word], minutes: 0 };
    } else {
      return !hasNumber && !isNumber(scanner.token);
    }
    return true;
  }

  // +1, +01, +130, +0130 or +01:30. parseNumber() reads the minutes that follow a colon.
  function parseOffset(scanner, fields) {
    const sign = scanner.read() === "-" ? -1 : 1;
    const digits = isNumber(scanner.token) ? scanner.read() : "";
    const value = Number(digits);
    if (scanner.token === ":") fields.zone = { sign, hours: value };
    else if (digits.length <= 2) fields.zone = { sign, hours: value, minutes: 0 };
    else fields.zone = { sign, hours: Math.trunc(value / 100), minutes: value % 100 };
    return scanner.token === ":" || isInRange(digits.length, 1, 4);
  }

  function parseFreeForm(scanner, fields) {
    while (scanner.token !== undefined) {
      const { token } = scanner;
      const { date, time, zone } = fields;
      const hasNumber = date.length + time.length > 0;
      const allowsOffset = time.length > 0 || (zone?.hours === 0 && zone.minutes === 0);
      let isValid;
      if (isNumber(token)) isValid = parseNumber(scanner, fields);
      else if (isWord(token)) isValid = parseWord(scanner, fields, hasNumber);
      else if (isSign(token) && allowsOffset) isValid = parseOffset(scanner, fields);
      else isValid = !"+-)".includes(scanner.read()) || !hasNumber;
      if (!isValid) return false;
    }
    return true;
  }

  // Returns [year, month, day]. A first number that cannot be a day is the year.
  function orderDateFields({ date: [first, second = 1, third = 1], month, isIso }) {
    if (isIso) return [first, second, third];
    const startsWithYear = !isInRange(first, 1, 31);
    let ordered = startsWithYear ? [first, second, third] : [third, first, second];
    if (month !== undefined) {
      ordered = startsWithYear ? [first, month, second] : [second, month, first];
    }
    if (isInRange(ordered[0], 0, 99)) ordered[0] += ordered[0] < 50 ? 2000 : 1900;
    return ordered;
  }

  // Returns milliseconds since midnight, or NaN.
  function getTimeOfDay({ time: [hour = 0, minute = 0, second = 0, millisecond = 0], meridiem }) {
    if (minute > 59 || second > 59 || millisecond > 999) return NaN;
    if (meridiem !== undefined && hour > 12) return NaN;
    const hour24 = meridiem === undefined ? hour : (hour % 12) + (meridiem === "pm" ? 12 : 0);
    const timeOfDay = (hour24 * 60 + minute) * MINUTE_MS + second * 1000 + millisecond;
    return timeOfDay <= 24 * 60 * MINUTE_MS ? timeOfDay : NaN;
  }

  // Returns the date and time in `text` as if they were UTC, or NaN, and the offset from UTC that
  // `text` gives, if any. Both are in milliseconds.
  function parseDate(text) {
    const scanner = new Scanner(text.split("\0", 1)[0]);
    const fields = { date: [], time: [] };
    if (!parseIsoPrefix(scanner, fields) || !parseFreeForm(scanner, fields)) {
      return { wallTime: NaN };
    }

    const [year, month, day] = orderDateFields(fields);
    if (!isInRange(month, 1, 12) || !isInRange(day, 1, 31)) return { wallTime: NaN };
    const midnight = new Date(0).setUTCFullYear(year, month - 1, day);
    const { zone } = fields;
    return {
      wallTime: +new Date(midnight + getTimeOfDay(fields)),
      offset: zone && zone.sign * (zone.hours * 60 + (zone.minutes ?? 0)) * MINUTE_MS,
    };
  }

  return { parseDate };
};
