// Node's scheduling functions besides setTimeout, and `performance`.
(native, requireModule) => {
  "use strict";

  const { checkCallback, failScript, globals, startTimer } = requireModule("lifecycle");
  const { setTimeout, clearTimeout } = globals;
  const origin = native.getMonotonicTime();

  function setInterval(callback, delay, ...args) {
    checkCallback("setInterval", callback);
    return startTimer(() => callback(...args), Math.max(+delay || 1, 1), true);
  }

  function queueMicrotask(callback) {
    checkCallback("queueMicrotask", callback);
    Promise.resolve().then(() => {
      try {
        callback();
      } catch (reason) {
        failScript(reason);
      }
    });
  }

  return {
    setInterval,
    clearInterval: clearTimeout,
    setImmediate: (callback, ...args) => setTimeout(callback, 0, ...args),
    clearImmediate: clearTimeout,
    queueMicrotask,
    performance: {
      timeOrigin: native.builtIns.Date.now(),
      now: () => native.getMonotonicTime() - origin,
    },
  };
};
