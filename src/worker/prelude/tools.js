// `tools` and the catalog queries. The catalog itself stays in the host.
(native, requireModule) => {
  "use strict";

  const { ARITY, CALL, DESCRIBE, HAS, NAMES, NAMESPACE, RECALL, SEARCH } = native.frames;
  const { requestSync, restoreResults, sendRequest } = requireModule("host");
  const { checkArgumentCount, collectArguments, limitArguments } = requireModule("arguments");
  const { Proxy, String, TypeError, defineProperty, getOwnPropertyDescriptor } = native.builtIns;
  const { hasOwn, objectPrototype, ownKeys } = native.builtIns;
  const knownTools = {};
  const arities = { __proto__: null }; // The host's responses to ARITY.

  function getToolInput(name, args) {
    while (args.length > 0 && args[args.length - 1] === undefined) args.length--;
    if (args.length <= 1) return args[0];
    arities[name] ??= requestSync(ARITY, name);
    if (arities[name] !== true) checkArgumentCount(args, 1, `tools.${name}(input)`, arities[name]);
    return args;
  }

  // The namespace is the request's name, so that the host waits for that server only.
  async function sendSearch(type, { namespace, ...options }) {
    if (typeof (namespace ?? "") !== "string") throw new TypeError("namespace must be a string");
    return sendRequest(type, namespace ?? "", () => options);
  }

  function searchTools(query, options) {
    if (typeof options === "object") return sendSearch(SEARCH, { ...options, query });
    return sendRequest(SEARCH, "", () => ({ query, limit: options }));
  }

  function addTool(name) {
    if (hasOwn(knownTools, name)) return;
    defineProperty(knownTools, name, {
      __proto__: null,
      value: collectArguments((args) => sendRequest(CALL, name, () => getToolInput(name, args))),
      enumerable: true,
      writable: true,
      configurable: true,
    });
  }

  // Returns the tool that `name` spells in any case and punctuation, or an object for a namespace, as
  // in tools.MCP.GitHub.getMe().
  function resolveMember(name) {
    const resolved = requestSync(HAS, name);
    if (typeof resolved === "string") {
      addTool(resolved);
      return knownTools[resolved];
    }
    if (!resolved && name.toLowerCase() !== "mcp") return undefined;
    return new Proxy(
      {},
      {
        __proto__: null,
        get: (target, key) => (isImplicitKey(key) ? target[key] : resolveMember(`${name}__${key}`)),
      },
    );
  }

  // The language reads these by itself: JSON.stringify(tools) must not call a tool named to_json.
  const isImplicitKey = (key) =>
    typeof key !== "string" || key === "toJSON" || key === "then" || key in objectPrototype;

  // Adds the tool of exactly this `name` if the host has it, and returns `knownTools`.
  function resolveTool(name) {
    if (typeof name === "string" && !hasOwn(knownTools, name) && requestSync(HAS, name) === name)
      addTool(name);
    return knownTools;
  }

  const tools = new Proxy(knownTools, {
    __proto__: null,
    get: (_, name) =>
      hasOwn(knownTools, name) || isImplicitKey(name)
        ? resolveTool(name)[name]
        : resolveMember(name),
    has: (_, name) => name in resolveTool(name),
    getOwnPropertyDescriptor: (_, name) => getOwnPropertyDescriptor(resolveTool(name), name),
    ownKeys() {
      for (const name of requestSync(NAMES)) addTool(name);
      return ownKeys(knownTools).sort((a, b) => (String(a) < String(b) ? -1 : 1));
    },
  });

  async function describeTool(name) {
    if (typeof name === "string") return sendRequest(DESCRIBE, name);
    const error = new TypeError(`describeTool got ${typeof name}`);
    throw requireModule("format-error").setErrorCode(error, "INVALID_TOOL_NAME");
  }

  async function describeNamespace(name) {
    if (typeof name === "string") return sendRequest(NAMESPACE, name);
    throw new TypeError("describeNamespace takes a namespace's name, as a string");
  }

  return {
    addTool,
    sendSearch,
    tools,
    api: collectArguments((args) => requireModule("api").api(args)),
    searchTools: limitArguments("searchTools(query, {limit, namespace})", 2, searchTools),
    describeNamespace: limitArguments("describeNamespace(name)", 1, describeNamespace),
    describeTool: limitArguments("describeTool(name)", 1, describeTool),
    recall: limitArguments("recall(cellId)", 1, (cellId) =>
      sendRequest(RECALL, `${cellId ?? ""}`).then(restoreResults),
    ),
  };
};
