// Declarations from JSON Schema, checked with the real TypeScript compiler.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { openCrib, root, runCell, writeFiles } from "../support/harness.js";

const createObjectSchema = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const string = { type: "string" };
const createArray = (n, make) => Array.from({ length: n }, (_, i) => make(i));

async function getDeclaration(crib, parameters, description) {
  let declaration;
  const capture = {
    run: async (text) => {
      declaration = text;
    },
  };
  await crib.setTools({ it: { description, parameters, run: async () => "" }, capture });
  await runCell(crib, 'await tools.capture(await describeTool("it"))');
  return declaration;
}

function compileSources(dir, sources) {
  const files = Object.fromEntries(
    sources.map((source, i) => [`${i}.ts`, `${source}\nexport {};\n`]),
  );
  writeFiles(dir, {
    ...files,
    "tsconfig.json": {
      compilerOptions: { strict: true, noEmit: true, types: [], lib: ["es2020"] },
    },
  });
  const { status, stdout } = spawnSync(join(root, "node_modules/.bin/tsc"), ["-p", dir], {
    encoding: "utf8",
  });
  assert.equal(status, 0, stdout);
}

test("a declaration is compact", async (t) => {
  const parameters = createObjectSchema(
    {
      path: { ...string, description: "Where\n  to look" },
      limit: { type: "integer", default: 5, minimum: 1, maximum: Number.MAX_SAFE_INTEGER },
      sort: createObjectSchema(
        { by: { enum: ["name", "size"] }, "then-by": { type: "array", items: string } },
        ["by"],
      ),
    },
    ["path"],
  );
  assert.equal(
    await getDeclaration(await openCrib(t), parameters, "Lists files.\r\n\r\nNot folders."),
    `// Lists files.
// Not folders.
declare const tools: { it(args: {
  path: string; // Where to look
  limit?: number; // (default 5, minimum 1)
  sort?: { by: "name" | "size"; "then-by"?: string[] };
}): Promise<unknown> };`,
  );
});

test("a declaration accepts exactly the values that its schema accepts", async (t) => {
  const crib = await openCrib(t);
  const steps = createArray(20, (i) =>
    createObjectSchema({ tag: { const: `t${i}` }, [`field${i}`]: string }),
  );
  const tree = {
    ...createObjectSchema({ kids: { type: "array", items: { $ref: "#/$defs/a~1b%20c" } } }),
    description: "A tree",
  };
  const sources = [];
  for (const [schema, good, bad] of [
    [
      { type: "array", items: { oneOf: steps } },
      [createArray(20, (i) => ({ tag: `t${i}`, [`field${i}`]: "" }))],
      [[{ tag: "t19" }]],
    ],
    [
      { $ref: "#/$defs/a~1b%20c", $defs: { "a/b c": tree } },
      [{ kids: [{ kids: [] }] }],
      [{ kids: [{}] }],
    ],
    [
      createObjectSchema({ next: { $ref: "#" } }, []),
      [{ next: { next: {} } }],
      [{ next: { next: 1 } }],
    ],
    [
      {
        anyOf: ["a", "b"].map((x) => ({ $ref: `#/${x}/array` })),
        a: { array: string },
        b: { array: { type: "null" } },
      },
      ["", null],
      [1],
    ],
    [{ type: "array", items: { type: ["string", "null"] } }, [["", null]], [null, [1]]],
    [{ type: "array", prefixItems: [string, { type: "boolean" }] }, [["", true]], [[true, ""]]],
    [{ prefixItems: [string], items: { type: "number" } }, [["", 1, 2]], [["", ""]]],
    [{ type: "object", additionalProperties: { type: "number" } }, [{ a: 1 }], [{ a: "" }]],
    [{ type: "object", patternProperties: { "^x": string } }, [{ x: "" }], [{ x: 1 }]],
    [{ type: "object" }, [{ a: [] }], [1]],
    [
      {
        allOf: [
          createObjectSchema({ a: string }),
          { anyOf: [createObjectSchema({ b: string }), createObjectSchema({ c: string })] },
        ],
      },
      [{ a: "", c: "" }],
      [{ c: "" }, { a: "" }],
    ],
    [
      {
        ...createObjectSchema({ a: string, b: string }, []),
        oneOf: [{ required: ["a"] }, { required: ["b"] }],
      },
      [{ b: "" }],
      [{}, { a: 1 }],
    ],
    [
      { enum: [-1.5, true, null, 'a"\n\u2028', { a: [1] }] },
      [-1.5, null, 'a"\n\u2028', { a: [1] }],
      [false],
    ],
    [
      createObjectSchema({ "": { ...string, nullable: true }, new: true, no: false }, ["", "new"]),
      [{ "": null, new: 1 }],
      [{ "": "", new: 1, no: 1 }],
    ],
  ]) {
    const formatCall = (value) => `tools.it(${JSON.stringify(value)});`;
    const rejected = bad.map((value) => `// @ts-expect-error\n${formatCall(value)}`);
    sources.push(
      [await getDeclaration(crib, schema), ...good.map(formatCall), ...rejected].join("\n"),
    );
  }
  compileSources(crib.dir, sources);
});

test("no text breaks out of its comment, and no schema makes a declaration huge", async (t) => {
  const crib = await openCrib(t);
  const description = "a */ oops; **// \n oops \r oops \u2028 oops \0 \u001b[2J /*";
  const createNestedSchema = (depth) =>
    depth === 0 ? string : createObjectSchema({ a: createNestedSchema(depth - 1) });
  const doubling = createArray(60, (i) =>
    createObjectSchema({ a: { $ref: `#/defs/${i + 1}` }, b: { $ref: `#/defs/${i + 1}` } }),
  );
  const sources = [];
  for (const [schema, expected] of [
    [
      {
        ...createObjectSchema({
          [description]: { description, default: description, items: { description } },
        }),
        description,
      },
      /oops/,
    ],
    [{ $ref: `http://127.0.0.1:9/${description}` }, /not in this schema: http/],
    [{ $ref: "#/defs/0", defs: doubling }, /type _59 =/],
    [createNestedSchema(100), /too large to show/],
    [createNestedSchema(200), /broken schema: .*deep/],
    [
      createObjectSchema(Object.fromEntries(createArray(100_000, (i) => [`p${i}`, string])), []),
      /too large to show/,
    ],
    [{ enum: createArray(5000, (i) => `zone ${i}`) }, /"zone 4999"/],
    [
      { type: 1, properties: [], required: [1, null], items: 2, enum: [], anyOf: {}, $ref: 3 },
      /args: /,
    ],
    [[1], /broken schema/],
  ]) {
    const declaration = await getDeclaration(crib, schema, description);
    assert.match(declaration, expected);
    assert.ok(declaration.length < 600_000 && !declaration.includes("\u001b"));
    sources.push(declaration);
  }
  compileSources(crib.dir, sources);
});

test("describeTool shows the keys and types of results, never their values", async (t) => {
  const crib = await openCrib(t, {
    tools: { getUser: async () => ({ name: "Ada", byId: { 17: { admin: true } } }) },
  });
  const declaration = await runCell(
    crib,
    'await tools.getUser(); text(await describeTool("getUser"))',
  );
  assert.match(
    declaration,
    /Promise<\{ name: string; byId: Record<string, \{ admin: boolean \}> \}>/,
  );
});
