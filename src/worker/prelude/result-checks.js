// Reports the misuses of a tool's result for which JavaScript raises no error.
(native, requireModule) => {
  "use strict";

  const { Promise, String, TypeError, defineProperty, isExtensible } = native.builtIns;
  const STRING_RESULT =
    "The script read .stdout, .output or an exit code of a string, which gives undefined. " +
    "A command tool's result is its stdout itself; a failure rejects, with exitCode and stderr.";
  const UNAWAITED =
    "The script used a promise as if it were its value. Put `await` before the call.";
  const sentWarnings = { __proto__: null };
  const unreadFailures = { __proto__: null }; // Integer keys, so it iterates in the order of arrival.
  let failureCount = 0;

  function sendWarning(warning) {
    if (warning in sentWarnings) return;
    sentWarnings[warning] = true;
    requireModule("host").requestSync(native.frames.WARN, warning);
  }

  const defineValue = (object, key, value, enumerable) =>
    defineProperty(object, key, {
      __proto__: null,
      value,
      enumerable,
      writable: true,
      configurable: true,
    });

  // Defines an accessor that an assignment replaces with an ordinary property.
  const defineGetter = (object, key, get) =>
    defineProperty(object, key, {
      __proto__: null,
      get,
      set(value) {
        defineValue(this, key, value, true);
      },
      configurable: true,
    });

  // The properties stay undefined, so that `result.stdout ?? result` works.
  function warnOnRead(object, keys, warning) {
    for (let i = 0; i < keys.length; i++)
      if (!(keys[i] in object)) defineGetter(object, keys[i], () => sendWarning(warning));
  }

  // Checks a result like that of Pi's `bash`, which resolves on a non-zero exit code too.
  function checkProcessResult(toolName, result) {
    const exitCode = result?.exit_code;
    if (typeof exitCode !== "number" || typeof result.output !== "string") return result;

    warnOnRead(
      result,
      ["stdout", "stderr", "exitCode"],
      `${toolName} gives {output, exit_code}. Its stdout, stderr and exitCode are undefined.`,
    );
    defineValue(result, "toString", () => result.output, false);
    if (exitCode === 0) return result;

    const index = failureCount++;
    unreadFailures[index] =
      `${toolName} exited with code ${exitCode}, and the script did not read its result. ` +
      "recall() has the output.";
    const trackRead = (key, value) =>
      defineGetter(result, key, () => {
        delete unreadFailures[index];
        return value;
      });
    trackRead("output", result.output);
    trackRead("exit_code", exitCode);
    return result;
  }

  function reportUnreadFailures() {
    for (const index in unreadFailures) sendWarning(unreadFailures[index]);
  }

  // The script may have frozen the prototypes.
  if (isExtensible(String.prototype) && isExtensible(Promise.prototype)) {
    const outputKeys = ["stdout", "stderr", "output", "exitCode", "exit_code"];
    warnOnRead(String.prototype, outputKeys, STRING_RESULT);
    warnOnRead(Promise.prototype, outputKeys, UNAWAITED);
    warnOnRead(Promise.prototype, ["length", "text"], UNAWAITED);

    // Otherwise "[object Promise]" could be written to a file.
    const rejectConversion = () => {
      const error = new TypeError("A promise cannot be converted to a string or number");
      throw requireModule("format-error").setErrorCode(error, "UNAWAITED_PROMISE");
    };
    defineValue(Promise.prototype, Symbol.toPrimitive, rejectConversion, false);
  }
  requireModule("lifecycle").setEndHook(reportUnreadFailures);

  return { checkProcessResult };
};
