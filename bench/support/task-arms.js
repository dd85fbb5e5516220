// The three ways for a model to reach MCP servers. Each `open` function takes the servers'
// `mcpServers` entries and their working directory, and resolves to:
//
//   promptBytes               the size of what the arm adds to every request
//   runTask(task, takeTurn)   resolves to the answer. takeTurn(calls, callTools) counts one turn
//   close()
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { connectTo, getResultText, LEGACY } from "../../tests/server/support.js";
import { writeFiles } from "../../tests/support/harness.js";
import { runPiToCompletion } from "../../tests/support/pi-driver.js";
import { binary, makeAgentDir } from "./crib.js";
import { computeSum } from "./timing.js";

const MAX_PI_REQUESTS = 1000;

const countDefinitionBytes = (tools) =>
  computeSum(
    tools.map(({ name, description, inputSchema }) =>
      Buffer.byteLength(JSON.stringify({ name, description, inputSchema })),
    ),
  );

async function callTool(client, name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name} failed: ${getResultText(result)}`);
  return getResultText(result);
}

async function openDirect(mcpServers, cwd) {
  const clients = await Promise.all(
    Object.values(mcpServers).map((entry) =>
      connectTo({ ...entry, cwd, stderr: "ignore" }, LEGACY),
    ),
  );
  const tools = new Map();
  for (const [index, server] of Object.keys(mcpServers).entries()) {
    const client = clients[index];
    for (const tool of (await client.listTools()).tools) {
      const name = `mcp__${server}__${tool.name.replaceAll("-", "_")}`;
      tools.set(name, { ...tool, name, call: (args) => callTool(client, tool.name, args) });
    }
  }
  const callTools = (calls) =>
    Promise.all(calls.map(({ tool, args }) => tools.get(tool).call(args)));

  return {
    promptBytes: countDefinitionBytes([...tools.values()]),
    async runTask({ directTurns, deriveAnswer = String }, takeTurn) {
      let replies;
      for (const createCalls of directTurns) {
        replies = await takeTurn(createCalls(replies), callTools);
      }
      return deriveAnswer(replies);
    },
    close: () => Promise.all(clients.map((client) => client.close())),
  };
}

const findUndeclared = (names, text) => names.filter((name) => !text.includes(`${name}(args`));

/** Searches, and asks for the declaration of each of `names` that the search only lists. */
async function findDeclarations(names, queries, dialect, takeTurn) {
  const hits = await takeTurn(dialect.createSearchCalls(queries));
  const undeclaredNames = findUndeclared(names, hits);
  for (const name of undeclaredNames) {
    assert.ok(hits.includes(`${name}(`), `The search for ${queries} missed ${name}:\n${hits}`);
  }
  if (undeclaredNames.length > 0) await takeTurn([dialect.createDescribeCall(undeclaredNames)]);
}

/** Runs the scripts, after a search unless `prompt` declares each tool that they call. */
async function runScripts({ queries, scripts }, prompt, dialect, takeTurn) {
  const names = [...new Set(scripts.join().match(/mcp__\w+/g))];
  if (findUndeclared(names, prompt).length > 0) {
    await findDeclarations(names, queries, dialect, takeTurn);
  }

  let reply;
  for (const script of scripts) {
    reply = await takeTurn([dialect.createScriptCall(script.replace(/^ +/gm, ""))]);
    assert.match(reply, /^Script completed/);
  }
  return reply;
}

const createCodemodeCall = (code) => ({ tool: "codemode", args: { code } });
const createApiCall = (args) =>
  createCodemodeCall(`return await api(${JSON.stringify(args).slice(1, -1)})`);

const CODEMODE_DIALECT = {
  createSearchCalls: (queries) => [createApiCall(queries.map((query) => ({ query })))],
  createDescribeCall: createApiCall,
  createScriptCall: (code) => createCodemodeCall(code.replace(/\.text\b/g, ".content[0].text")),
};

// Without Pi's own tools, which the other arms do not have either.
const PI_FLAGS = ["--no-builtin-tools"];
const countPiPromptBytes = ({ system, tools }) =>
  Buffer.byteLength(system) +
  countDefinitionBytes(
    tools.map((tool) => ({ ...tool.function, inputSchema: tool.function.parameters })),
  );
let plainPiRun;

async function openCodemode(mcpServers, cwd) {
  const model = new EventEmitter();
  async function waitForStep(results, requests) {
    const step = once(model, "step");
    model.emit("request", results, requests);
    return (await step)[0];
  }
  const run = runPiToCompletion({
    cwd,
    flags: PI_FLAGS,
    agentFiles: { "mcp.json": { mcpServers } },
    // The first prompt, which is not counted, waits until the servers have connected.
    prompts: ["connect", "work"],
    steps: [
      createApiCall(Object.keys(mcpServers)),
      { say: "connected" },
      ...Array(MAX_PI_REQUESTS).fill(waitForStep),
    ],
    timeoutMs: 300_000,
  });
  const waitForRequest = () =>
    Promise.race([once(model, "request"), run.then(({ stderr }) => assert.fail(stderr))]);
  async function callTools(calls) {
    model.emit("step", calls);
    const [results] = await waitForRequest();
    return results.slice(-calls.length).map(({ text }) => text);
  }

  const [, requests] = await waitForRequest();
  plainPiRun ??= runPiToCompletion({ cwd, flags: PI_FLAGS });
  const prompt = requests.at(-1).system + JSON.stringify(requests.at(-1).tools);
  assert.doesNotMatch(requests.at(-1).system, /\(connecting/);
  return {
    promptBytes:
      countPiPromptBytes(requests.at(-1)) - countPiPromptBytes((await plainPiRun).requests[0]),
    runTask: (task, takeTurn) =>
      runScripts(task, prompt, CODEMODE_DIALECT, (calls) => takeTurn(calls, callTools)),
    close() {
      model.emit("step", { say: "done" });
      return run;
    },
  };
}

const createExecCall = (code) => ({ tool: "exec", args: { code } });

const TOOLCRIB_DIALECT = {
  createSearchCalls: (queries) =>
    queries.map((query) => ({ tool: "tool_search", args: { query } })),
  createDescribeCall: (names) =>
    createExecCall(names.map((name) => `text(await describeTool("${name}"))`).join("\n")),
  createScriptCall: createExecCall,
};

async function openToolcrib(mcpServers, cwd) {
  const agentDir = makeAgentDir();
  const env = {
    PATH: process.env.PATH,
    PI_CODING_AGENT_DIR: agentDir,
    XDG_CACHE_HOME: join(agentDir, "cache"),
    XDG_STATE_HOME: join(agentDir, "state"),
    XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? join(homedir(), ".local/share"), // the search model
  };
  const connectToToolcrib = () => connectTo({ command: binary, args: ["mcp"], cwd, env }, LEGACY);
  writeFiles(agentDir, { "mcp.json": { mcpServers } });
  await promisify(execFile)(binary, ["search", "fill the caches"], { cwd, env });

  const lister = await connectToToolcrib();
  const { tools } = await lister.listTools();
  const instructions = lister.getInstructions() ?? "";
  const prompt = instructions + JSON.stringify(tools);
  await lister.close();
  return {
    promptBytes: countDefinitionBytes(tools) + Buffer.byteLength(instructions),
    // A process for each task, because some text is sent only once in a context.
    async runTask(task, takeTurn) {
      const client = await connectToToolcrib();
      const callTools = (calls) =>
        Promise.all(calls.map(({ tool, args }) => callTool(client, tool, args)));
      try {
        return await runScripts(task, prompt, TOOLCRIB_DIALECT, (calls) =>
          takeTurn(calls, callTools),
        );
      } finally {
        await client.close();
      }
    },
    close() {},
  };
}

export const ARMS = { direct: openDirect, codemode: openCodemode, toolcrib: openToolcrib };
