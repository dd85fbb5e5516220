// Parses a URL's host to its canonical form, by the WHATWG URL Standard. Each parser returns
// undefined for an invalid host.
(native, requireModule) => {
  "use strict";

  const { percentDecode, createPercentEncoder } = requireModule("url-params");
  const encodeOpaque = createPercentEncoder("");
  const hasForbiddenCharacter = (host) =>
    host.includes("\0") || /[\t\n\r #/:<>?@[\\\]^|]/.test(host);

  function parseIpv4Number(text) {
    if (/^0x[0-9a-f]*$/.test(text)) return Number.parseInt(`0${text.slice(2)}`, 16);
    if (/^0[0-7]*$/.test(text)) return Number.parseInt(text, 8);
    return /^[1-9]\d*$/.test(text) ? Number(text) : Number.NaN;
  }

  // The last number fills all remaining bytes, as in 127.1.
  function parseIpv4(labels) {
    const bytes = labels.map(parseIpv4Number);
    const last = bytes.pop();
    const remainingBytes = 4 - bytes.length;
    if (remainingBytes < 1 || !(last < 256 ** remainingBytes) || !bytes.every((byte) => byte < 256))
      return undefined;
    for (let i = remainingBytes - 1; i >= 0; i--) bytes.push((last >>> (8 * i)) & 255);
    return bytes.join(".");
  }

  function convertIpv4Suffix(address) {
    const start = address.lastIndexOf(":") + 1;
    const suffix = address.slice(start);
    if (parseIpv4(suffix.split(".")) !== suffix) return address;
    const hex = Uint8Array.from(suffix.split(".")).toHex();
    return `${address.slice(0, start)}${hex.slice(0, 4)}:${hex.slice(4)}`;
  }

  function parseIpv6(address) {
    const halves = convertIpv4Suffix(address).split("::");
    const [head, tail = []] = halves.map((half) => (half === "" ? [] : half.split(":")));
    const omittedCount = 8 - head.length - tail.length;
    if (halves.length === 1 ? omittedCount !== 0 : halves.length > 2 || omittedCount < 1)
      return undefined;

    const pieces = [...head, ...Array(omittedCount).fill("0"), ...tail];
    if (!pieces.every((piece) => /^[0-9a-f]{1,4}$/i.test(piece))) return undefined;

    const expanded = `:${pieces.map((piece) => Number.parseInt(piece, 16).toString(16)).join(":")}:`;
    let zeros = ":0:0:0:0:0:0:0:0:";
    while (zeros.length > ":0:0:".length && !expanded.includes(zeros)) zeros = zeros.slice(2);
    return `[${expanded.replace(zeros, "::").replace(/^:(?!:)|(?<!:):$/g, "")}]`;
  }

  function parseDomain(text) {
    const name = percentDecode(text);
    const ascii = /^[!-~]*$/.test(name) ? name.toLowerCase() : native.domainToAscii(name);
    if (!ascii || hasForbiddenCharacter(ascii) || /[^!-~]|%/.test(ascii)) return undefined;

    const labels = ascii.replace(/\.$/, "").split(".");
    return /^(\d+|0x[0-9a-f]*)$/.test(labels.at(-1)) ? parseIpv4(labels) : ascii;
  }

  function parseHost(text, isSpecial) {
    if (text.startsWith("[")) return text.endsWith("]") ? parseIpv6(text.slice(1, -1)) : undefined;
    if (isSpecial) return parseDomain(text);
    return hasForbiddenCharacter(text) ? undefined : encodeOpaque(text);
  }

  return { parseHost };
};
