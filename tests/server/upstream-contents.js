// The prompts, resources and completions of upstream.js: those that the conformance suite expects,
// and a few more. Each result names $LABEL, so that a test can tell which server responded.
const { LABEL = "fixture" } = process.env;

const uncached = { ttlMs: 0, cacheScope: "private" };
const createMessages = (...contents) => ({
  messages: contents.map((content) => ({ role: "user", content })),
});
const createText = (text) => ({ type: "text", text });

/** Returns the `tools` and `methods` to add. `notify(method, params)` sends to each subscriber. */
export function createContents({ image, notify, createElicitingTool }) {
  const elicitContext = createElicitingTool({ user_context: { context: { type: "string" } } });
  const prompts = {
    test_simple_prompt: () => createMessages(createText(`simple from ${LABEL}`)),
    test_prompt_with_arguments: ({ arguments: { arg1, arg2 } }) =>
      createMessages(createText(`Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`)),
    test_prompt_with_embedded_resource: ({ arguments: { resourceUri: uri } }) =>
      createMessages({ type: "resource", resource: { uri, mimeType: "text/plain", text: "a" } }),
    test_prompt_with_image: () => createMessages(image),
    test_input_required_result_prompt(params) {
      const result = elicitContext(params);
      return result.content ? createMessages(...result.content) : result;
    },
  };
  const resources = {
    "test://static-text": { mimeType: "text/plain", text: `text from ${LABEL}` },
    "test://static-binary": { mimeType: "image/png", blob: image.data },
    "test://watched-resource": { mimeType: "text/plain", text: "watched" },
    [`${LABEL}://own`]: { text: `only in ${LABEL}` },
  };

  const tools = {
    test_trigger_prompt_change() {
      prompts[`added_${Object.keys(prompts).length}`] = prompts.test_simple_prompt;
      notify("notifications/prompts/list_changed");
      return { content: [] };
    },
    add_resource({ arguments: { uri } }) {
      resources[uri] = { text: "added" };
      if (!process.env.SILENT) notify("notifications/resources/list_changed");
      return { content: [] };
    },
    touch_resource({ arguments: { uri } }) {
      notify("notifications/resources/updated", { uri });
      return { content: [] };
    },
    get_link: () => ({
      content: [{ type: "resource_link", uri: "test://template/7/data", name: "report" }],
    }),
    list_roots: ({ inputResponses }) =>
      inputResponses
        ? { content: [createText(JSON.stringify(inputResponses.roots))] }
        : { resultType: "input_required", inputRequests: { roots: { method: "roots/list" } } },
  };

  const methods = {
    "prompts/list": () => ({
      prompts: Object.keys(prompts).map((name) => ({ name, description: `Fixture ${name}` })),
      ...uncached,
    }),
    "prompts/get"(params) {
      if (!prompts[params.name]) throw { code: -32602, message: "Unknown prompt" };
      return prompts[params.name](params);
    },
    "resources/list"({ cursor = "0" }) {
      if (process.env.HANG) return new Promise(() => {});
      const all = Object.keys(resources).map((uri) => ({ uri, name: uri, description: "Fixture" }));
      const end = Number(cursor) + 3;
      const nextCursor = end < all.length ? String(end) : undefined;
      return { resources: all.slice(Number(cursor), end), nextCursor, ...uncached };
    },
    "resources/templates/list": () => ({
      resourceTemplates: [{ uriTemplate: "test://template/{id}/data", name: "data" }],
      ...uncached,
    }),
    "resources/read"({ uri }) {
      const [, id] = uri.match(/^test:\/\/template\/(\w+)\/data$/) ?? [];
      const content = id ? { text: `Data for ID: ${id} from ${LABEL}` } : resources[uri];
      if (!content) throw { code: -32602, message: "Resource not found", data: { uri } };
      return { contents: [{ uri, ...content }], ...uncached };
    },
    "completion/complete": ({ ref, argument }) => ({
      completion: { values: [`${argument.value} ${ref.name ?? ref.uri} ${LABEL}`] },
    }),
  };
  const listChanged = !process.env.SILENT;
  const capabilities = {
    prompts: { listChanged },
    resources: { listChanged, subscribe: true },
    completions: {},
  };
  return { tools, methods, capabilities };
}
