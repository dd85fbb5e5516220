/* input.h: converts the input of a call to a command's arguments or stdin. */
#pragma once

#include "base/tool-value.h"
#include "source/command/definition.h"

typedef struct
{
  GPtrArray *arguments; /* strings that follow `args` */
  GBytes *stdin_bytes;  /* nullptr for none */
} CribCommandInput;

/* Fails, with the remedy, if no argument can hold a part of @value. Clear @input in either case. */
[[nodiscard]] bool crib_command_input_init (CribCommandInput *input,
                                            const CribDefinition *definition,
                                            const CribValue *value,
                                            GError **error);
void crib_command_input_clear (CribCommandInput *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribCommandInput, crib_command_input_clear)

/* Returns `command` and `args` as a nullptr-terminated array that borrows its strings. */
[[nodiscard]] GPtrArray *crib_command_input_list_fixed_words (const CribDefinition *definition);
