// toolcrib server add, remove and list.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createToolList, openShell, startServer } from "./support.js";

test("add and remove keep the rest of the file, and its mode", async (t) => {
  const { runCommand, agentDir } = openShell(t, {});
  const path = join(agentDir, "mcp.json");
  const original = `\ufeff// mine\r\n{ "servers": {\r\n\t"x-y": {"command":"true", "n": 1.0e3}, // why\r\n} }`;
  writeFileSync(path, original);
  chmodSync(path, 0o640);
  for (const args of [
    ["add", "é", "--env", "A=b=c", "--", "npx", "-y", "--json"],
    ["remove", "é"],
  ]) {
    assert.equal((await runCommand(["server", ...args])).stderr, "");
    assert.equal(/"A": "b=c"/.test(readFileSync(path, "utf8")), args[0] === "add");
  }
  for (const [args, message] of [
    ["add x-y -- true", /already has a server/],
    ["add x_y -- true", /same names/],
    ["add a --url ftp://host", /"url" must be/],
    ["add a", /either --url URL or -- COMMAND/],
    ["add a http://127.0.0.1/mcp", /--url before a URL/],
    ["add a --env A -- true", /--env NAME=VALUE/],
    ["remove a", /has no server "a"/],
  ])
    assert.match((await runCommand(["server", ...args.split(" ")])).stderr, message);
  assert.match(
    (await runCommand(["server", "add", "a", "--", "npx -y a/b"])).stderr,
    /separate words/,
  );
  assert.equal(readFileSync(path, "utf8"), original);
  assert.equal(statSync(path).mode & 0o777, 0o640);
});

test("list shows state, tool count and login, and remove clears the login", async (t) => {
  const { command, args } = (await startServer(t, { tools: createToolList("a", "b") })).entry;
  const { url } = (await startServer(t, { transport: "http", token: "t0ken" })).entry;
  const { runCommand, agentDir, setServers } = openShell(t, {});
  const listServers = async () =>
    JSON.parse((await runCommand(["server", "list", "--json"])).stdout).map(
      ({ name, state, tools, login }) => `${name} ${state} ${tools} ${login}`,
    );
  rmSync(join(agentDir, "mcp.json"));
  await runCommand(["server", "add", "local", "--", command, ...args]);
  await runCommand(["server", "add", "remote", "--url", url, "--header", "X-A: b"]);
  assert.equal(statSync(join(agentDir, "mcp.json")).mode & 0o777, 0o600);
  assert.deepEqual(await listServers(), ["local ready 2 none", "remote failed 0 required"]);

  await runCommand(["server", "remove", "remote"]);
  setServers({ broken: {}, remote: { url, enabled: false } });
  assert.deepEqual(await listServers(), ["broken invalid 0 none", "remote disabled 0 none"]);
});
