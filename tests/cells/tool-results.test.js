// How a CallToolResult is printed, on the reference servers.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  cacheDir,
  LONG_YIELD_PRAGMA,
  openGateway,
  openShell,
  startServer,
} from "../gateway/support.js";
import {
  createWorkspace,
  getContentText,
  openCrib,
  root,
  runCell,
  writeFiles,
} from "../support/harness.js";

const findServer = (name) => join(root, `node_modules/.bin/mcp-server-${name}`);
const TEXT = 'a "quoted"\nsecond line';

test("a result prints its text once and unescaped, and its images as images", async (t) => {
  const { dir } = createWorkspace(t);
  writeFiles(dir, { "a.txt": TEXT });
  writeFileSync(join(dir, "a.gif"), "R0lGODlhAQABAAAAACw=", "base64");
  const crib = await openGateway(
    t,
    { files: { command: findServer("filesystem"), args: [dir] } },
    { cwd: dir },
  );
  const callTool = (tool, name) =>
    `${LONG_YIELD_PRAGMA}const r = await tools.mcp__files__${tool}({ path: "${dir}/${name}" });`;
  const printResult = (code) => runCell(crib, callTool("read_text_file", "a.txt") + code);

  for (const code of [
    "return r",
    "console.log(r)",
    "text(r.text)",
    'store("r", r); text(load("r"))',
    'store("r", { all: [r] }); text(load("r").all[0].text)',
    "text((await recall()).calls[0].result.text)",
    "text(`${r}`)",
  ])
    assert.equal(await printResult(code), TEXT);
  assert.equal(
    await printResult("return [r, { ...r }]"),
    `<result 0>\n${TEXT}\n<result 1>\n${TEXT}`,
  );
  assert.equal(
    await printResult("return { a: r, n: 1 }"),
    `{"a":<result 0>,"n":1}\n<result 0>\n${TEXT}`,
  );
  assert.deepEqual(Object.keys(JSON.parse(await printResult("text(JSON.stringify(r))"))), [
    "content",
    "structuredContent",
  ]);

  for (const code of [
    "return r",
    "console.log([r])",
    "text(r.content)",
    "text(r.structuredContent)",
  ]) {
    const reply = await crib.exec(callTool("read_media_file", "a.gif") + code);
    assert.deepEqual(
      reply.output.map(({ type }) => type),
      ["text", "image"],
    );
    assert.doesNotMatch(getContentText(reply), /R0lGOD/);
  }
});

test("nothing that only structuredContent or another block has is lost", async (t) => {
  const crib = await openCrib(t);
  const createBlock = (text) => ({ type: "text", text });
  const long = "x".repeat(100);
  const adf = { type: "doc", content: [createBlock("a")] };
  const cases = [
    [
      { content: [createBlock('{"b": 2, "a": 1}')], structuredContent: { a: 1, b: 2 } },
      '{"b": 2, "a": 1}',
    ],
    [
      { content: [createBlock("1"), createBlock("2")], structuredContent: { result: [1, 2] } },
      "1\n2",
    ],
    [
      { content: [createBlock("2 rows")], structuredContent: { rows: [1, 2] } },
      '2 rows\n{"rows":[1,2]}',
    ],
    [{ content: [], structuredContent: { rows: [] } }, '{"rows":[]}'],
    [
      { content: [createBlock(long)], structuredContent: { body: long, id: 1 } },
      `${long}\n{"body":"[the text above]","id":1}`,
    ],
    [
      { content: [{ type: "resource", resource: { uri: "a:b", text: TEXT } }] },
      `{"uri":"a:b"}\n${TEXT}`,
    ],
    [
      { contents: [{ uri: "a:b", blob: "AAAA" }] },
      '{"contents":[{"uri":"a:b","blob":[4 characters of Base64]}]}',
    ],
    [adf, JSON.stringify(adf)],
  ];
  for (const [value, expected] of cases)
    assert.equal(await runCell(crib, `return ${JSON.stringify(value)}`), expected);
});

test("an inferred schema lasts between runs, widens, and has no values", async (t) => {
  const { runCommand } = openShell(t, { mock: await startServer(t) });
  const runScript = async (code) => (await runCommand(["exec", "-e", code])).stdout;
  const describeEcho = () => runScript('return describeTool("mcp__mock__echo")');

  await runScript('await tools.mcp__mock__echo({ city: "Reykjavik", days: [{ high: 3 }] })');
  assert.match(await describeEcho(), /city: string.*days: .*high: number/s);
  await runScript("await tools.mcp__mock__echo({ days: [], wind: true })");
  assert.match(
    await describeEcho(),
    /days: .*high: number.*city\?: string|city\?: string.*days: .*high: number/s,
  );

  const directory = join(cacheDir, "../schemas-1");
  for (const name of readdirSync(directory)) {
    assert.doesNotMatch(readFileSync(join(directory, name), "utf8"), /Reykjavik/);
    writeFileSync(join(directory, name), '[{"type": 1, "properties": [{"a"');
  }
  assert.match(await describeEcho(), /Promise<CallToolResult>/);
});
