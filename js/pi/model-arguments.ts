// The arguments of the `models` methods, as in Pi's docs/codemode.md.

import { join } from "node:path";
import { getDocsPath } from "@earendil-works/pi-coding-agent";
import { type Static, type TSchema, Type } from "typebox";
import { Check, Errors } from "typebox/value";

const type = Type.Enum(["chat", "image", "classifier"]);
const model = Type.Object({ provider: Type.String(), id: Type.String() });
const textBlock = Type.Object({ type: Type.Literal("text"), text: Type.String() });
const imageBlock = Type.Object({
  type: Type.Literal("image"),
  data: Type.String(),
  mimeType: Type.String(),
});

const defineQuestion = <Name extends string, Criteria extends TSchema>(
  name: Name,
  criteria: Criteria,
) => Type.Object({ type: Type.Literal(name), instructions: Type.String(), criteria });

const question = Type.Union([
  defineQuestion("choice", Type.Record(Type.String(), Type.String(), { minProperties: 1 })),
  defineQuestion("score", Type.Array(Type.String(), { minItems: 1 })),
  defineQuestion("bool", Type.Object({ true: Type.String(), false: Type.String() })),
]);

export const LIST_ARGUMENTS = Type.Object(
  { type, provider: Type.Optional(Type.Union([Type.String(), Type.Null()])) },
  { description: '"chat" | "image" | "classifier", provider?' },
);

export const GET_ARGUMENTS = Type.Object(
  { type, ...model.properties },
  { description: '"chat" | "image" | "classifier", provider, id' },
);

export const CLASSIFY_ARGUMENTS = Type.Object(
  {
    model,
    context: Type.Object({
      state: Type.Record(Type.String(), Type.Unknown()),
      images: Type.Optional(Type.Array(imageBlock)),
      questions: Type.Record(Type.String(), question, { minProperties: 1 }),
    }),
  },
  {
    description:
      '{provider, id}, {state: {...}, images?, questions: {ID: {type, instructions, criteria}}}, where criteria is {LABEL: text} for type "choice", [text, ...] for "score", and {true: text, false: text} for "bool"',
  },
);

export const GENERATE_ARGUMENTS = Type.Object(
  {
    model,
    context: Type.Object({
      input: Type.Array(Type.Union([textBlock, imageBlock]), { minItems: 1 }),
    }),
    options: Type.Optional(
      Type.Union([
        // Any other option, such as `headers`, would reach the provider's request.
        Type.Partial(Type.Object({ aspectRatio: Type.String(), size: Type.String() }), {
          additionalProperties: false,
        }),
        Type.Null(),
      ]),
    ),
  },
  {
    description:
      '{provider, id}, {input: [{type: "text", text} | {type: "image", data, mimeType}]}, {aspectRatio?, size?}',
  },
);

/** Returns `input`, or throws an error with the invalid argument and the method's usage. */
export function checkArguments<Schema extends TSchema>(
  method: string,
  schema: Schema,
  input: unknown,
): Static<Schema> {
  if (Check(schema, input)) return input;

  // The last error is the outermost. The earlier ones may be about other members of a union.
  const error = Errors(schema, input).at(-1);
  const argument = error?.instancePath.slice(1).replaceAll("/", ".") || "the arguments";
  const { description } = schema as { description?: string };
  throw new Error(
    `${method} did not run: ${argument} ${error?.message}. It takes ${description}. See "Models" in ${join(getDocsPath(), "codemode.md")}.`,
  );
}
