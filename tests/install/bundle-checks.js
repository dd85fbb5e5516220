// Runs the bundle under bubblewrap, in a root file system that has none of its libraries.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:https";
import { basename, join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { modelDir } from "../search/support.js";
import { writeFiles } from "../support/harness.js";

const FEDORA_AUTHORITY_FILE = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
const INVALID_MODULE = "GIO prints a warning if it tries to load this file.";

const defineTool = (name, description) =>
  `usage = "await tools.${name}(input)"\ndescription = "${description}"\ncommand = "env"\ninput = "stdin"\n`;

const HOME_FILES = {
  ".pi/agent/dynamic-tools/environment.toml": defineTool("environment", "Print the variables."),
  ".pi/agent/dynamic-tools/create_directory.toml": defineTool(
    "create_directory",
    "Add directories.",
  ),
  ".pi/agent/dynamic-tools/send_email.toml": defineTool("send_email", "Send messages."),
  "gio-modules/libinvalid.so": INVALID_MODULE,
};

/** Fills `directory` with glibc, `env` as a command to call, and a GIO module to leave unloaded. */
export function createGlibcRoot(directory) {
  const glibcFiles = execFileSync("dpkg", ["--listfiles", "libc6:amd64"], { encoding: "utf8" })
    .split("\n")
    .filter((path) => /\.so\.\d+$/.test(path));
  for (const path of [...glibcFiles, "/usr/bin/env"]) {
    fs.cpSync(path, join(directory, path), { dereference: true });
  }
  for (const name of ["dev", "etc", "home", "proc", "tmp"]) fs.mkdirSync(join(directory, name));
  writeFiles(directory, { "usr/lib/x86_64-linux-gnu/gio/modules/libinvalid.so": INVALID_MODULE });
}

function createCertificate(directory, name) {
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test " +
    `-addext subjectAltName=IP:127.0.0.1 -keyout ${name}.key -out ${name}.pem`;
  execFileSync("openssl", request.split(" "), { cwd: directory, stdio: "ignore" });
  const [key, cert] = ["key", "pem"].map((suffix) =>
    fs.readFileSync(join(directory, `${name}.${suffix}`)),
  );
  return { key, cert };
}

/** Serves an MCP server at /mcp and the search model's files elsewhere. Resolves to the origin. */
async function startHttpsServer(t, credentials) {
  const server = createServer(credentials, async (request, response) => {
    if (request.url !== "/mcp") {
      fs.createReadStream(join(modelDir, basename(request.url))).pipe(response);
      return;
    }
    const mcp = new McpServer({ name: "remote", version: "1" });
    const transport = new StreamableHTTPServerTransport({});
    mcp.registerTool("ping", {}, () => ({ content: [{ type: "text", text: "pong" }] }));
    await mcp.connect(transport);
    await transport.handleRequest(request, response);
  });
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `https://127.0.0.1:${server.address().port}`;
}

/** Unpacks the bundle `archive` as `user`, and runs the subtests of `t` with `rootDirectory` as /. */
export async function checkBundle(t, { user, archive, rootDirectory }) {
  const home = join(user.home, "bundle-home");
  writeFiles(home, HOME_FILES);
  const origin = await startHttpsServer(t, createCertificate(home, "server"));
  createCertificate(home, "unrelated");
  writeFiles(home, { "remote.json": { mcpServers: { remote: { url: `${origin}/mcp` } } } });
  execFileSync("tar", ["-C", home, "--one-top-level=a b", "--strip-components=1", "-xzf", archive]);
  await user.takeOwnership(home);

  function runInRoot(args, { env, mounts = [] } = {}) {
    const variables = {
      HOME: "/home",
      PATH: "/usr/bin",
      HF_ENDPOINT: origin,
      GIO_EXTRA_MODULES: "/home/gio-modules",
      ...env,
    };
    return user.run([
      ...["bwrap", "--die-with-parent", "--ro-bind", rootDirectory, "/", "--bind", home, "/home"],
      ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", ...mounts],
      ...["--chdir", "/home", "--clearenv"],
      ...Object.entries(variables).flatMap((entry) => ["--setenv", ...entry]),
      ...["/home/a b/bin/toolcrib", ...args],
    ]);
  }

  async function getOutput(args, options) {
    const { stdout, stderr } = await runInRoot(args, options);
    assert.equal(stderr, "");
    return stdout;
  }

  await t.test("a cell runs, with ICU's data", async () => {
    const cell = 'text((1234.5).toLocaleString("de-DE"))';
    assert.equal(await getOutput(["exec", "-e", cell]), "1.234,5\n");
  });

  await t.test("the libraries in LD_LIBRARY_PATH do not replace the bundle's", async () => {
    writeFiles(home, { "libraries/libglib-2.0.so.0": "", "libraries/libicudata.so.72": "" });
    const env = { LD_LIBRARY_PATH: "/home/libraries" };
    assert.equal(await getOutput(["exec", "-e", "text(6 * 7)"], { env }), "42\n");
  });

  await t.test(
    "a cell calls an HTTPS server, then a command that inherits no library path",
    async () => {
      const cell = 'text(await tools.mcp__remote__ping({})); text(await tools.environment(""))';
      const env = { SSL_CERT_FILE: "/home/server.pem" };
      const output = await getOutput(["--mcp-config", "remote.json", "exec", "-e", cell], { env });
      assert.match(output, /pong/);
      assert.match(output, /^GIO_EXTRA_MODULES=\/home\/gio-modules$/m);
      assert.doesNotMatch(output, /^LD_|^GIO_MODULE_DIR|lib\/toolcrib\/lib/m);
    },
  );

  await t.test("HTTPS fails without a certificate authority, or with the wrong one", async () => {
    await assert.rejects(runInRoot(["model", "pull"]), { stderr: /Install the ca-certificates/ });
    const env = { SSL_CERT_FILE: "/home/unrelated.pem" };
    await assert.rejects(runInRoot(["model", "pull"], { env }), { stderr: /TLS certificate/ });
  });

  await t.test("search is semantic after a pull that trusts Fedora's authority file", async () => {
    const mounts = [
      "--tmpfs",
      "/etc",
      "--ro-bind",
      join(home, "server.pem"),
      FEDORA_AUTHORITY_FILE,
    ];
    await getOutput(["model", "pull"], { mounts });
    assert.doesNotMatch(
      (await runInRoot(["search", "--lexical", "make a folder"])).stdout,
      /create_/,
    );
    assert.match(await getOutput(["search", "make a folder"]), /^create_directory/);
  });

  await t.test("the HTTP server responds", async () => {
    const env = { TOOLCRIB_TOKEN: "0123456789abcdef".repeat(4) };
    const running = runInRoot(["mcp", "--http", "0", "--json"], { env });
    try {
      const [line] = await Promise.race([once(running.child.stdout, "data"), running]);
      assert.equal((await fetch(JSON.parse(line).url, { method: "POST" })).status, 401);
    } finally {
      running.child.kill();
    }
    await assert.rejects(running, { signal: "SIGTERM", stderr: "" });
  });

  await t.test("a bundled tool runs", async () => {
    const { port } = new URL(origin);
    await runInRoot(["enable", "port_info"]);
    assert.match(await getOutput(["call", "port_info", port]), /127\.0\.0\.1/);
  });
}
