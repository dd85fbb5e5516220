// The data that the tasks work on, and the MCP servers that serve it. All of it is deterministic.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { createReferenceServerEntry } from "../../tests/server/support.js";
import { writeFiles } from "../../tests/support/harness.js";
import { createPythonServerEntry } from "../../tests/support/python-servers.js";

const COMPONENTS = ["auth", "billing", "cart", "mail", "search"];

const generateArray = (length, createItem) => Array.from({ length }, (_, i) => createItem(i));
const getComponent = (i) => COMPONENTS[(i * i + (i >> 3)) % COMPONENTS.length];
const joinLines = (lines) => `${lines.join("\n")}\n`;

export const LOG_RECORDS = generateArray(1000, (i) => ({
  level: i % 23 === 0 ? "ERROR" : "INFO",
  component: getComponent(i),
}));
export const COMMITS = generateArray(200, (i) => ({
  author: `${getComponent(i)}-team`,
  subject: `Adjust the ${getComponent(i + 1)} timeout, step ${i}`,
}));
export const PACKAGES = generateArray(30, (i) => ({
  name: `package-${i}`,
  version: `1.${i}.0`,
  type: "module",
  scripts: { build: "tsc --build", test: "node --test", lint: "eslint ." },
  dependencies: { express: "^5.1.0", pg: "^8.16.0", zod: i % 11 === 4 ? "^3.25.0" : "^4.1.5" },
  devDependencies: { eslint: "^9.30.0", typescript: "^5.9.0" },
}));
export const SERVICES = generateArray(120, (i) => ({
  name: `service-${i}`,
  entityType: "service",
  observations: [`Part of ${getComponent(i)}`, i % 37 === 5 ? "No runbook" : "Has a runbook"],
}));
export const HOSTS = generateArray(80, (i) => [`host-${i}`, `zone-${i % 3}`, 8 << (i % 4)]);
export const ORDERS = generateArray(2000, (i) => [getComponent(i), 100 + ((i * 37) % 900)]);
export const SOURCE_FILES = Object.fromEntries(
  generateArray(20, (i) => [
    `src/module-${i}.js`,
    joinLines([
      `const client = ${i % 2 === 0 ? "openConn" : "openPool"}("${getComponent(i)}");`,
      ...generateArray(15, (j) => `export const getField${j} = (id) => client.get(id, ${i + j});`),
    ]),
  ]),
);

function formatLogLine({ level, component }, i) {
  const time = new Date(Date.UTC(2026, 0, 1, 0, i)).toISOString();
  return `${time} ${level} [${component}] request ${i} took ${(i * 7) % 300} ms`;
}

function createRepository(directory) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const runGit = (args, input) => execFileSync("git", args, { cwd: directory, env, input });
  const formatCommit = ({ author, subject }, i) =>
    `commit refs/heads/main\ncommitter ${author} <${author}@example.com> ` +
    `${1767225600 + 3600 * i} +0000\ndata ${subject.length}\n${subject}\n`;

  runGit(["init", "--quiet", "--initial-branch=main"]);
  runGit(["fast-import", "--quiet"], COMMITS.map(formatCommit).join(""));
}

function createDatabase(path) {
  using database = new DatabaseSync(path);
  database.exec("CREATE TABLE orders (id INTEGER PRIMARY KEY, product TEXT, cents INTEGER); BEGIN");
  const insert = database.prepare("INSERT INTO orders (product, cents) VALUES (?, ?)");
  for (const order of ORDERS) insert.run(...order);
  database.exec("COMMIT");
}

/** Fills `directory`. Returns the `mcpServers` entries, which must start in that directory. */
export function createTaskWorkspace(directory) {
  writeFiles(directory, {
    "settings.toml": 'host = "localhost"\nport = 8080\ntimeout_seconds = 30\n',
    "NOTES.md": "# Notes\n",
    "app.log": joinLines(LOG_RECORDS.map(formatLogLine)),
    "hosts.csv": joinLines(["name,zone,memory_gb", ...HOSTS]),
    "graph.jsonl": joinLines(SERVICES.map((each) => JSON.stringify({ type: "entity", ...each }))),
    ...Object.fromEntries(PACKAGES.map((each) => [`packages/${each.name}/package.json`, each])),
    ...SOURCE_FILES,
  });
  createRepository(directory);
  createDatabase(join(directory, "shop.db"));

  return {
    filesystem: createReferenceServerEntry("filesystem", [directory]),
    memory: createReferenceServerEntry("memory", [], {
      MEMORY_FILE_PATH: join(directory, "graph.jsonl"),
    }),
    everything: createReferenceServerEntry("everything"),
    git: createPythonServerEntry("mcp-server-git"),
    time: createPythonServerEntry("mcp-server-time"),
    sqlite: createPythonServerEntry("mcp-alchemy", [], { DB_URL: "sqlite:///shop.db" }),
  };
}
