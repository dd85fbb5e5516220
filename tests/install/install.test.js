// Builds every package from one compilation in a copy of the checkout, makes that copy
// inaccessible, and runs a cell from each package.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { root as checkout, writeFiles } from "../support/harness.js";
import { preparePiEnvironment } from "../support/pi-driver.js";
import { checkBundle, createGlibcRoot } from "./bundle-checks.js";
import { UnprivilegedUser } from "./unprivileged-user.js";

const manifest = JSON.parse(fs.readFileSync(join(checkout, "package.json")));
const { version } = manifest;
const BUNDLE_NAME = `toolcrib-${version}-linux-x64.tar.gz`;
const MAX_INSTALL_OUTPUT_LINES = 15;
const TOOL_FILES = {
  "dynamic-tools/upper.toml":
    'usage = "await tools.upper(text)"\ncommand = "tr"\nargs = ["a-z", "A-Z"]\ninput = "stdin"\n',
};
const CELL = 'text((await Promise.all(["tool", "crib"].map(tools.upper))).join(""))';

let user;
let nodeModules;
let server; // serves the Git repository, and acts as a model hub that has no model
let origin;
let modelRequestCount = 0;
const resolveInHome = (...parts) => join(user.home, ...parts);
const getTarballPath = () => resolveInHome("out", `toolcrib-${version}.tgz`);

async function serveDirectory(directory) {
  server = createServer(({ url }, response) => {
    if (url.startsWith("/hub/")) modelRequestCount++;
    fs.readFile(join(directory, new URL(url, origin).pathname), (error, data) => {
      response.writeHead(error ? 404 : 200).end(data);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${server.address().port}`;
}

async function copyCheckout() {
  const names = execFileSync(join(checkout, "scripts/sources"), { encoding: "utf8" }).split("\0");
  for (const name of names.filter((name) => name && fs.existsSync(join(checkout, name)))) {
    fs.cpSync(join(checkout, name), resolveInHome("checkout", name));
  }
  fs.symlinkSync(nodeModules, resolveInHome("checkout/node_modules"));
  await user.takeOwnership(user.home);
}

before(async () => {
  user = await UnprivilegedUser.create();
  nodeModules = await user.makeReadable(fs.realpathSync(join(checkout, "node_modules")));
  await serveDirectory(resolveInHome("www"));
  user.env.HF_ENDPOINT = `${origin}/hub`;
  await copyCheckout();

  // With the options of scripts/build, so that ccache serves the builds of the Git installs.
  const script = `
    git init -q && git add -A && git -c user.name=test -c user.email=test@example.org commit -qm test
    git clone -q --bare . ../www/local/toolcrib.git && git -C ../www/local/toolcrib.git update-server-info
    make MESON_FLAGS="-Ddebug=false -Dtests=false"
    make install DESTDIR=../staged PREFIX=/opt/crib
    make install "PREFIX=~/.local"
    make deb dist
    mkdir ../out && mv toolcrib[-_]* ../out
    mv ../checkout ../moved-checkout && chmod 0 ../moved-checkout`;
  await user.run(["sh", "-ec", script], { cwd: resolveInHome("checkout") });

  // The only programs of a user without a compiler: Node, npm, a shell and the tool's command.
  fs.mkdirSync(resolveInHome("minimal-bin"));
  for (const name of ["node", "npm", "sh", "tr"]) {
    const { stdout } = await user.run(["sh", "-c", `command -v ${name}`]);
    fs.symlinkSync(stdout.trim(), resolveInHome("minimal-bin", name));
  }
});

after(() => {
  server?.close();
  const movedCheckout = resolveInHome("moved-checkout");
  if (fs.existsSync(movedCheckout)) fs.chmodSync(movedCheckout, 0o700);
  user.removeFiles();
});

/** Creates a working directory with the tool in its agent directory. Returns options for run(). */
async function createFixture(name, { files = {}, env } = {}) {
  writeFiles(resolveInHome(name, "agent"), TOOL_FILES);
  writeFiles(resolveInHome(name), files);
  await user.takeOwnership(resolveInHome(name));
  return {
    cwd: resolveInHome(name),
    env: { PI_CODING_AGENT_DIR: resolveInHome(name, "agent"), ...env },
  };
}

const createFixtureWithoutCompiler = (name, files) =>
  createFixture(name, {
    files,
    env: { PATH: resolveInHome("minimal-bin"), npm_config_ignore_scripts: "true" },
  });

async function assertRunsInShell(program, fixture) {
  assert.equal((await user.run([program, "--version"], fixture)).stdout, `toolcrib ${version}\n`);
  assert.equal((await user.run([program, "exec", "-e", CELL], fixture)).stdout, "TOOLCRIB\n");
}

const runPi = (args, fixture) => user.run([join(nodeModules, ".bin/pi"), ...args], fixture);

async function assertRunsInPi(fixture) {
  const steps = [{ tool: "exec", args: { code: CELL } }];
  const stage = await preparePiEnvironment({ root: fixture.cwd, steps });
  try {
    await user.takeOwnership(fixture.cwd);
    const env = { ...fixture.env, PI_OFFLINE: "1" };
    const { stderr } = await runPi([...stage.args, "--print", "go"], { cwd: stage.cwd, env });
    assert.match(stage.model.results[0]?.text ?? stderr, /^Script completed.*TOOLCRIB/s);
  } finally {
    stage.close();
  }
}

async function installInPi(source, fixture) {
  const { stdout, stderr } = await runPi(["install", source], fixture);
  const output = stdout + stderr;
  assert.ok(output.match(/^.+$/gm).length <= MAX_INSTALL_OUTPUT_LINES, output);
}

/** Installs from Git, which fetches TypeScript and esbuild. Resolves to the package's directory. */
async function installFromGit(fixture) {
  const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
  const networkVariables = Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
  );
  const env = {
    ...fixture.env,
    ...Object.fromEntries(networkVariables),
    npm_config_registry: registry,
    npm_config_offline: "false",
  };
  await installInPi(`${origin}/local/toolcrib.git`, { ...fixture, env });
  return join(fixture.cwd, "agent/git/127.0.0.1/local/toolcrib");
}

async function assertExportsClient(packageDirectory, fixture) {
  assert.ok(fs.existsSync(join(packageDirectory, manifest.exports["."].types)));
  const script = 'console.log(typeof (await import("toolcrib")).open)';
  const { stdout } = await user.run(["node", "-e", script], { ...fixture, cwd: packageDirectory });
  assert.equal(stdout, "function\n");
}

test("the bundle works in a root that has only glibc", async (t) => {
  const rootDirectory = resolveInHome("glibc-root");
  createGlibcRoot(rootDirectory);
  await checkBundle(t, { user, archive: resolveInHome("out", BUNDLE_NAME), rootDirectory });
});

test("the bundle has a checksum, credits each library, and sets Pi up", async () => {
  await user.run(["sha256sum", "--check", `${BUNDLE_NAME}.sha256`], { cwd: resolveInHome("out") });
  const fixture = await createFixtureWithoutCompiler("bundle");
  await user.run(["tar", "-xzf", resolveInHome("out", BUNDLE_NAME)], { cwd: fixture.cwd });
  assert.deepEqual(fs.readdirSync(fixture.cwd), ["agent", `toolcrib-${version}`]);

  const installDirectory = join(fixture.cwd, `toolcrib-${version}/lib/toolcrib`);
  const notice = fs.readFileSync(join(installDirectory, "licenses/NOTICE"), "utf8");
  const entries = [
    ...notice.matchAll(/^File: (.+)\nPackage: .+\nVersion: \d.+\nLicense: (.+)\nSource: https:/gm),
  ];
  assert.deepEqual(
    entries.map(([, file]) => file).sort(),
    ["toolcrib", ...fs.globSync("lib/**/*.so*", { cwd: installDirectory })].sort(),
  );
  for (const name of entries.flatMap(([, , license]) => license.split(" with "))) {
    assert.ok(fs.statSync(join(installDirectory, "licenses", name)).size > 0, name);
  }

  await user.run([join(installDirectory, "../../bin/toolcrib"), "setup", "pi"], fixture);
  await assertRunsInPi(fixture);
});

test("`make install` gives a relocatable tree", async () => {
  fs.renameSync(resolveInHome("staged/opt/crib"), resolveInHome("prefix"));
  const program = resolveInHome("prefix/bin/toolcrib");
  const fixture = await createFixture("installed");

  assert.equal(fs.readlinkSync(program), "../lib/toolcrib/toolcrib");
  await assertRunsInShell(program, fixture);
  await user.run([program, "enable", "port_info"], fixture);
  const { stdout } = await user.run([program, "call", "port_info", "9"], fixture);
  assert.match(stdout, /"port": ?9\b/);

  const manual = await user.run(["man", "-M", resolveInHome("prefix/share/man"), "toolcrib"]);
  assert.match(manual.stdout, /toolcrib exec/);
  assert.deepEqual(
    fs.readdirSync(resolveInHome("prefix/lib/toolcrib/docs")),
    fs.readdirSync(join(checkout, "docs")).filter((name) => name !== "meson.build"),
  );
  assert.ok(fs.existsSync(resolveInHome("prefix/share/bash-completion/completions/toolcrib")));
  assert.ok(fs.existsSync(resolveInHome("prefix/share/zsh/site-functions/_toolcrib")));
});

test("`make install` expands ~ in PREFIX, which not every shell does", async () => {
  await assertRunsInShell(resolveInHome(".local/bin/toolcrib"), await createFixture("local"));
});

test("the .deb depends on its libraries, and works in the shell and in Pi", async () => {
  const [name] = fs.globSync(`toolcrib_${version}_*.deb`, { cwd: resolveInHome("out") });
  const deb = resolveInHome("out", name);
  const { stdout: depends } = await user.run(["dpkg-deb", "--field", deb, "Depends"]);
  for (const library of ["javascriptcoregtk", "glib2.0", "seccomp", "soup-3.0", "dnnl"]) {
    assert.ok(depends.includes(`lib${library}`), `lib${library} is not in ${depends}`);
  }
  assert.doesNotMatch(depends, /-dev\b/);
  const simulation = await user.run(["apt-get", "install", "--simulate", "--reinstall", deb]);
  assert.match(simulation.stdout, /^Inst toolcrib /m);

  // Extracted into the user's home directory, so that the system is unchanged.
  await user.run(["dpkg-deb", "--extract", deb, resolveInHome("deb-root")]);
  const program = resolveInHome("deb-root/usr/bin/toolcrib");
  const fixture = await createFixture("deb");
  await assertRunsInShell(program, fixture);
  await user.run([program, "setup", "pi"], fixture);
  await assertRunsInPi(fixture);
});

test("`pi install` of the npm tarball needs no compiler and no install script", async () => {
  const fixture = await createFixtureWithoutCompiler("pi-tarball");
  await installInPi(`npm:toolcrib@file:${getTarballPath()}`, fixture);
  await assertRunsInPi(fixture);
  await runPi(["remove", "npm:toolcrib"], fixture);
  assert.ok(!fs.existsSync(join(fixture.cwd, "agent/npm/node_modules/toolcrib")));
});

test('`import "toolcrib"` works from the npm tarball, with its types and its command', async () => {
  const main = `
    import { open, type Reply } from "toolcrib";
    const crib = await open();
    const reply: Reply = await crib.exec(${JSON.stringify(CELL)});
    // @ts-expect-error: the types are not \`any\`
    reply.nothing;
    console.log(JSON.stringify(reply.output));
    await crib.close();`;
  const files = { "package.json": { type: "module" }, "main.ts": main };
  const fixture = await createFixtureWithoutCompiler("client", files);
  await user.run(["npm", "install", getTarballPath()], fixture);

  const types = ["--typeRoots", join(nodeModules, "@types"), "--types", "node"];
  const options = ["--strict", "--module", "nodenext", "--target", "es2022", ...types];
  await user.run([join(nodeModules, ".bin/tsc"), ...options, "main.ts"], fixture);
  const { stdout } = await user.run(["node", "main.js"], fixture);
  assert.deepEqual(JSON.parse(stdout), [{ type: "text", text: "TOOLCRIB" }]);
  await assertRunsInShell(join(fixture.cwd, "node_modules/.bin/toolcrib"), fixture);
});

test("`pi install` of a Git URL builds, and succeeds if the model pull fails", async () => {
  const fixture = await createFixture("pi-git");
  modelRequestCount = 0;
  const packageDirectory = await installFromGit(fixture);

  assert.ok(fs.existsSync(join(packageDirectory, "build/toolcrib")));
  assert.ok(modelRequestCount > 0, "the model was not requested");
  await assertExportsClient(packageDirectory, fixture);
  await assertRunsInPi(fixture);
});

test("a Git install without a library succeeds, and first use names it, then builds", async () => {
  const fixture = await createFixture("pi-git-deferred", {
    files: {
      "bin/pkg-config":
        '#!/bin/sh\ncase "$*" in *seccomp*) exit 1 ;; esac\nexec /usr/bin/pkg-config "$@"\n',
    },
    env: { PATH: `${resolveInHome("pi-git-deferred/bin")}:${user.env.PATH}` },
  });
  const packageDirectory = await installFromGit(fixture);
  await assert.rejects(user.run([join(packageDirectory, manifest.bin.toolcrib), "list"], fixture), {
    code: 1,
    stderr: /sudo apt-get install libseccomp-dev\n$/,
  });

  // Without the program and dist/, the package is as npm's ignore-scripts leaves it.
  fs.rmSync(join(fixture.cwd, "bin/pkg-config"));
  fs.rmSync(join(packageDirectory, "dist"), { recursive: true });
  modelRequestCount = 0;
  await assertRunsInPi(fixture);
  assert.equal(modelRequestCount, 0, "the model was requested despite PI_OFFLINE");
  await assertExportsClient(packageDirectory, fixture);
});
