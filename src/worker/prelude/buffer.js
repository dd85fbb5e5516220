// Node's Buffer: its constructors, encodings, searches and fixed-width numbers.
(native, requireModule) => {
  "use strict";

  const { TextDecoder, decodeCodeUnits } = requireModule("encoding");
  const utf8Decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const { fill, indexOf, lastIndexOf } = Uint8Array.prototype;

  function encodeCodeUnits(ArrayType, text) {
    const units = new ArrayType(text.length);
    for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
    return new Uint8Array(units.buffer);
  }

  // As in Node, either alphabet is accepted, other characters are skipped, and `=` ends the data.
  function parseBase64(text) {
    const digits = text
      .split("=", 1)[0]
      .replace(/[^\w+/-]/g, "")
      .replaceAll("-", "+")
      .replaceAll("_", "/");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }

  function parseHex(text) {
    const [digits] = /^[\da-f]*/i.exec(text);
    return Uint8Array.fromHex(digits.slice(0, digits.length & ~1));
  }

  const utf8 = {
    encode: (text) => native.encodeUtf8(text),
    decode: (bytes) => utf8Decoder.decode(bytes),
  };
  const utf16le = {
    encode: (text) => encodeCodeUnits(Uint16Array, text),
    decode: (bytes) => decodeCodeUnits(new Uint16Array(bytes.slice().buffer, 0, bytes.length >> 1)),
  };
  const latin1 = { encode: (text) => encodeCodeUnits(Uint8Array, text), decode: decodeCodeUnits };
  const CODECS = {
    __proto__: null,
    utf8,
    "utf-8": utf8,
    utf16le,
    "utf-16le": utf16le,
    ucs2: utf16le,
    "ucs-2": utf16le,
    latin1,
    binary: latin1,
    ascii: { ...latin1, decode: (bytes) => decodeCodeUnits(bytes.map((byte) => byte & 0x7f)) },
    hex: { encode: parseHex, decode: (bytes) => bytes.toHex() },
    base64: { encode: parseBase64, decode: (bytes) => bytes.toBase64() },
    base64url: {
      encode: parseBase64,
      decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
    },
  };

  function findCodec(encoding) {
    const codec = encoding === undefined ? utf8 : CODECS[`${encoding}`.toLowerCase()];
    if (codec === undefined) throw new TypeError(`Unknown encoding: ${encoding}`);
    return codec;
  }

  const toPlainView = (bytes) => new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  const toDataView = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

  function checkBytes(value) {
    if (value instanceof Uint8Array) return value;
    throw new TypeError(`Expected a Buffer or Uint8Array, but got ${typeof value}`);
  }

  function toBytes(value, encoding) {
    if (typeof value === "number") return Uint8Array.of(value);
    return typeof value === "string" ? findCodec(encoding).encode(value) : checkBytes(value);
  }

  // `step` is 1 or -1.
  function findBytes(bytes, step, value, offset, encoding) {
    if (typeof offset === "string") return findBytes(bytes, step, value, undefined, offset);
    const pattern = toBytes(value, encoding);
    let index = offset < 0 ? bytes.length + offset : (offset ?? (step > 0 ? 0 : bytes.length));
    if (pattern.length === 0) return Math.min(Math.max(index, 0), bytes.length);
    if (step > 0) index = Math.max(index, 0);
    for (; index >= 0; index += step) {
      index = (step > 0 ? indexOf : lastIndexOf).call(bytes, pattern[0], index);
      if (index < 0 || pattern.every((byte, i) => bytes[index + i] === byte)) return index;
    }
    return -1;
  }

  class Buffer extends Uint8Array {
    static from(value, encodingOrOffset, length) {
      if (typeof value === "string")
        return new Buffer(toBytes(value, encodingOrOffset || undefined));
      if (value instanceof ArrayBuffer) return new Buffer(value, encodingOrOffset, length);
      const items = value?.type === "Buffer" ? value.data : value;
      if (typeof items === "object" && items?.length !== undefined) return new Buffer(items);
      throw new TypeError("Buffer.from expects a string, array, Buffer or ArrayBuffer");
    }

    static alloc(size, value = 0, encoding = undefined) {
      if (typeof size !== "number") throw new TypeError("The size of a Buffer must be a number");
      return new Buffer(size).fill(value, 0, Math.trunc(size), encoding);
    }

    static allocUnsafe = (size) => Buffer.alloc(size);
    static isBuffer = (value) => value instanceof Buffer;
    static isEncoding = (name) => typeof name === "string" && name.toLowerCase() in CODECS;

    static byteLength(value, encoding) {
      if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.byteLength;
      if (typeof value !== "string") throw new TypeError("byteLength expects a string or bytes");
      return toBytes(value, Buffer.isEncoding(encoding) ? encoding : undefined).length;
    }

    static concat(list, length = list.reduce((sum, bytes) => sum + bytes.length, 0)) {
      const result = new Buffer(list.length === 0 ? 0 : length);
      let offset = 0;
      for (const bytes of list)
        offset += Buffer.prototype.copy.call(checkBytes(bytes), result, offset);
      return result;
    }

    static compare(a, b) {
      const index = checkBytes(a).findIndex((byte, i) => byte !== checkBytes(b)[i]);
      return Math.sign(index < 0 || index >= b.length ? a.length - b.length : a[index] - b[index]);
    }

    toString(encoding, start = 0, end = this.length) {
      return findCodec(encoding).decode(
        toPlainView(this).subarray(Math.max(start, 0), Math.max(end, 0)),
      );
    }

    toJSON() {
      return { type: "Buffer", data: [...this] };
    }

    slice(start, end) {
      return this.subarray(start, end);
    }

    compare(other, otherStart, otherEnd, start, end) {
      return Buffer.compare(
        this.subarray(start, end),
        checkBytes(other).subarray(otherStart, otherEnd),
      );
    }

    equals(other) {
      return this.compare(other) === 0;
    }

    indexOf(value, offset, encoding) {
      return findBytes(this, 1, value, offset, encoding);
    }

    lastIndexOf(value, offset, encoding) {
      return findBytes(this, -1, value, offset, encoding);
    }

    includes(value, offset, encoding) {
      return this.indexOf(value, offset, encoding) >= 0;
    }

    copy(target, targetStart = 0, start = 0, end = this.length) {
      const bytes = this.subarray(start, end).subarray(0, Math.max(target.length - targetStart, 0));
      if (bytes.length > 0) target.set(bytes, targetStart);
      return bytes.length;
    }

    // In `fill` and `write`, the encoding may follow any of the optional numbers.
    fill(value, ...args) {
      const [start = 0, end = this.length] = args.filter((each) => typeof each !== "string");
      if (typeof value === "number") return fill.call(this, value, start, end);
      const pattern = toBytes(
        value,
        args.find((each) => typeof each === "string"),
      );
      for (let i = start; i < end; i++) this[i] = pattern[(i - start) % pattern.length];
      return this;
    }

    write(text, ...args) {
      const [offset = 0, maxLength = this.length] = args.filter((each) => typeof each !== "string");
      if (offset < 0 || offset > this.length)
        throw new RangeError(`offset ${offset} is out of range`);
      const codec = findCodec(args.find((each) => typeof each === "string"));
      const bytes = codec.encode(text);
      let length = Math.min(bytes.length, maxLength, this.length - offset);
      if (codec === utf16le) length &= ~1;
      while (codec === utf8 && (bytes[length] & 0xc0) === 0x80) length--;
      this.set(bytes.subarray(0, length), offset);
      return length;
    }
  }

  // Defines the methods `read<name>` and `write<name>` for DataView's `type`.
  function defineNumberMethods(name, type, isLittleEndian) {
    const bitCount = Number(/\d+/.exec(type));
    const minimum = type.includes("Uint") ? 0n : -(1n << BigInt(bitCount - 1));
    const methods = {
      [`read${name}`](offset = 0) {
        return toDataView(this)[`get${type}`](offset, isLittleEndian);
      },
      [`write${name}`](value, offset = 0) {
        if (
          !type.startsWith("Float") &&
          (value < minimum || value >= minimum + (1n << BigInt(bitCount)))
        )
          throw new RangeError(`${value} is out of range for write${name}`);
        toDataView(this)[`set${type}`](offset, value, isLittleEndian);
        return offset + bitCount / 8;
      },
    };
    for (const [key, value] of Object.entries(methods))
      Object.defineProperty(Buffer.prototype, key, { value, writable: true, configurable: true });
  }

  for (const type of "Int8 Uint8 Int16 Uint16 Int32 Uint32 BigInt64 BigUint64 Float32 Float64".split(
    " ",
  )) {
    const alias = { Float32: "Float", Float64: "Double" }[type] ?? type;
    for (const name of new Set([alias, alias.replace("Uint", "UInt")])) {
      for (const suffix of type.endsWith("8") ? [""] : ["LE", "BE"])
        defineNumberMethods(name + suffix, type, suffix === "LE");
    }
  }

  return { Buffer };
};
