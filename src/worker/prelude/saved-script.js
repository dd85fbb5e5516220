// Runs a saved script: it reads the global `input`, and its result goes to the host unprinted.
(native, requireModule) => {
  "use strict";

  const { sendRequest } = requireModule("host");

  return async (script, runHead) => {
    globalThis.input = requireModule("json").parse(runHead).input; // This parser keeps large integers exact.
    const result = await script();
    await sendRequest(native.frames.RETURN, "", () => result);
  };
};
