// Converts a thrown value to the fields of an END frame.
(native, requireModule) => {
  "use strict";

  const MAX_CAUSE_DEPTH = 3;
  const MAX_CAUSE_COUNT = 3;
  const errorCodes = new WeakMap();

  function formatMessage(thrown, depth) {
    if (!(thrown instanceof Error)) return requireModule("inspect").formatLogLine([thrown]);

    let message = thrown.message === "" ? `${thrown.name}` : `${thrown.name}: ${thrown.message}`;
    // A failed command's message contains its stderr, but many programs report errors on stdout.
    // If stderr is blank, the message already contains stdout.
    const stdout = typeof thrown.stdout === "string" ? thrown.stdout.trim() : "";
    const isStderrBlank = typeof thrown.stderr === "string" && thrown.stderr.trim() === "";
    if (stdout !== "" && !(isStderrBlank && message.includes(`: ${stdout}`))) {
      message += `\nstdout: ${thrown.stdout.trimEnd()}`;
    }
    const causes = thrown instanceof AggregateError ? thrown.errors : [thrown.cause];
    if (depth === MAX_CAUSE_DEPTH) return message;
    for (const cause of causes.slice(0, MAX_CAUSE_COUNT))
      if (cause !== undefined) message += `\nCaused by: ${formatMessage(cause, depth + 1)}`;
    if (causes.length > MAX_CAUSE_COUNT)
      message += `\n… and ${causes.length - MAX_CAUSE_COUNT} more errors`;
    return message;
  }

  function formatError(thrown) {
    const message = formatMessage(thrown, 0);
    if (!(thrown instanceof Error)) return { message: `Uncaught ${message}`, stack: "" };
    return { message, stack: thrown.stack, code: errorCodes.get(thrown) };
  }

  // Returns `error`, which now selects the hint for `native.errorCodes[codeName]`.
  function setErrorCode(error, codeName) {
    errorCodes.set(error, native.errorCodes[codeName]);
    return error;
  }

  return { formatError, setErrorCode };
};
