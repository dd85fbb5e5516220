// Conversion between text and bytes: TextEncoder, TextDecoder, atob and btoa.
(native) => {
  "use strict";

  const NO_BYTES = new Uint8Array(0);
  const REPLACEMENT = [0xef, 0xbf, 0xbd];
  const MAX_ARGUMENTS = 8192;

  function decodeCodeUnits(codes) {
    let text = "";
    for (let offset = 0; offset < codes.length; offset += MAX_ARGUMENTS) {
      text += String.fromCharCode.apply(null, codes.subarray(offset, offset + MAX_ARGUMENTS));
    }
    return text;
  }

  // Returns the length of the UTF-8 sequence that starts with `lead`, or 0 for an invalid `lead`.
  function getSequenceLength(lead) {
    if (lead < 0xc2) return lead < 0x80 ? 1 : 0;
    return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
  }

  // Returns how many bytes from `offset` are a valid prefix of one sequence, and at least 1. The
  // range of the second byte excludes overlong forms and surrogates.
  function getValidPrefixLength(bytes, offset) {
    const lead = bytes[offset];
    let low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
    let high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
    let length = 1;
    for (
      ;
      length < getSequenceLength(lead) &&
      bytes[offset + length] >= low &&
      bytes[offset + length] <= high;
      length++
    ) {
      low = 0x80;
      high = 0xbf;
    }
    return length;
  }

  function replaceInvalidUtf8(bytes) {
    const output = new Uint8Array(bytes.length * REPLACEMENT.length);
    let size = 0;
    for (let offset = 0, length; offset < bytes.length; offset += length) {
      length = getValidPrefixLength(bytes, offset);
      if (length !== getSequenceLength(bytes[offset]))
        for (const byte of REPLACEMENT) output[size++] = byte;
      else for (let i = 0; i < length; i++) output[size++] = bytes[offset + i];
    }
    return output.buffer.transfer(size);
  }

  // A codec has two methods. decode() takes `bytes` that span their whole buffer, and calls
  // onInvalid() before it replaces any. countIncomplete() returns the number of trailing bytes that
  // the next chunk of a stream may complete.
  const utf8 = {
    name: "utf-8",
    decode(bytes, onInvalid) {
      const text = native.decodeUtf8(bytes.buffer);
      if (text !== undefined) return text;
      onInvalid();
      return native.decodeUtf8(replaceInvalidUtf8(bytes));
    },
    countIncomplete(bytes) {
      const isIncomplete = (n) =>
        getSequenceLength(bytes.at(-n)) > n && getValidPrefixLength(bytes, bytes.length - n) === n;
      return [1, 2, 3].find((n) => n <= bytes.length && isIncomplete(n)) ?? 0;
    },
  };

  const createUtf16Codec = (name, highByteIndex) => ({
    name,
    decode(bytes, onInvalid) {
      const incompleteCount = this.countIncomplete(bytes);
      const units = new Uint16Array((bytes.length - incompleteCount) / 2);
      for (let i = 0; i < units.length; i++) {
        units[i] = (bytes[2 * i + highByteIndex] << 8) | bytes[2 * i + 1 - highByteIndex];
      }
      const text = decodeCodeUnits(units) + (incompleteCount > 0 ? "\ud800" : "");
      if (!text.isWellFormed()) onInvalid();
      return text.toWellFormed();
    },
    countIncomplete(bytes) {
      const odd = bytes.length % 2;
      return (bytes[bytes.length - odd - 2 + highByteIndex] & 0xfc) === 0xd8 ? odd + 2 : odd;
    },
  });

  const WINDOWS_1252_FROM_0X80 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  const windows1252 = {
    name: "windows-1252",
    decode: (bytes) =>
      decodeCodeUnits(bytes).replace(
        /[\x80-\x9f]/g,
        (c) => WINDOWS_1252_FROM_0X80[c.charCodeAt(0) - 0x80],
      ),
    countIncomplete: () => 0,
  };

  // Each codec with its labels in the WHATWG Encoding Standard.
  const CODECS = [
    [utf8, "utf-8 utf8 unicode-1-1-utf-8 unicode11utf8 unicode20utf8 x-unicode20utf8"],
    [
      createUtf16Codec("utf-16le", 1),
      "utf-16le utf-16 ucs-2 unicode unicodefeff csunicode iso-10646-ucs-2",
    ],
    [createUtf16Codec("utf-16be", 0), "utf-16be unicodefffe"],
    [
      windows1252,
      "windows-1252 cp1252 x-cp1252 latin1 l1 csisolatin1 iso-8859-1 iso8859-1 iso88591 iso_8859-1 " +
        "iso_8859-1:1987 iso-ir-100 cp819 ibm819 ascii us-ascii ansi_x3.4-1968",
    ],
  ];

  function findCodec(label) {
    for (const [codec, labels] of CODECS) if (labels.split(" ").includes(label)) return codec;
    throw new RangeError(
      `The "${label}" encoding is not supported: use utf-8, utf-16le, utf-16be or latin1`,
    );
  }

  function checkOptions(options, example) {
    if (options !== undefined && typeof options !== "object") {
      throw new TypeError(`options must be an object, such as ${example}`);
    }
  }

  function toByteView(input) {
    if (input instanceof ArrayBuffer) return new Uint8Array(input);
    if (ArrayBuffer.isView(input))
      return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
    throw new TypeError("decode expects an ArrayBuffer or a typed array, such as a Uint8Array");
  }

  class TextDecoder {
    #codec;
    #pendingBytes = NO_BYTES;
    #hasStarted = false;

    constructor(label = "utf-8", options = undefined) {
      checkOptions(options, "{ fatal: true }");
      this.#codec = findCodec(`${label}`.trim().toLowerCase());
      Object.defineProperties(this, {
        encoding: { value: this.#codec.name, enumerable: true },
        fatal: { value: Boolean(options?.fatal), enumerable: true },
        ignoreBOM: { value: Boolean(options?.ignoreBOM), enumerable: true },
      });
    }

    decode(input = NO_BYTES, options = undefined) {
      checkOptions(options, "{ stream: true }");
      const chunk = toByteView(input);
      const bytes = new Uint8Array(this.#pendingBytes.length + chunk.length);
      bytes.set(this.#pendingBytes);
      bytes.set(chunk, this.#pendingBytes.length);

      const end = bytes.length - (options?.stream ? this.#codec.countIncomplete(bytes) : 0);
      const stripsBom = !this.#hasStarted && !this.ignoreBOM;
      this.#pendingBytes = bytes.slice(end);
      this.#hasStarted = Boolean(options?.stream) && (this.#hasStarted || end > 0);

      const text = this.#codec.decode(end < bytes.length ? bytes.slice(0, end) : bytes, () => {
        if (this.fatal)
          throw new TypeError(`The encoded data was not valid for encoding ${this.encoding}`);
      });
      return stripsBom && text[0] === "\ufeff" ? text.slice(1) : text;
    }
  }

  class TextEncoder {
    encoding = "utf-8";

    encode(text = "") {
      return native.encodeUtf8(`${text}`);
    }

    encodeInto(text, destination) {
      if (!(destination instanceof Uint8Array)) {
        throw new TypeError("encodeInto expects a Uint8Array as its destination");
      }
      const bytes = this.encode(`${text}`.slice(0, destination.length));
      let written = Math.min(bytes.length, destination.length);
      while ((bytes[written] & 0xc0) === 0x80) written--;
      destination.set(bytes.subarray(0, written));
      return { read: native.decodeUtf8(bytes.buffer.slice(0, written)).length, written };
    }
  }

  function throwInvalidCharacter(message) {
    throw Object.assign(new Error(message), { name: "InvalidCharacterError" });
  }

  function atob(...args) {
    if (args.length === 0) throw new TypeError("atob expects a string");
    const base64 = `${args[0]}`;
    try {
      return decodeCodeUnits(Uint8Array.fromBase64(base64));
    } catch {
      throwInvalidCharacter(
        'atob expects Base64. For Base64URL, use Uint8Array.fromBase64(s, { alphabet: "base64url" }).',
      );
    }
  }

  function btoa(...args) {
    if (args.length === 0) throw new TypeError("btoa expects a string");
    const text = `${args[0]}`;
    if (/[\u0100-\uffff]/.test(text)) {
      throwInvalidCharacter(
        "btoa takes Latin-1 only. For other text, use new TextEncoder().encode(s).toBase64().",
      );
    }
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes.toBase64();
  }

  return { TextEncoder, TextDecoder, atob, btoa, decodeCodeUnits };
};
