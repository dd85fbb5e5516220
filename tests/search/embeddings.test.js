// Lazy loading of the model, and the embedding cache.
import assert from "node:assert/strict";
import {
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  createWorkspace,
  readProcFile,
  runCell,
  runCli,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import { piTools } from "./catalogs.js";
import { createCatalog, getNames, modelDir, openHost } from "./support.js";

const RECORD_BYTES = 412;
const directoryTool = { name: "create_directory", description: "Creates a directory" };
const tools = [...piTools, directoryTool];
const getCachePath = ({ dir }) => join(dir, "toolcrib/vectors-1");
const countRecords = (path) => (existsSync(path) ? statSync(path).size / RECORD_BYTES : 0);

/** The query shares no term with the tool, so only semantic ranking finds it. */
const hasSemanticMatch = async (crib) =>
  getNames(await crib.search("mkdir")).includes(directoryTool.name);

test("a host loads the model with its first search, and no sooner", async (t) => {
  const fixture = createCatalog(t, []);
  const crib = await openHost(t, fixture.env);
  const isModelMapped = () =>
    /stemmer|toolcrib-bert|libdnnl|safetensors/.test(readProcFile(crib.pid, "maps"));
  await crib.setToolList(tools);
  assert.equal(await runCell(crib, "text(ALL_TOOLS.length)"), `${tools.length}`);
  assert.deepEqual([isModelMapped(), existsSync(getCachePath(fixture))], [false, false]);

  await waitUntil(() => hasSemanticMatch(crib));
  assert.ok(isModelMapped());
  assert.doesNotMatch(readProcFile(crib.pid, "maps"), /toolcrib-http-client/);
});

test("a search does not wait for indexing, nor does the host's exit", async (t) => {
  const fixture = createCatalog(t, []);
  const crib = await openHost(t, fixture.env);
  const fillerTools = Array.from({ length: 5000 }, (_, i) => ({
    name: `t${i}`,
    description: `Job ${i}`,
  }));
  await crib.setToolList([...fillerTools, directoryTool]);
  assert.deepEqual(getNames(await crib.search("directories")), [directoryTool.name]);
  await waitUntil(() => countRecords(getCachePath(fixture)) > 0);
  assert.equal(await runCell(crib, "text(6 * 7)"), "42");
  await crib.close();
  assert.ok(countRecords(getCachePath(fixture)) < fillerTools.length);
});

test("an embedding is added and removed with its tool", async (t) => {
  const crib = await openHost(t, createCatalog(t, []).env);
  await crib.setToolList(tools);
  await waitUntil(() => hasSemanticMatch(crib));

  await crib.setToolList([...piTools, { name: "fly", description: "Reserves airline tickets" }]);
  await waitUntil(async () => (await crib.search("book a plane trip"))[0]?.name === "fly");
  const found = getNames(await crib.search("mkdir"));
  assert.ok(!found.includes("fly") && !found.includes(directoryTool.name), `${found}`);
});

test("a running host loads the model once it is installed", async (t) => {
  const { env } = createCatalog(t, [], { model: false });
  const crib = await openHost(t, env);
  await crib.setToolList(tools);
  assert.deepEqual(await crib.search("mkdir"), []);
  symlinkSync(modelDir, env.TOOLCRIB_MODEL_DIR);
  await waitUntil(() => hasSemanticMatch(crib));
});

test("a running host loads the model once it is repaired", async (t) => {
  const { dir: model } = createWorkspace(t);
  const weights = join(model, "model.safetensors");
  symlinkSync(join(modelDir, "vocab.txt"), join(model, "vocab.txt"));
  writeFileSync(weights, "");
  truncateSync(weights, statSync(join(modelDir, "model.safetensors")).size);
  const crib = await openHost(t, createCatalog(t, [], { model }).env);
  await crib.setToolList(tools);
  assert.deepEqual(await crib.search("mkdir"), []);
  rmSync(weights);
  symlinkSync(join(modelDir, "model.safetensors"), weights);
  await waitUntil(() => hasSemanticMatch(crib));
});

test("each text is embedded once, into a file that only its owner can read", async (t) => {
  const fixture = createCatalog(t, tools);
  await fixture.assertMatches({ mkdir: [] }, "--lexical");
  assert.ok(!existsSync(getCachePath(fixture)));

  assert.deepEqual(await fixture.rankQueries(["mkdir"]), await fixture.rankQueries(["mkdir"]));
  assert.equal(countRecords(getCachePath(fixture)), tools.length);
  assert.equal(statSync(getCachePath(fixture)).mode & 0o077, 0);

  const edited = createCatalog(t, [
    ...piTools,
    { ...directoryTool, description: "Makes a directory" },
  ]);
  edited.env.XDG_CACHE_HOME = fixture.dir;
  await edited.assertMatches({ mkdir: directoryTool.name });
  assert.equal(countRecords(getCachePath(fixture)), tools.length + 1);
});

test("a corrupt cache changes no result, and is rebuilt", async (t) => {
  const fixture = createCatalog(t, tools);
  const queries = ["mkdir", "view a document", "terminal command"];
  const expected = await fixture.rankQueries(queries);
  const original = readFileSync(getCachePath(fixture));
  const corruptions = {
    cut: original.subarray(0, 1000),
    shifted: Buffer.concat([Buffer.from("x"), original]),
    flipped: original.map((byte, i) => (i % RECORD_BYTES === 19 ? ~byte : byte)),
    zeroed: Buffer.alloc(original.length),
  };
  for (const [corruption, bytes] of Object.entries(corruptions)) {
    writeFileSync(getCachePath(fixture), bytes);
    assert.deepEqual(await fixture.rankQueries(queries), expected, corruption);
    const rebuilt = readFileSync(getCachePath(fixture));
    assert.deepEqual(await fixture.rankQueries(queries), expected, corruption);
    assert.ok(
      !rebuilt.equals(bytes) && rebuilt.equals(readFileSync(getCachePath(fixture))),
      corruption,
    );
  }
});

test("search works where no cache can be written", (t) => {
  const fixture = createCatalog(t, tools);
  writeFiles(fixture.dir, { toolcrib: "a file instead of the directory" });
  return fixture.assertMatches({ mkdir: directoryTool.name });
});

test("with a corrupt model, search is lexical and reports the remedy", async (t) => {
  const { dir: model } = createWorkspace(t);
  const weights = join(model, "model.safetensors");
  const fixture = createCatalog(t, tools, { model });
  symlinkSync(join(modelDir, "vocab.txt"), join(model, "vocab.txt"));
  writeFileSync(weights, "");
  for (const size of [100, statSync(join(modelDir, "model.safetensors")).size]) {
    truncateSync(weights, size);
    const { code, stdout, stderr } = await fixture.runSearch("create directory");
    assert.deepEqual([code, stdout.split(" ")[0]], [0, directoryTool.name]);
    assert.match(stderr, /lexical only.* is damaged. Run `toolcrib model pull`/);
  }
});

test("doctor reports when search is lexical", async (t) => {
  const { env } = createCatalog(t, [], { model: false });
  const { stdout } = await runCli(["doctor"], { ...createWorkspace(t), env });
  assert.match(stdout, /toolcrib model pull.*lexical only/);
});
