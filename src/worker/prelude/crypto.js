// The global `crypto`, with getRandomValues() and randomUUID() only.
(native) => {
  "use strict";

  const MAX_BYTES = 65536;

  function createRandomBytes(length) {
    const buffer = new ArrayBuffer(length);
    native.fillRandom(buffer);
    return new Uint8Array(buffer);
  }

  function getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/int/i.test(array[Symbol.toStringTag])) {
      throw new TypeError("getRandomValues expects an integer typed array, such as a Uint8Array");
    }
    if (array.byteLength > MAX_BYTES) {
      throw new RangeError(
        `getRandomValues fills at most ${MAX_BYTES} bytes, not ${array.byteLength}`,
      );
    }
    new Uint8Array(array.buffer, array.byteOffset).set(createRandomBytes(array.byteLength));
    return array;
  }

  function randomUUID() {
    const bytes = createRandomBytes(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // the variant of RFC 9562
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }

  return { crypto: { getRandomValues, randomUUID } };
};
