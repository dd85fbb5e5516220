// `toolcrib model pull`, from a local mock of the hub that serves the real files.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { binary, createWorkspace, runCli, waitUntil, writeFiles } from "../support/harness.js";
import { modelDir } from "./support.js";

const [WEIGHTS, VOCABULARY] = ["model.safetensors", "vocab.txt"];
const files = Object.fromEntries(
  [WEIGHTS, VOCABULARY].map((name) => [name, readFileSync(join(modelDir, name))]),
);

/** A test may replace `respond(response, name, url)`. `directory` is the pull's destination. */
async function startHub(t, tls) {
  const onRequest = ({ url }, response) => {
    hub.requestedUrls.push(url);
    hub.respond(response, url.split("/").at(-1), url);
  };
  const server = tls ? createSecureServer(tls, onRequest) : createServer(onRequest);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());

  const directory = join(createWorkspace(t).dir, "new/model");
  const address = `http${tls ? "s" : ""}://127.0.0.1:${server.address().port}/`;
  const hub = {
    directory,
    address,
    requestedUrls: [],
    env: { HF_ENDPOINT: address, TOOLCRIB_MODEL_DIR: directory },
    respond: (response, name) => response.end(files[name]),
    pull: (...args) => runCli(["model", "pull", ...args], { env: hub.env }),
  };
  return hub;
}

/** Installs the weights, so that only the vocabulary remains to be pulled. */
function installWeights({ directory }) {
  mkdirSync(directory, { recursive: true });
  copyFileSync(join(modelDir, WEIGHTS), join(directory, WEIGHTS));
}

function assertModelInstalled({ directory }, ...runs) {
  for (const { code, stderr } of runs) assert.equal(code, 0, stderr);
  assert.deepEqual(readdirSync(directory).sort(), [WEIGHTS, VOCABULARY]);
  for (const name in files)
    assert.ok(readFileSync(join(directory, name)).equals(files[name]), name);
}

test("two pulls at once fetch the pinned revision once, through redirects", async (t) => {
  const hub = await startHub(t);
  hub.respond = (response, name, url) =>
    url.startsWith("/cdn/")
      ? response.end(files[name])
      : response.writeHead(302, { location: `/cdn/${name}` }).end();
  const runs = await Promise.all([hub.pull(), hub.pull("--json")]);
  assertModelInstalled(hub, ...runs);
  assert.deepEqual(JSON.parse(runs[1].stdout), {
    model: "all-MiniLM-L6-v2",
    folder: hub.directory,
  });
  assert.equal(hub.requestedUrls.length, 4);
  assert.match(
    hub.requestedUrls[0],
    /^\/sentence-transformers\/all-MiniLM-L6-v2\/resolve\/[0-9a-f]{40}\//,
  );
});

test("an invalid response is reported and discarded", async (t) => {
  const hub = await startHub(t);
  const content = files[VOCABULARY];
  const writeEndlessly = (response) =>
    response.write(content, (error) => error || writeEndlessly(response));
  const abortResponse = (response) =>
    response
      .writeHead(200, { "content-length": content.length })
      .write(content.subarray(0, 999), () => response.destroy());
  for (const [respond, pattern] of [
    [(response) => response.end(Buffer.from(content).fill("x", 9, 10)), /wrong checksum/],
    [writeEndlessly, /wrong checksum/],
    [abortResponse, /Could not download vocab.txt.*Try again/],
    [(response) => response.writeHead(403).end("No"), /HTTP 403.*HF_ENDPOINT/],
  ]) {
    hub.respond = respond;
    const { code, stderr } = await hub.pull();
    assert.match(stderr, pattern);
    assert.deepEqual([code, readdirSync(hub.directory)], [1, []]);
  }
});

test("a killed pull leaves no model, and the next one finishes it", async (t) => {
  const hub = await startHub(t);
  const { respond } = hub;
  hub.respond = (response, name) =>
    name === WEIGHTS ? response.write(files[name].subarray(0, 1e6)) : respond(response, name);
  const env = { ...process.env, ...hub.env };
  const child = spawn(binary, ["model", "pull"], { env, stdio: "ignore" });
  const partial = join(hub.directory, `${WEIGHTS}.partial`);
  await waitUntil(() => statSync(partial, { throwIfNoEntry: false })?.size);
  child.kill("SIGKILL");
  await once(child, "exit");
  assert.ok(!readdirSync(hub.directory).includes(WEIGHTS));

  hub.respond = respond;
  assertModelInstalled(hub, await hub.pull());
});

test("only a damaged file is fetched again", async (t) => {
  const hub = await startHub(t);
  installWeights(hub);
  writeFileSync(join(hub.directory, VOCABULARY), Buffer.alloc(files[VOCABULARY].length));
  assertModelInstalled(hub, await hub.pull());
  assert.equal(hub.requestedUrls.length, 1);
});

test("a local directory is copied and checked, without the hub", async (t) => {
  const hub = await startHub(t);
  const { dir } = createWorkspace(t);
  assert.match((await hub.pull(dir)).stderr, /vocab.txt.*No such file/);
  writeFiles(dir, { [VOCABULARY]: "another model's" });
  assert.match((await hub.pull(dir)).stderr, /wrong checksum, and was not kept/);
  assertModelInstalled(hub, await hub.pull(modelDir));
  assert.deepEqual(hub.requestedUrls, []);
});

test("a proxy is used", async (t) => {
  const hub = await startHub(t);
  installWeights(hub);
  Object.assign(hub.env, {
    HF_ENDPOINT: "http://hub.invalid",
    http_proxy: hub.address,
    no_proxy: "",
  });
  assertModelInstalled(hub, await hub.pull());
  assert.match(hub.requestedUrls[0], /^http:\/\/hub.invalid\/sentence-transformers\//);
});

test("a private certificate authority is trusted only with SSL_CERT_FILE", async (t) => {
  const { dir } = createWorkspace(t);
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert " +
    "-subj /CN=hub -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", request.split(" "), { cwd: dir, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(dir, name)));
  const hub = await startHub(t, { key, cert });
  installWeights(hub);
  assert.match((await hub.pull()).stderr, /Could not download.*certificate/);
  hub.env.SSL_CERT_FILE = join(dir, "missing");
  assert.match((await hub.pull()).stderr, /authorities.*missing.*Set SSL_CERT_FILE/);
  hub.env.SSL_CERT_FILE = join(dir, "cert");
  assertModelInstalled(hub, await hub.pull());
});
