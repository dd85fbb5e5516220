// A cell's `models`: Pi's model catalog, and its classifier and image models.

import type { ExtensionContext, UsageRecord } from "@earendil-works/pi-coding-agent";
import {
  CLASSIFY_ARGUMENTS,
  checkArguments,
  GENERATE_ARGUMENTS,
  GET_ARGUMENTS,
  LIST_ARGUMENTS,
} from "./model-arguments.ts";

export type Usage = UsageRecord["usage"];

export interface ModelCall {
  ctx: ExtensionContext;
  signal: AbortSignal;
  onUsage(record: UsageRecord): void;
}

interface ModelResult {
  provider: string;
  model: string;
  usage?: Usage;
}

const MAX_CONCURRENT_REQUESTS = 4;

/** Adds the counts and costs of `usage` to those of `total`, at every depth. */
export function addUsage<T extends object>(total: T | undefined, usage: T): T {
  const sum: Record<string, unknown> = { ...total };
  for (const [key, value] of Object.entries(usage)) {
    if (typeof value === "number") sum[key] = Number(sum[key] ?? 0) + value;
    else if (typeof value === "object") sum[key] = addUsage(sum[key] as object, value);
  }
  return sum as T;
}

/** The headers of models.json can hold credentials. */
function omitHeaders(model: object): object {
  return { ...model, headers: undefined };
}

/** Only `provider` and `id` are used, so that a script cannot send credentials to its own URL. */
function resolveModel<Type extends "classifier" | "image">(
  { modelRegistry }: ExtensionContext,
  type: Type,
  { provider, id }: { provider: string; id: string },
) {
  const model = modelRegistry.getModelOfType(type, provider, id);
  if (model !== undefined) return model;
  throw new Error(
    `There is no ${type} model "${provider}/${id}". models.getAvailableOfType("${type}") lists those that you can use.`,
  );
}

/** The `models` of one cell. */
export class Models {
  #requestCount = 0;
  readonly #queue: (() => void)[] = [];

  /** `name` is one of the methods in src/frontend/pi/model-methods.c. */
  async callMethod(name: string, input: unknown, call: ModelCall): Promise<unknown> {
    const { ctx, signal } = call;
    const registry = ctx.modelRegistry;
    const requestOptions = { signal, sessionId: ctx.sessionManager.getSessionId() };

    switch (name) {
      case "models.getModelsOfType": {
        const { type, provider } = checkArguments(name, LIST_ARGUMENTS, input);
        return registry.getModelsOfType(type, provider ?? undefined).map(omitHeaders);
      }
      case "models.getAvailableOfType": {
        const { type, provider } = checkArguments(name, LIST_ARGUMENTS, input);
        const models = await registry.getAvailableOfType(type, provider ?? undefined, { signal });
        return models.map(omitHeaders);
      }
      case "models.getModelOfType": {
        const { type, provider, id } = checkArguments(name, GET_ARGUMENTS, input);
        const model = registry.getModelOfType(type, provider, id);
        return model && omitHeaders(model);
      }
      case "models.classify": {
        const { model, context } = checkArguments(name, CLASSIFY_ARGUMENTS, input);
        const classifier = resolveModel(ctx, "classifier", model);
        return this.#sendRequest(name, call, () =>
          registry.classify(classifier, context as never, requestOptions),
        );
      }
      default: {
        const { model, context, options } = checkArguments(name, GENERATE_ARGUMENTS, input);
        const generator = resolveModel(ctx, "image", model);
        return this.#sendRequest(name, call, () =>
          registry.generateImages(generator, context, { ...options, ...requestOptions }),
        );
      }
    }
  }

  async #sendRequest(
    name: string,
    { signal, onUsage }: ModelCall,
    send: () => Promise<ModelResult>,
  ): Promise<ModelResult> {
    if (++this.#requestCount > MAX_CONCURRENT_REQUESTS) {
      await new Promise<void>((resolve) => this.#queue.push(resolve));
    }
    try {
      signal.throwIfAborted();
      const result = await send();
      const { provider, model, usage } = result;
      if (usage) onUsage({ kind: name, provider, model, usage });
      return result;
    } finally {
      this.#requestCount--;
      this.#queue.shift()?.();
    }
  }
}
