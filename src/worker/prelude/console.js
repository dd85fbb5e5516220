// The methods of `console` that keep state or print conditionally.
(native, requireModule) => {
  "use strict";

  const { log } = requireModule("output").console;
  const startTimes = new Map();
  const counts = new Map();

  function timeLog(label = "default", ...values) {
    const startTime = startTimes.get(`${label}`);
    if (startTime === undefined) return log(`Warning: No such label '${label}' for console.time()`);
    const ms = native.getMonotonicTime() - startTime;
    log(
      "%s: %s",
      label,
      ms < 1000 ? `${+ms.toFixed(3)}ms` : `${(ms / 1000).toFixed(3)}s`,
      ...values,
    );
  }

  function group(...values) {
    if (values.length > 0) log(...values);
  }

  return {
    time(label = "default") {
      startTimes.set(`${label}`, startTimes.get(`${label}`) ?? native.getMonotonicTime());
    },
    timeLog,
    timeEnd(label = "default") {
      timeLog(label);
      startTimes.delete(`${label}`);
    },
    count(label = "default") {
      counts.set(`${label}`, (counts.get(`${label}`) ?? 0) + 1);
      log(`${label}: ${counts.get(`${label}`)}`);
    },
    countReset(label = "default") {
      counts.delete(`${label}`);
    },
    assert(condition, ...values) {
      if (condition) return;
      if (typeof values[0] === "string") log(`Assertion failed: ${values[0]}`, ...values.slice(1));
      else log("Assertion failed", ...values);
    },
    group,
    groupCollapsed: group,
    groupEnd() {},
  };
};
