// The user's part of a login: runs `toolcrib server login`, and opens its URL as a browser does.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { binary } from "../support/harness.js";

/** Follows the redirects of `authorizationUrl`, with cookies, and returns the callback's URL. */
export async function authorize(authorizationUrl) {
  const redirectUri = new URL(authorizationUrl).searchParams.get("redirect_uri");
  const cookies = new Map();
  let url = authorizationUrl;
  while (!url.startsWith(redirectUri)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { headers, redirect: "manual" });
    assert.ok(response.headers.has("location"), await response.text());
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    url = new URL(response.headers.get("location"), url).href;
  }
  return url;
}

/**
 * Starts the command. Resolves to its `url`, which is undefined if it fails before it has one,
 * to `writeStdin(text)`, and to `result`, a promise of { code, stdout, stderr }.
 */
export async function startLogin({ agentDir, cwd }, args, env) {
  const child = spawn(binary, ["server", "login", ...args], {
    cwd,
    env: { ...process.env, PI_CODING_AGENT_DIR: agentDir, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (data) => {
      output[name] += data;
    });
  }
  const result = once(child, "close").then(([code]) => ({ code, ...output }));
  const firstLine = once(createInterface(child.stdout), "line");
  const [url] = await Promise.race([firstLine, result.then(() => [])]);
  return { url, result, writeStdin: (text) => child.stdin.write(text), stop: () => child.kill() };
}

/** Runs a whole login through the loopback listener. Resolves to its result and its `url`. */
export async function logIn(workspace, name, env) {
  const { url, result, stop } = await startLogin(workspace, [name, "--no-browser"], env);
  try {
    if (url) await fetch(await authorize(url));
  } catch (error) {
    stop();
    throw error;
  }
  return { ...(await result), url };
}
