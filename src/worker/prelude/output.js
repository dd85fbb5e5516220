// The globals that produce output.
(native, requireModule) => {
  "use strict";

  const { NOTIFY, YIELD } = native.frames;
  const { sendOutput } = native;
  const { collectArguments, limitArguments } = requireModule("arguments");

  // Adds the Base64 of each image in `value` to the array `images`, if that is given.
  function toText(value, images) {
    if (typeof value === "string") return value;
    return typeof value === "number" ? `${value}` : requireModule("inspect").toText(value, images);
  }

  function joinAsText(values, images) {
    let line = toText(values[0], images);
    for (let i = 1; i < values.length; i++) line += ` ${toText(values[i], images)}`;
    return line;
  }

  function printValues(values, format) {
    if (values.length === 1 && typeof values[0] === "string") return sendOutput(values[0]);
    const images = [];
    sendOutput(format(values, images));
    for (let i = 0; i < images.length; i++) requireModule("image").sendImage(images[i]);
  }

  const formatLogLine = (values, images) => requireModule("inspect").formatLogLine(values, images);
  const log = (...values) => printValues(values, formatLogLine);
  const console = {
    log,
    info: log,
    warn: log,
    error: log,
    debug: log,
    trace: log,
    dir: log,
    table: log,
  };
  const lazyMethods = [
    "assert",
    "count",
    "countReset",
    "group",
    "groupCollapsed",
    "groupEnd",
    "time",
    "timeEnd",
    "timeLog",
  ];
  for (let i = 0; i < lazyMethods.length; i++)
    console[lazyMethods[i]] = (...args) => requireModule("console")[lazyMethods[i]](...args);

  return {
    text: collectArguments((values) => printValues(values, joinAsText)),
    image: limitArguments("image(source, detail)", 2, (source, detail) =>
      requireModule("image").image(source, detail),
    ),
    generatedImage: limitArguments("generatedImage(source)", 1, (source) =>
      requireModule("image").generatedImage(source),
    ),
    yield_control: () => sendOutput("", YIELD),
    notify: collectArguments((values) => {
      const message = joinAsText(values);
      if (message.trim() === "") throw new TypeError("notify expects non-empty text");
      sendOutput(message, NOTIFY);
    }),
    console,
  };
};
