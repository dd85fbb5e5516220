// A cell's timers and termination.
(native, requireModule) => {
  "use strict";

  const { Error, Promise, TypeError } = globalThis;
  const { apply, defineProperty } = Reflect;
  const { isFinite: isFiniteNumber } = Number;
  const { text } = requireModule("output");
  const timers = { __proto__: null }; // By the id that the script has.
  const timersByNativeId = { __proto__: null }; // An interval has a new native id in each period.
  const unhandled = { __proto__: null }; // Integer keys, so it iterates in the order of rejection.
  let rejectionCount = 0;
  let hasCompleted = false;
  let failure; // { reason, isUnhandled, line }
  let endHook;

  function failScript(reason, line) {
    failure ??= { reason, isUnhandled: false, line };
    native.stopLoop();
  }

  function completeScript(value) {
    if (value !== undefined) text(value);
    hasCompleted = true;
    native.stopLoop();
  }

  async function awaitResult(result) {
    try {
      completeScript(await result);
    } catch (reason) {
      failScript(reason);
    }
  }

  // A script that never awaits is a plain function, which may still return a promise.
  function runScript(script) {
    hasCompleted = false; // warmup.js may have set it.
    try {
      const result = script();
      if (result === undefined) completeScript();
      else awaitResult(result);
    } catch (reason) {
      failScript(reason);
    }
  }

  // The engine also reports a promise that gets a handler later, and never retracts the report.
  // Every way to add a handler reads the promise's `constructor`, so a getter detects that.
  function onRejection(promise, reason) {
    const index = rejectionCount++;
    unhandled[index] = { reason, isUnhandled: true, line: undefined };
    defineProperty(promise, "constructor", {
      __proto__: null,
      get() {
        delete unhandled[index];
        return Promise;
      },
      configurable: true,
    });
  }

  function findFailure() {
    if (failure !== undefined) return failure;
    for (const index in unhandled) return unhandled[index];
    if (hasCompleted) return undefined;
    const reason = new Error(
      "The script awaits a promise that nothing can settle: no tool call or timer is pending",
    );
    return { reason, isUnhandled: false, line: undefined };
  }

  function endCell(isBusy) {
    for (const id in timers) if (timers[id].isBackground) clearTimeout(id);
    endHook?.();
    const result = findFailure();
    if (result === undefined) return native.sendEnd(isBusy);
    try {
      const { message, stack, code } = requireModule("format-error").formatError(result.reason);
      native.sendEnd(isBusy, message, stack, result.line, result.isUnhandled, code);
    } catch {
      native.sendEnd(
        isBusy,
        "The script threw a value that cannot be printed",
        "",
        0,
        result.isUnhandled,
      );
    }
  }

  // A script can catch any exception, so exit() sends END first. Later frames are discarded.
  function exit(status) {
    if (typeof status === "number" && status !== 0)
      failScript(new Error(`The script called exit(${status})`));
    else if (status !== undefined && status !== 0) text(status);
    hasCompleted = true;
    endCell(true);
    throw new Error("The script has exited");
  }

  function checkCallback(functionName, callback) {
    if (typeof callback === "function") return;
    const error = new TypeError(`${functionName} expects a function callback`);
    throw requireModule("format-error").setErrorCode(error, "INVALID_CALLBACK");
  }

  function scheduleTimer(timer) {
    timer.nativeId = native.startTimer(timer.delay);
    timersByNativeId[timer.nativeId] = timer;
    return timer.nativeId;
  }

  function startTimer(callback, delay, isInterval) {
    const timer = { callback, delay: isFiniteNumber(+delay) ? +delay : 0, isInterval };
    timer.id = scheduleTimer(timer);
    timers[timer.id] = timer;
    return timer.id;
  }

  function setTimeout(callback, delay, ...args) {
    checkCallback("setTimeout", callback);
    return startTimer(() => apply(callback, undefined, args), delay, false);
  }

  // The reply does not report this timer if it is still pending at the end.
  function setBackgroundTimeout(callback, delay) {
    timers[setTimeout(callback, delay)].isBackground = true;
  }

  function clearTimeout(id) {
    if (!(id in timers)) return;
    const { nativeId } = timers[id];
    delete timers[id];
    delete timersByNativeId[nativeId];
    native.stopTimer(nativeId);
  }

  function onTimer(nativeId) {
    const timer = timersByNativeId[nativeId];
    delete timersByNativeId[nativeId];
    if (timer.isInterval) scheduleTimer(timer);
    else delete timers[timer.id];
    try {
      timer.callback();
    } catch (reason) {
      failScript(reason);
    }
  }

  return {
    runScript,
    onSyntaxError: (error) => failScript(error, error?.line),
    checkCallback,
    failScript,
    startTimer,
    setBackgroundTimeout,
    setEndHook(hook) {
      endHook = hook;
    },
    onTimer,
    onRejection,
    onLoopEnd: () => endCell(false),
    globals: { exit, setTimeout, clearTimeout },
  };
};
