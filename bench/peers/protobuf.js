// As much of the protobuf wire format as Codex's host needs. A message is an object that maps a
// field's number to a number, a string, a message or an array of messages.
const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;

const encodeVarint = (n) =>
  n < 128 ? [n] : [(n % 128) | 128, ...encodeVarint(Math.floor(n / 128))];

export function encodeMessage(message) {
  const parts = [];
  for (const [number, values] of Object.entries(message)) {
    for (const value of Array.isArray(values) ? values : [values]) {
      if (typeof value === "number") {
        parts.push(Buffer.from([...encodeVarint(number * 8 + VARINT), ...encodeVarint(value)]));
      } else {
        const bytes = typeof value === "string" ? Buffer.from(value) : encodeMessage(value);
        parts.push(
          Buffer.from([...encodeVarint(number * 8 + DELIMITED), ...encodeVarint(bytes.length)]),
          bytes,
        );
      }
    }
  }
  return Buffer.concat(parts);
}

/** Calls onField(start, end) for each length-delimited field `number` between `at` and `end`. */
export function scanFields(bytes, offset, end, number, onField) {
  function readVarint() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = bytes[offset++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  while (offset < end) {
    const tag = readVarint();
    const type = tag & 7;
    if (type === VARINT) {
      readVarint();
    } else if (type === DELIMITED) {
      const size = readVarint();
      if (tag >> 3 === number) onField(offset, offset + size);
      offset += size;
    } else {
      offset += type === FIXED_64 ? 8 : 4;
    }
  }
}

/** Returns the bytes at a path of field numbers, or undefined. */
export function getField(bytes, number, ...rest) {
  let found;
  scanFields(bytes, 0, bytes.length, number, (start, end) => {
    found = bytes.subarray(start, end);
  });
  return found && rest.length > 0 ? getField(found, ...rest) : found;
}

export const getString = (bytes, ...path) => getField(bytes, ...path)?.toString();
