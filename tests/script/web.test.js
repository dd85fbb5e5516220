// The web globals against Node's: each function here runs in both, on the same seeded inputs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openCrib, runCell } from "../support/harness.js";
import { assertSameAsNode } from "../support/node-comparison.js";
import {
  generateArray,
  generateRandomInt,
  generateRandomString,
  pickRandom,
} from "../support/random.js";

const URL_PARTS = "a B é 日本 😀 %20 %zz %C3%A9 + & = ' \" < ` { | ~ ! ( * : @ ; , [ - _"
  .split(" ")
  .concat(" ");
const HOSTS =
  `example.com EXAMPLE.org. localhost a_b.c bücher.de ÉCOLE.fr 日本語.jp faß.de xn--bcher-kva.de
  127.0.0.1 127.1 0x7f.0.0.01 256.1.1.1 1.2.3.4.5 a.1 4294967295 %65x.com a%b a<b [::1] [::] [1::] [1:0:0:2:0:0:0:3]
  [2001:DB8:0:0:1:0:0:1] [::ffff:1.2.3.4] [1:2:3:4:5:6:7:8] [1:0:3:4:5:6:7:8] [1::2::3] [1:2] [::1`.split(
    /\s+/,
  );
const PORTS = ["", "", "", ":", ":80", ":443", ":08080", ":65536", ":x"];
const SCHEMES = ["http", "https", "HTTPS", "ws", "ftp", "file", "git+ssh", "postgres"];

// Node deviates from the standard where a last `..` empties the path of a scheme such as redis.
const createPath = () => createAnyPath().replace(/(\.\.|%2e)$/, "$1/");
const createAnyPath = () =>
  generateArray(generateRandomInt(4), () =>
    pickRandom([generateRandomString(3, URL_PARTS), "a", "b.c", "..", ".", "%2E%2e", ""]),
  ).join(pickRandom("///\\"));
const createQueryAndFragment = () =>
  pickRandom(["", "", "?", `?${generateRandomString(6, URL_PARTS)}`]) +
  pickRandom(["", "", "#", `#${generateRandomString(4, URL_PARTS)}`]);
const createAuthority = () =>
  pickRandom(["", "", "", "u@", "u:p@", "é:p@:w@", ":@"]) + pickRandom(HOSTS) + pickRandom(PORTS);
const createAbsoluteUrl = () =>
  `${pickRandom(SCHEMES)}://${createAuthority()}${pickRandom(["", `/${createPath()}`, `/${createPath()}`])}${createQueryAndFragment()}`;
const BASES = [
  "https://u:p@example.com:8443/a/b/c?q=1#f",
  "http://h",
  "file:///home/me/x.txt",
  "file:///C:/a/b",
  "redis://h/0/1",
];

test("URL parses as in Node", (t) => {
  const edgeCases = [
    "",
    "nope",
    " \thttp://a/\nb ",
    "mailto:a@b.c?subject=x y",
    "data:text/plain,é #x",
    "http:a",
    "http:///a",
    "http://",
    "blob:https://a.b/id",
    "file:a",
    "file:/a",
    "file://C|/a/../..",
    "x:/a/..//b",
    "x://",
    "urn:isbn:1",
    "http://h/a/b/..",
  ];
  return assertSameAsNode(t, [...edgeCases, ...generateArray(1500, createAbsoluteUrl)], (input) => {
    const url = new URL(input);
    const parts = "href origin protocol username password host hostname port pathname search hash";
    return parts.split(" ").map((part) => url[part]);
  });
});

test("URL follows the standard for carets, trailing spaces, blank ports and IDNA", async (t) => {
  const cases = [
    ["https://h/a^b?c^d", "https://h/a%5Eb?c^d"],
    ["data:a  #x", "data:a %20#x"],
    ["https://a\u200db.example", null],
    ["https://ශ්\u200dරී.example", "https://xn--10cl1a0b660p.example/"],
    ["https://a\u05d0.example", null],
    ["https://<\u0338.example", "https://xn--gdh.example/"],
    ["https://-é..example", "https://xn----bga..example/"],
    ["https://é\0.example", null],
  ];
  const code = `const url = new URL("https://h:81");
    url.port = "\\t";
    return [url.port, ${JSON.stringify(cases)}.map(([input]) => [input, URL.parse(input)?.href ?? null])]`;
  assert.deepEqual(JSON.parse(await runCell(await openCrib(t), code)), ["81", cases]);
});

test("missing and mistyped arguments are treated as in Node", (t) =>
  assertSameAsNode(
    t,
    [
      ...["get()", "getAll()", "has()", "delete()", "append('a')", "set('a')"].map(
        (call) => `new URLSearchParams("a=1").${call}`,
      ),
      "new URLSearchParams(null).toString()",
      "new TextDecoder('utf-8', true)",
      "new TextDecoder().decode(new Uint8Array(1), true)",
      "new TextDecoder('l1', null).decode(Uint8Array.of(233), null)",
      "new TextEncoder().encodeInto('a', new Uint16Array(1))",
      "btoa()",
      "atob()",
      "structuredClone(1, true)",
      "structuredClone(new URL('https://h/'))",
      "structuredClone(new URLSearchParams('a=1'))",
      "structuredClone(new Intl.Collator())",
      "structuredClone(new ArrayBuffer(1, { maxByteLength: 8 })).maxByteLength",
      "((a) => [structuredClone(a, { transfer: [a.buffer] })[0], a.length])(Uint8Array.of(7))",
    ],
    (source) => new Function(`return ${source}`)(),
  ));

test("URL resolves against a base as in Node", (t) => {
  const createReference = () =>
    pickRandom(["", "/", "./", "../", "//h/", "https:", "file:"]) +
    createPath() +
    createQueryAndFragment();
  const cases = [
    ["#x", "mailto:a"],
    ["x", "mailto:a"],
    ["x", "nope"],
    ...generateArray(1500, () => [createReference(), pickRandom(BASES)]),
  ];
  return assertSameAsNode(t, cases, ([input, base]) => [
    URL.canParse(input, base),
    URL.parse(input, base),
  ]);
});

test("URL's setters act as in Node", (t) => {
  const values = {
    protocol: () => pickRandom([...SCHEMES, "https:", "1x"]),
    username: () => generateRandomString(3, URL_PARTS),
    password: () => generateRandomString(3, URL_PARTS),
    host: () => pickRandom(HOSTS) + pickRandom(["", ":81", ":443", "/x"]),
    hostname: () => pickRandom(HOSTS),
    port: () => pickRandom(["", "80", "443", 8080, "81x", "70000"]),
    pathname: () => pickRandom(["", "/"]) + createPath(),
    search: () => pickRandom(["", "?"]) + generateRandomString(4, URL_PARTS),
    hash: () => pickRandom(["", "#"]) + generateRandomString(4, URL_PARTS),
    href: createAbsoluteUrl,
  };
  const createEdit = () => ((part) => [part, values[part]()])(pickRandom(Object.keys(values)));
  return assertSameAsNode(
    t,
    generateArray(1000, () => [pickRandom(BASES), generateArray(2, createEdit)]),
    ([base, edits]) => {
      const url = new URL(base);
      const { searchParams } = url;
      for (const [part, value] of edits) url[part] = value;
      return [url.href, `${searchParams}`];
    },
  );
});

test("URLSearchParams acts as in Node, alone and within a URL", (t) => {
  const createQuery = () => generateRandomString(10, [..."ab&&==+é~", "%20", "%C3%A9", "%26"]);
  const createStep = () => [
    pickRandom(["append", "set", "delete", "get", "getAll", "has", "sort"]),
    pickRandom("ab é"),
    pickRandom(["", 1, generateRandomString(3, URL_PARTS)]),
  ];
  const inits = [
    { a: 1, b: null },
    [
      ["a", "b"],
      ["a", "\ud800"],
    ],
    [["a"]],
    "?a=%zz%ff%e2%82&%",
  ];
  const cases = [...inits, ...generateArray(500, createQuery)].map((init) => [
    init,
    generateArray(4, createStep),
  ]);
  return assertSameAsNode(t, cases, ([init, steps]) => {
    const url = new URL(`https://h/?${typeof init === "string" ? init : ""}`);
    return [new URLSearchParams(init), url.searchParams].map((params) => [
      steps.map(([method, ...args]) => params[method](...args)),
      [params.size, [...params], [...params.keys()], [...params.values()], `${params}`, url.href],
    ]);
  });
});

test("TextEncoder encodes as in Node", (t) => {
  const cases = generateArray(500, () => [
    generateRandomString(8, [..."a\0é日😀\ufeff", "\ud800", "\udc00"]),
    generateRandomInt(12),
  ]);
  return assertSameAsNode(t, cases, ([text, capacity]) => {
    const destination = new Uint8Array(capacity);
    return [
      [...new TextEncoder().encode(text)],
      new TextEncoder().encodeInto(text, destination),
      [...destination],
    ];
  });
});

test("TextDecoder decodes as in Node: bad bytes, views and streams", (t) => {
  const createBytes = (label) =>
    pickRandom([
      [...Buffer.from(pickRandom([..."a\0é日😀"]), label)],
      [pickRandom([0x80, 0xa0, 0xbf, 0xc0, 0xc2, 0xd8, 0xe0, 0xed, 0xf0, 0xf4, 0xff])],
    ]);
  const cases = generateArray(1500, () => {
    const label = pickRandom(["utf8", "UTF-8", "utf-16le"]);
    const bytes = [
      ...Buffer.from(pickRandom(["", "\ufeff"]), label),
      ...generateArray(generateRandomInt(7), () => createBytes(label)).flat(),
    ];
    return [
      label,
      { fatal: generateRandomInt(4) === 0, ignoreBOM: generateRandomInt(4) === 0 },
      bytes,
      generateRandomInt(bytes.length + 1),
    ];
  });
  cases.push(
    ["latin1", {}, [97, 233, 255], 1],
    ["utf-16be", {}, [0, 97, 216, 61, 222, 0], 3],
    ["nope", {}, [], 0],
  );
  return assertSameAsNode(t, cases, ([label, options, bytes, splitIndex]) => {
    const decoder = new TextDecoder(label, options);
    const view = new Uint8Array([1, ...bytes, 2]).subarray(1, -1);
    const whole = decoder.decode(view);
    const first = decoder.decode(view.subarray(0, splitIndex), { stream: true });
    return [decoder.encoding, whole, first + decoder.decode(view.slice(splitIndex).buffer)];
  });
});

test("atob and btoa act as in Node", (t) => {
  const cases = generateArray(1500, () => [
    pickRandom(["atob", "btoa"]),
    generateRandomString(9, [..."QUJDRA019+/QUJDRA== \n-é日"]),
  ]);
  return assertSameAsNode(t, cases, ([name, text]) => globalThis[name](text));
});

test("structuredClone copies as in Node", (t) =>
  assertSameAsNode(
    t,
    [
      "[1, , -0, NaN, 2n, undefined, null, { a: { b: [] } }]",
      "new Map([[{ a: 1 }, new Set([1, new Date(5)])]])",
      "[/a/gi, Object(1), Object('s'), new Uint16Array([1, 2, 3]).subarray(1), new DataView(new ArrayBuffer(2))]",
      "Object.assign(new RangeError('m', { cause: [1] }), { code: 1 })",
      "new (class A { x = 1; get y() { return 2; } })()",
      'JSON.parse(\'{"__proto__": {"a": 1}}\')',
      "((a) => Object.assign(a, { self: a, twice: [a.list, a.list] }))({ list: [] })",
      "({ f() {} })",
      "[Symbol()]",
      "Promise.resolve()",
      "new WeakMap()",
    ],
    (source) => {
      const original = new Function(`return ${source}`)();
      const visited = [];
      const describeValue = (value) => {
        if (Object(value) !== value)
          return `${typeof value} ${Object.is(value, -0) ? "-0" : value}`;
        if (visited.includes(value)) return visited.indexOf(value);
        visited.push(value);
        const entries =
          value instanceof Map || value instanceof Set ? [...value] : Object.entries(value);
        const details = [
          value.cause,
          value.byteOffset,
          value instanceof Date ? +value : `${value}`,
        ];
        return [
          Object.getPrototypeOf(value).constructor.name,
          entries.map((item) =>
            Array.isArray(item) ? item.map(describeValue) : describeValue(item),
          ),
          details.map(describeValue),
        ];
      };
      const copy = structuredClone(original);
      return [copy === original, describeValue(copy)];
    },
  ));

test("crypto gives version 4 UUIDs and random values, fresh in each cell", async (t) => {
  const crib = await openCrib(t);
  const ids = [];
  for (let i = 0; i < 20; i++) ids.push(await runCell(crib, "text(crypto.randomUUID())"));
  for (const id of ids)
    assert.match(id, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  assert.equal(new Set(ids).size, ids.length);

  const code =
    "const a = new Uint8Array(20); crypto.getRandomValues(a.subarray(2, 18)); text(a.toHex())";
  assert.match(await runCell(crib, code), /^0000(?!0{32})[\da-f]{32}0000$/);
});

test("megabytes round-trip through bytes, Base64 and a query", async (t) => {
  const code = `
    const big = "aé日😀 ".repeat(200_000);
    const base64 = new TextEncoder().encode(big).toBase64();
    text(new TextDecoder().decode(Uint8Array.fromBase64(btoa(atob(base64)))) === big);
    text(new URL("https://h/?" + new URLSearchParams({ big })).searchParams.get("big") === big);`;
  assert.equal(await runCell(await openCrib(t), code), "true\ntrue");
});
