import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { networkInterfaces, userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import { ExampleFixture, listenOnLoopback } from "./support/example-fixture.js";

const addresses = Object.values(networkInterfaces())
  .flat()
  .map(({ address }) => address);
const inspectPort = async (fixture, port) =>
  JSON.parse(await fixture.callTool("port_info", String(port)));

for (const [family, address] of [
  [4, "127.0.0.1"],
  [6, "::1"],
]) {
  const options = { skip: !addresses.includes(address) && `this machine lacks ${address}` };
  const matchEndpoint = (protocol) => (endpoint) =>
    endpoint.protocol === protocol && endpoint.local_address === address;

  test(`finds a real TCP listener and its connection on IPv${family}`, options, async (t) => {
    const server = createServer();
    await once(server.listen(0, address), "listening");
    const { port } = server.address();
    const client = connect(port, address);
    await Promise.all([once(server, "connection"), once(client, "connect")]);
    t.after(() => server.close() && client.end());

    const report = await inspectPort(new ExampleFixture(t), port);
    const { inode, owners, ...listener } = report.listeners.find(matchEndpoint(`tcp${family}`));
    assert.deepEqual([report.port, report.platform], [port, "linux"]);
    assert.deepEqual(listener, {
      protocol: `tcp${family}`,
      local_address: address,
      local_port: port,
      remote_address: null,
      remote_port: null,
      state: "listen",
      uid: process.getuid(),
    });
    assert.match(inode, /^\d+$/);

    const owner = owners.find(({ pid }) => pid === process.pid);
    assert.deepEqual(
      [owner.user, owner.executable, owner.cwd, owner.parent_pid, owner.parent.pid],
      [
        userInfo().username,
        realpathSync(process.execPath),
        process.cwd(),
        process.ppid,
        process.ppid,
      ],
    );
    assert.match(owner.command, /node/);

    const connection = report.connections.find(
      (endpoint) => endpoint.remote_port === client.localPort,
    );
    assert.deepEqual([connection.state, connection.remote_address], ["established", address]);
  });

  test(`finds a real UDP socket on IPv${family}`, options, async (t) => {
    const socket = createSocket(`udp${family}`);
    await once(socket.bind(0, address), "listening");
    t.after(() => socket.close());

    const report = await inspectPort(new ExampleFixture(t), socket.address().port);
    const { state, owners } = report.listeners.find(matchEndpoint(`udp${family}`));
    assert.equal(state, "unconnected");
    assert.ok(owners.some(({ pid }) => pid === process.pid));
  });
}

test("reads a real table of several pages to its end", async (t) => {
  const servers = Array.from({ length: 90 }, () => createServer());
  const ports = await Promise.all(servers.map((server) => listenOnLoopback(t, server)));
  const last = readFileSync("/proc/net/tcp", "utf8")
    .match(/(?<=^ *\d+: \w+:)\w+/gm)
    .map((hex) => Number.parseInt(hex, 16))
    .findLast((port) => ports.includes(port));

  const { listeners } = await inspectPort(new ExampleFixture(t), last);
  assert.ok(listeners.some(({ owners }) => owners[0]?.pid === process.pid));
});

const formatRow = (state, inode) =>
  `  0: 0100007F:0050 0100007F:1F90 ${state} 00000000:00000000 00:00000000 00000000  1000  0 ${inode} 1\n`;

/** A synthetic /proc, for containers, services and large numbers of sockets. */
function createProcFixture(t, tables, processes) {
  const fixture = new ExampleFixture(t);
  const proc = join(fixture.root, "proc");
  fixture.env.TOOLCRIB_PROC_DIR = proc;
  writeFiles(join(proc, "net"), tables);
  for (const [index, { inodes, ...files }] of processes.entries()) {
    const dir = join(proc, String(100 + index));
    writeFiles(dir, { status: "Name:\tx\nPPid:\t100\nUid:\t54321\t0\n", ...files });
    mkdirSync(join(dir, "fd"));
    for (const [fd, inode] of inodes.entries())
      symlinkSync(`socket:[${inode}]`, join(dir, "fd", `${fd}`));
  }
  return fixture;
}

test("names the service and the container", async (t) => {
  const id = "0123456789abcdef".repeat(4);
  const fixture = createProcFixture(t, { tcp: formatRow("0A", 7) }, [
    {
      inodes: [7, 7],
      cmdline: "web\0--port\0",
      cgroup: "0::/user.slice/user@1000.service/app.slice/web.service\n",
    },
    { inodes: [7], cgroup: `0::/system.slice/docker-${id}.scope\n` },
    { inodes: [7], cgroup: `0::/libpod-conmon/libpod-${id}.scope\n` },
    { inodes: [77] },
  ]);
  const { listeners, diagnostics } = await inspectPort(fixture, 80);
  const [web, docker, podman, ...rest] = listeners[0].owners.toSorted((a, b) => a.pid - b.pid);

  assert.deepEqual([web.service, web.command, web.user], ["web.service", "web --port", "54321"]);
  assert.deepEqual(docker.container, { runtime: "docker", id });
  assert.deepEqual(podman.container, { runtime: "podman", id });
  assert.deepEqual(rest, []);
  assert.match(diagnostics[0], /net\/tcp6 is unavailable\.$/);
});

test("many connections neither displace the listener nor exceed the output limit", async (t) => {
  const inodes = Array.from({ length: 40 }, (_, i) => i + 1);
  const fixture = createProcFixture(
    t,
    { tcp: inodes.map((inode) => formatRow("01", inode)).join(""), udp6: formatRow("07", 1) },
    Array(10).fill({ inodes, cmdline: "界\x01".repeat(2000) }),
  );
  const { listeners, connections, diagnostics } = await inspectPort(fixture, 80);

  assert.deepEqual([listeners.length, connections.length], [1, 24]);
  assert.match(listeners[0].owners[0].command, /^界.*…$/);
  assert.ok(diagnostics.includes("Results truncated to 25 endpoints."));
  assert.ok(diagnostics.some((line) => line.startsWith("Owners truncated")));
});

test("a system without Linux's /proc is not supported", async (t) => {
  await createProcFixture(t, {}, []).assertRejects("port_info", [
    ["80", /^port_info: not supported/],
  ]);
});

test("invalid input gives a one-line error", async (t) => {
  await new ExampleFixture(t).assertRejects("port_info", [
    ...["", "http", "+1", "80.5", "80; id", "0x50"].map((input) => [
      input,
      /^port_info: input must be a port number$/,
    ]),
    ...["0", "65536", "9".repeat(30)].map((input) => [
      input,
      /^port_info: port must be between 1 and 65535$/,
    ]),
  ]);
});
