// AbortController and AbortSignal. A signal reaches the script's own listeners, not its tool calls.
(_native, requireModule) => {
  "use strict";

  const { failScript, setBackgroundTimeout } = requireModule("lifecycle");
  let abortSignal;

  const createError = (name, code, message) => Object.assign(new Error(message), { name, code });

  class AbortSignal {
    #isAborted = false;
    #reason;
    #listeners = new Set();
    #handler = null;

    static {
      abortSignal = (
        signal,
        reason = createError("AbortError", 20, "This operation was aborted"),
      ) => {
        if (signal.#isAborted) return;
        signal.#isAborted = true;
        signal.#reason = reason;
        const event = { type: "abort", target: signal, currentTarget: signal };
        for (const listener of [signal.#handler, ...signal.#listeners]) {
          try {
            (listener?.handleEvent?.bind(listener) ?? listener)?.call(signal, event);
          } catch (error) {
            failScript(error);
          }
        }
      };
    }

    static abort(reason) {
      const signal = new AbortSignal();
      abortSignal(signal, reason);
      return signal;
    }

    static timeout(delay) {
      if (typeof delay !== "number")
        throw new TypeError("AbortSignal.timeout expects milliseconds");
      const signal = new AbortSignal();
      const reason = createError("TimeoutError", 23, "The operation was aborted due to timeout");
      setBackgroundTimeout(() => abortSignal(signal, reason), delay);
      return signal;
    }

    static any(sources) {
      const signal = new AbortSignal();
      for (const source of sources) {
        if (source.aborted) abortSignal(signal, source.reason);
        source.addEventListener("abort", () => abortSignal(signal, source.reason));
      }
      return signal;
    }

    get aborted() {
      return this.#isAborted;
    }

    get onabort() {
      return this.#handler;
    }

    set onabort(handler) {
      this.#handler = handler;
    }

    get reason() {
      return this.#reason;
    }

    get [Symbol.toStringTag]() {
      return "AbortSignal";
    }

    throwIfAborted() {
      if (this.#isAborted) throw this.#reason;
    }

    addEventListener(type, listener) {
      if (type === "abort") this.#listeners.add(listener);
    }

    removeEventListener(type, listener) {
      if (type === "abort") this.#listeners.delete(listener);
    }
  }

  class AbortController {
    signal = new AbortSignal();

    abort(reason) {
      abortSignal(this.signal, reason);
    }
  }

  return { AbortController, AbortSignal };
};
