// semantic_grep's built-in index, with real Git repositories and the real model.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { modelDir } from "../search/support.js";
import { build, isRunning, killIfRunning, waitUntil } from "../support/harness.js";
import { ExampleFixture } from "./support/example-fixture.js";
import {
  getIndexerPid,
  listIndexFiles,
  parseMatches,
  waitForIndexer,
} from "./support/semantic-index.js";

const SOURCES = {
  "src/a.py": "def fetch_with_backoff(url):\n    # Try again after a network failure.\n    pass\n",
  "src/b.py":
    "def compute_invoice_total(items):\n    # Adds the sales tax to the price.\n    pass\n",
  "src/c.py": "def draw_circle(canvas, radius):\n    pass\n",
};
const getFiles = (reply) => parseMatches(reply).map(({ file }) => file);

/** A file is not stored until its timestamp is older than the clock's granularity. */
const waitForClockTick = () => sleep(30);

/** Returns `count` files whose passages differ, and so need an embedding each. */
function generateFiles(count) {
  const toLetters = (i) => String(i).replace(/\d/g, (digit) => "bcdfghjklm"[digit]);
  return Object.fromEntries(
    Array.from({ length: count }, (_, i) => [`${i}.c`, `x${toLetters(i)}`]),
  );
}

class Project extends ExampleFixture {
  constructor(t, files, { hasModel = false, isRepository = true } = {}) {
    super({ after: (removeFiles) => t.after(() => this.killIndexer().then(removeFiles)) });
    this.cacheDirectory = join(this.env.HOME, ".cache");
    if (hasModel) this.env.TOOLCRIB_MODEL_DIR = modelDir;
    if (isRepository) this.runGit("init");
    this.writeFiles(files);
  }

  get databasePath() {
    return listIndexFiles(this.cacheDirectory, ".sqlite")[0];
  }

  async search(query, top_k = 30) {
    const { stdout, stderr, exitCode } = await this.runProgram("toolcrib-semantic-grep", [], {
      query,
      top_k,
    });
    assert.deepEqual([exitCode, stderr], [0, ""]);
    return stdout;
  }

  /** Returns the keys in `table`. */
  listKeys(table) {
    using db = new DatabaseSync(this.databasePath, { timeout: 10_000 });
    return db
      .prepare(`SELECT CAST(key AS TEXT) AS key FROM ${table}`)
      .all()
      .map(({ key }) => key);
  }

  async killIndexer() {
    const pid = getIndexerPid(this.cacheDirectory);
    if (pid && isRunning(pid)) killIfRunning(pid);
    await waitForIndexer(this.cacheDirectory);
  }
}

test("it searches by meaning directly after `toolcrib enable`, and writes nothing to the project", async (t) => {
  const project = new Project(t, {}, { hasModel: true });
  project.commitFiles(SOURCES);
  const snapshotProject = () =>
    project.snapshotFiles().filter(([path]) => path.startsWith(project.cwd));
  const before = snapshotProject();
  await project.runProgram("toolcrib", ["enable", "semantic_grep"]);
  const input = JSON.stringify({ query: "how much does the customer pay", top_k: 1 });
  const { stdout, stderr } = await project.runProgram("toolcrib", ["call", "semantic_grep", input]);

  assert.equal(
    stdout.replace(/score=0\.\d{4}/, "score=S"),
    `## 1. src/b.py:1-3 score=S\n\n\`\`\`src/b.py\n${SOURCES["src/b.py"]}\`\`\`\n`,
    stderr,
  );
  assert.deepEqual(snapshotProject(), before);
  assert.equal(getIndexerPid(project.cacheDirectory), undefined);
  assert.equal(statSync(join(project.databasePath, "..")).mode & 0o077, 0);
});

test("without the model it ranks by words and reports that", async (t) => {
  const project = new Project(t, SOURCES);
  const reply = await project.search("drawing circles");
  assert.deepEqual(getFiles(reply), ["src/c.py"]);
  assert.match(reply, /\n\nRanked by words only\. .*Run `toolcrib model pull`\.\n$/);
  assert.match(
    await project.search("walrus"),
    /^No semantic grep matches\.\n\nRanked by words only/,
  );
  await project.assertRejects("semantic_grep", [
    [{ query: "x".repeat(8193) }, /exceeds 8192 characters/],
  ]);
});

test("credentials are neither indexed nor returned, but their templates and code are", async (t) => {
  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const included = [
    ".env.example",
    "sample.env",
    "secrets.template.yaml",
    "env.c",
    "credentials.go",
  ];
  const skipped = [
    ...[".env", "web/.env.local", "PROD.ENV", "example/.env", ".npmrc", ".aws/config"],
    ...["tls.key", "config/secrets.yml", "prod.tfvars"],
  ];
  const project = new Project(t, {
    ...Object.fromEntries([...included, ...skipped].map((path) => [path, "walrus"])),
    deploy: `walrus\n${key}`,
    "account.json": JSON.stringify({ name: "walrus", private_key: key }),
    "parser.c": 'walrus ("-----BEGIN PRIVATE KEY-----");',
  });
  project.runGit("add", ".env");

  assert.deepEqual(
    getFiles(await project.search("walrus")).sort(),
    [...included, "parser.c"].sort(),
  );
});

test("ignored, binary and oversized files and symbolic links are skipped", async (t) => {
  const included = [' odd "é\\ name.c', "nested/kept.c", "tracked.log", "untracked.c"];
  const project = new Project(t, {
    ...Object.fromEntries(
      [...included, "ignored.log", "nested/ignored.o", "deleted.c", "../outside"].map((path) => [
        path,
        "walrus",
      ]),
    ),
    ".gitignore": "*.log",
    "nested/.gitignore": "*.o",
    "linked/tracked.c": "walrus",
    "binary.dat": "walrus\0",
    "oversized.c": "walrus ".repeat(80_000),
  });
  project.runGit("init", "nested");
  project.runGit("add", "--force", "tracked.log", "deleted.c", "linked");
  project.runGit("config", "core.fsmonitor", "touch hook-ran");
  rmSync(join(project.cwd, "deleted.c"));
  symlinkSync("../outside", join(project.cwd, "link.c"));
  renameSync(join(project.cwd, "linked"), join(project.cwd, "../moved"));
  symlinkSync("../moved", join(project.cwd, "linked"));

  assert.deepEqual(
    getFiles(await project.search("walrus")).sort(),
    included.map((path) => path.trim()).sort(),
  );
  assert.ok(!existsSync(join(project.cwd, "hook-ran")));
});

test("a project without a repository honours its .gitignore", async (t) => {
  const files = {
    "package.json": {},
    ".gitignore": "dist",
    "a.js": "walrus",
    "dist/a.js": "walrus",
    "node_modules/x/a.js": "walrus",
    ".env": "walrus",
  };
  const project = new Project(t, files, { isRepository: false });
  assert.deepEqual(getFiles(await project.search("walrus")), ["a.js"]);
});

test("a repository that Git cannot read is an error, so that no ignored file is searched", (t) =>
  new Project(t, { ...SOURCES, ".git/index": "corrupt" }).assertRejects("semantic_grep", [
    [{ query: "circle" }, /git: .*index file/],
  ]));

test("an external index is not used without the user's endpoint", async (t) => {
  const project = new Project(t, { ...SOURCES, ".pi/semantic-grep.sqlite": "" });
  assert.match(
    await project.search("circle"),
    /^## 1\. src\/c\.py.*semantic-grep\.sqlite was not used/s,
  );
});

test("chunks follow definitions, for any line ending and encoding", async (t) => {
  const body = "    total = total + next_value(source)\n\n".repeat(20);
  const source = ["otter", "walrus", "heron"]
    .map((name) => `# The ${name}, café.\ndef run():\n${body}`)
    .join("");
  const project = new Project(t, {
    "lf.py": source,
    "crlf.py": `\ufeff${source.replaceAll("\n", "\r\n")}`,
    "long.js": `${"é ".repeat(9000)}stoat`,
  });
  writeFileSync(join(project.cwd, "latin1.py"), source, "latin1");

  const reply = await project.search("walrus");
  assert.deepEqual(
    parseMatches(reply).map(({ firstLine, lastLine }) => [firstLine, lastLine]),
    Array(3).fill([43, 83]),
  );
  assert.doesNotMatch(reply, /\r/);
  assert.match(
    await project.search("stoat"),
    /^## 1\. long\.js:1-1 .*\n\n```long\.js\n[é ]{0,2000}stoat\n/,
  );
});

test("tests, docs and examples rank below equal code unless the query asks for them", async (t) => {
  const project = new Project(t, {
    "a.md": "walrus heron",
    "examples/a.c": "walrus heron",
    "test/a.c": "walrus heron",
    "zoo.c": "walrus heron",
  });
  assert.equal(getFiles(await project.search("walrus"))[0], "zoo.c");
  assert.equal(getFiles(await project.search("walrus tests"))[0], "test/a.c");
  assert.equal(getFiles(await project.search("walrus documentation"))[0], "a.md");
  assert.equal(getFiles(await project.search("walrus example"))[0], "examples/a.c");
});

test("an update replaces only the changed file's document and embedding", async (t) => {
  const project = new Project(t, SOURCES, { hasModel: true });
  const countNewKeys = (table, previous) =>
    project.listKeys(table).filter((key) => !previous.includes(key)).length;
  await waitForClockTick();
  await project.search("circle");
  const [documents, embeddings] = ["documents", "embeddings"].map((table) =>
    project.listKeys(table),
  );

  // The edit keeps the file's size and modification time.
  const path = join(project.cwd, "src/c.py");
  const { atime, mtime } = statSync(path);
  writeFileSync(path, SOURCES["src/c.py"].replace("circle", "square"));
  utimesSync(path, atime, mtime);
  await waitForClockTick();
  assert.match(await project.search("square", 1), /draw_square/);
  assert.deepEqual(
    [countNewKeys("documents", documents), countNewKeys("embeddings", embeddings)],
    [1, 1],
  );

  rmSync(join(project.cwd, "src/a.py"));
  renameSync(path, join(project.cwd, "moved.py"));
  await waitForClockTick();
  assert.deepEqual(getFiles(await project.search("square network invoice")).sort(), [
    "moved.py",
    "src/b.py",
  ]);
  assert.equal(project.listKeys("documents").length, 2);
});

test("concurrent queries share one low-priority indexer, and SIGKILL loses no committed work", async (t) => {
  const project = new Project(t, { ...SOURCES, ...generateFiles(3000) }, { hasModel: true });
  await waitForClockTick();
  for (const reply of await project.callAll("semantic_grep", Array(3).fill({ query: "invoice" }))) {
    assert.equal(getFiles(reply)[0], "src/b.py");
    assert.match(reply, /\n\nIndexing is incomplete: [^\n]* \d+ of 3003 chunks by meaning\.$/);
  }
  const pid = getIndexerPid(project.cacheDirectory);
  await waitUntil(() => project.listKeys("embeddings").length > 0, 120_000);
  await project.search("invoice");
  assert.deepEqual([getIndexerPid(project.cacheDirectory), getPriority(pid)], [pid, 10]);

  await project.killIndexer();
  const embeddedCount = project.listKeys("embeddings").length;
  assert.match(
    await project.search("invoice"),
    new RegExp(`^## 1\\. src/b\\.py.* ${embeddedCount} of 3003 chunks`, "s"),
  );
  assert.notEqual(getIndexerPid(project.cacheDirectory), pid);
});

test("the indexer completes the index and exits", async (t) => {
  const copies = Object.fromEntries(Array.from({ length: 65 }, (_, i) => [`${i}.c`, "int zebra;"]));
  const project = new Project(t, { ...SOURCES, ...copies }, { hasModel: true });
  assert.match(
    await project.search("how much does the customer pay"),
    /^No semantic grep matches\.\n\n.* 0 of 68 chunks/,
  );
  await waitForIndexer(project.cacheDirectory);
  const reply = await project.search("how much does the customer pay");
  assert.equal(getFiles(reply)[0], "src/b.py");
  assert.doesNotMatch(reply, /incomplete/);
});

test("a corrupt index changes no result, and is rebuilt", async (t) => {
  const project = new Project(t, { ...SOURCES, ...generateFiles(20) });
  await waitForClockTick();
  const expected = await project.search("network invoice circle");
  const path = project.databasePath;
  const original = readFileSync(path);
  const flipByte = (offset) =>
    Buffer.from(original).fill(~original[offset] & 255, offset, offset + 1);
  const pageBytes = original.readUInt16BE(16);
  const corruptions = {
    truncated: original.subarray(0, pageBytes + 100),
    text: Buffer.from("not a database ".repeat(100)),
    zeroedPage: Buffer.from(original).fill(0, pageBytes, 2 * pageBytes),
    writeVersion: flipByte(18),
    schema: flipByte(original.indexOf("checksum")),
    value: flipByte(2 * pageBytes - 2),
  };
  for (const [name, bytes] of Object.entries(corruptions)) {
    writeFileSync(path, bytes);
    for (let i = 0; i < 2; i++)
      assert.equal(await project.search("network invoice circle"), expected, name);
    assert.equal(project.listKeys("documents").length, 23, name);
  }
});

const MOUNT_NAMESPACE = ["--map-root-user", "--mount"];
const skip =
  spawnSync("unshare", [...MOUNT_NAMESPACE, "true"]).status !== 0 && "no user namespaces";

test("on a full disk it answers and reports the cause, and recovers when space is freed", {
  skip,
}, (t) => {
  const project = new Project(t, {
    ...SOURCES,
    "large.c": "int value;\n".repeat(40_000),
    ...generateFiles(1500),
  });
  mkdirSync(project.cacheDirectory);
  const script = `
    mount -t tmpfs -o size=2m none "$HOME/.cache"
    for free_kib in 0 40 160 2000; do
      head -c $((2048 - free_kib))K /dev/zero >"$HOME/.cache/filler" 2>/dev/null
      echo '{"query": "invoice"}' | "$0" || echo failed
      echo ====
    done`;
  const { stdout, stderr } = spawnSync(
    "unshare",
    [...MOUNT_NAMESPACE, "sh", "-c", script, join(build, "toolcrib-semantic-grep")],
    { cwd: project.cwd, env: project.env, encoding: "utf8" },
  );
  const replies = stdout.split("====\n").slice(0, -1);
  assert.deepEqual(replies.map(getFiles), Array(4).fill(["src/b.py"]), stderr);
  assert.deepEqual(
    replies.map((reply) => /could not be saved: .*(No space left|disk is full)/.test(reply)),
    [true, true, true, false],
    stdout,
  );
});

test("an index that was unused for 30 days is deleted", async (t) => {
  const project = new Project(t, { ...SOURCES, "other/go.mod": "" });
  await project.search("circle");
  const unusedPath = project.databasePath;
  utimesSync(unusedPath, 0, 0);
  project.cwd = join(project.cwd, "other");
  await project.search("circle");
  assert.ok(!existsSync(unusedPath) && existsSync(project.databasePath));
});
