// A real SQLite index in pi-semantic-grep's layout, a mock of its embedding endpoint, and access
// to the built-in index.
import { execFile } from "node:child_process";
import { globSync, mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { listenOnLoopback } from "./example-fixture.js";

/** A `vector` that is a string is stored as it is. Returns the database, still open. */
export function writeExternalIndex(root, chunks) {
  mkdirSync(join(root, ".pi"), { recursive: true });
  const db = new DatabaseSync(join(root, ".pi/semantic-grep.sqlite"));
  db.exec(`
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, file TEXT, start_line INTEGER, end_line INTEGER,
                         text TEXT, hash TEXT, vector TEXT, chunk_key TEXT);
    BEGIN`);
  const insert = db.prepare(
    "INSERT INTO chunks (file, start_line, end_line, text, vector) VALUES (?, 1, 9, ?, ?)",
  );
  for (const { file, text = `code of ${file}`, vector } of chunks) {
    insert.run(file, text, typeof vector === "string" ? vector : JSON.stringify(vector));
  }
  db.exec("COMMIT");
  return db;
}

/** Responds to each request with `embedding`, unless `respond` is set. */
export async function startEndpoint(t, embedding) {
  const endpoint = { requests: [] };
  const server = createServer(async (request, response) => {
    endpoint.requests.push({
      authorization: request.headers.authorization,
      body: await json(request),
    });
    if (endpoint.respond) endpoint.respond(response);
    else response.end(JSON.stringify({ data: [{ embedding }] }));
  });
  endpoint.url = `http://127.0.0.1:${await listenOnLoopback(t, server)}/v1/embeddings`;
  return endpoint;
}

/** Returns a seeded generator of vectors with numbers between -1 and 1. */
export function createVectorGenerator(dimensions, seed = 1) {
  const getNextNumber = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 1073741823 - 1;
  };
  return () => Array.from({ length: dimensions }, getNextNumber);
}

/** Returns the built-in index's files with `suffix` under `cacheDirectory`. */
export const listIndexFiles = (cacheDirectory, suffix) =>
  globSync(`toolcrib/semantic-grep-1/*${suffix}`, { cwd: cacheDirectory }).map((path) =>
    join(cacheDirectory, path),
  );

/** Returns the process id of the last background indexer, or undefined if none was started. */
export const getIndexerPid = (cacheDirectory) =>
  listIndexFiles(cacheDirectory, ".lock").map((path) =>
    Number.parseInt(readFileSync(path, "utf8"), 10),
  )[0];

/** Resolves when no background indexer holds its lock. */
export async function waitForIndexer(cacheDirectory) {
  for (const path of listIndexFiles(cacheDirectory, ".lock"))
    await promisify(execFile)("flock", [path, "true"]);
}

/** Returns `{ file, firstLine, lastLine }` for each match in a reply. */
export const parseMatches = (reply) =>
  [...reply.matchAll(/^## \d+\. (.+):(\d+)-(\d+) score=\S+$/gm)].map(([, file, first, last]) => ({
    file,
    firstLine: Number(first),
    lastLine: Number(last),
  }));
