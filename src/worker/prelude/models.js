// `models`, in a frontend that has them. Each method is a call whose input names its arguments.
(native, requireModule) => {
  "use strict";

  const { sendRequest } = requireModule("host");
  const { checkArgumentCount, collectArguments } = requireModule("arguments");

  function createMethod(name, ...parameters) {
    const getInput = (args) => {
      checkArgumentCount(args, parameters.length, `models.${name}(${parameters.join(", ")})`);
      return Object.fromEntries(parameters.map((parameter, index) => [parameter, args[index]]));
    };
    return collectArguments((args) =>
      sendRequest(native.frames.CALL, `models.${name}`, () => getInput(args)),
    );
  }

  return {
    getModelsOfType: createMethod("getModelsOfType", "type", "provider"),
    getAvailableOfType: createMethod("getAvailableOfType", "type", "provider"),
    getModelOfType: createMethod("getModelOfType", "type", "provider", "id"),
    classify: createMethod("classify", "model", "context"),
    generateImages: createMethod("generateImages", "model", "context", "options"),
  };
};
