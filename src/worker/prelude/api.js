// `api`. Each argument is a request of its own, so that it waits only for the server that it names.
(native, requireModule) => {
  "use strict";

  const { API } = native.frames;
  const { sendRequest } = requireModule("host");

  function requestReference(target) {
    if (typeof target === "string" && target.trim() !== "") return sendRequest(API, target.trim());
    if (typeof target !== "object" || !(target?.query || target?.namespace)) {
      throw new TypeError("api takes names of tools or namespaces, and {query, namespace, limit}");
    }
    return requireModule("tools").sendSearch(API, target);
  }

  async function api(args) {
    const targets = args.length === 0 ? [undefined] : args.flat();
    return [...new Set(await Promise.all(targets.map(requestReference)))].join("\n\n");
  }

  return { api };
};
