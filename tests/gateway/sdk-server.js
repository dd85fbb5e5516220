// A conforming server on the official SDK of its era. With `hasTasks`, each tool runs as a task.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { pipeline, Readable } from "node:stream";
import { createTextResult, FORM, listenOnLoopback, logEvent, options } from "./server-common.js";

const info = { name: "sdk", version: "1" };
const serverOptions = { capabilities: { tools: { listChanged: true } } };
const region = { type: "string", "x-mcp-header": "Region" };

const taskFields = options.hasTasks && { execution: { taskSupport: "required" } };

const tools = {
  echo: ({ input }) => ({ ...createTextResult("echoed"), structuredContent: input }),
  return_error: () => ({ ...createTextResult("no"), isError: true }),
  request_input: ({ requestInput }) => requestInput(),
  async hang({ signal }) {
    logEvent("hanging");
    await once(signal, "abort");
    logEvent("cancelled");
    return createTextResult("late");
  },
  async change_tools({ notifyListChanged }) {
    tools.added_tool = () => createTextResult("new");
    delete tools.return_error;
    await notifyListChanged();
    return createTextResult("grew");
  },
};

if (options.hasTasks) {
  tools.throw_error = () => Promise.reject({ code: -32020, message: "no disk", data: { free: 0 } });
}

/** Returns two tools per page. */
function listTools({ params }) {
  const offset = Number(params?.cursor ?? 0);
  const names = Object.keys(tools);
  const inputSchema = { type: "object", properties: { region } };
  return {
    tools: names.slice(offset, offset + 2).map((name) => ({ name, inputSchema, ...taskFields })),
    ...(offset + 2 < names.length && { nextCursor: String(offset + 2) }),
  };
}

async function serveLegacy() {
  const importSdk = (path) => import(`@modelcontextprotocol/sdk/${path}.js`);
  const { Server } = await importSdk("server/index");
  const types = await importSdk("types");

  const { InMemoryTaskStore } = await importSdk("experimental/tasks/stores/in-memory");
  const taskOptions = options.hasTasks && {
    capabilities: { tools: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } },
    taskStore: new (class extends InMemoryTaskStore {
      getTask(...args) {
        logEvent("polled");
        return super.getTask(...args);
      }
      updateTaskStatus(id, status, ...rest) {
        logEvent(status);
        return super.updateTaskStatus(id, status, ...rest);
      }
    })(),
  };

  async function startTask({ params }, { taskStore }) {
    const task = await taskStore.createTask({ pollInterval: 50 });
    const { signal } = new AbortController();
    Promise.resolve(tools[params.name]({ input: params.arguments, signal })).then((result) =>
      taskStore.storeTaskResult(task.taskId, "completed", result),
    );
    return { task };
  }

  function connectServer(transport) {
    const server = new Server(info, { ...serverOptions, ...taskOptions });
    server.setRequestHandler(types.ListToolsRequestSchema, listTools);
    server.setRequestHandler(types.CallToolRequestSchema, ({ params }, { signal, requestId }) =>
      tools[params.name]({
        input: params.arguments,
        signal,
        notifyListChanged: () => server.sendToolListChanged(),
        requestInput: async () =>
          createTextResult(
            (await server.elicitInput(FORM, { relatedRequestId: requestId })).content.name,
          ),
      }),
    );
    if (options.hasTasks) server.setRequestHandler(types.CallToolRequestSchema, startTask);
    return server.connect(transport);
  }

  if (options.transport === "stdio") {
    return connectServer(new (await importSdk("server/stdio")).StdioServerTransport());
  }
  const { StreamableHTTPServerTransport } = await importSdk("server/streamableHttp");
  const sessions = new Map();
  listenOnLoopback(async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: () => logEvent("closed"),
      });
      await connectServer(transport);
    }
    await transport.handleRequest(request, response);
  });
}

async function serveModern() {
  const { McpServer, createMcpHandler, inputRequired } = await import(
    "@modelcontextprotocol/server"
  );
  const inputRequests = { who: { method: "elicitation/create", params: FORM } };
  let handler;

  const { InMemoryTaskStore, TasksExtension } = await import(
    "@modelcontextprotocol/server/ext/tasks"
  );
  const store = new (class extends InMemoryTaskStore {
    get(...args) {
      logEvent("polled");
      return super.get(...args);
    }
  })();
  const extension = new TasksExtension(store, { defaultPollIntervalMs: 50 });

  async function startTask({ params }, context) {
    const task = await extension.create(context);
    const { signal, requireInput, complete, fail } = store.handle(task.taskId);
    const getName = async (key) => {
      const response = (await requireInput({ [key]: inputRequests.who }))[key];
      return response.content?.name ?? response.action;
    };
    const requestInput = async () =>
      createTextResult(`${await getName("a")} ${await getName("b")}`);
    logEvent("task");
    Promise.resolve(tools[params.name]({ input: params.arguments, signal, requestInput })).then(
      complete,
      fail,
    );
    return task;
  }

  function createServer() {
    const extensions = options.hasTasks ? [extension] : [];
    const mcpServer = new McpServer(info, { ...serverOptions, extensions });
    const { server } = mcpServer;
    server.setRequestHandler("tools/list", listTools);
    server.setRequestHandler("tools/call", ({ params }, { mcpReq: { signal, inputResponses } }) =>
      tools[params.name]({
        input: params.arguments,
        signal,
        notifyListChanged: () =>
          handler ? handler.notify.toolsChanged() : server.sendToolListChanged(),
        requestInput: () =>
          inputResponses
            ? createTextResult(inputResponses.who.content.name)
            : inputRequired({ inputRequests }),
      }),
    );
    if (options.hasTasks) server.setRequestHandler("tools/call", startTask);
    return mcpServer;
  }

  if (options.transport === "stdio") {
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    return serveStdio(createServer, { legacy: "reject" });
  }
  handler = createMcpHandler(createServer, { legacy: "reject" });
  listenOnLoopback(async (request, response) => {
    const abortController = new AbortController();
    response.on("close", () => response.writableEnded || abortController.abort());
    const { method, headers, url } = request;
    const init = { method, headers, body: request, duplex: "half", signal: abortController.signal };
    const result = await handler.fetch(new Request(`http://${headers.host}${url}`, init));
    if (response.destroyed) return; // pipeline() would throw, and end this process
    response.writeHead(result.status, Object.fromEntries(result.headers)).flushHeaders();
    pipeline(result.body ?? Readable.from([]), response, () => {});
  });
}

await (options.era === "2026-07-28" ? serveModern() : serveLegacy());
