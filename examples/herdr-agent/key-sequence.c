#include "key-sequence.h"

#include "common/input.h"
#include "common/result.h"
#include "common/tool.h"
#include "terminal.h"

typedef struct
{
  json_object *steps;
  const char *down, *confirm, *next; /* key names */
  gsize row;                         /* the index of the focused row */
} KeySequence;

typedef struct
{
  json_object *selections;
  const char *other, *comment;
} Answer;

/* Adds a step that pastes @text, moves down to @row and presses @key. */
static void
add_step (KeySequence *sequence, const char *text, gsize row, const char *key)
{
  json_object *step = json_object_new_object ();
  json_object *keys = result_add_array (step, "keys");

  crib_json_set_string (step, "text", text);
  for (; sequence->row < row; sequence->row++)
    json_object_array_add (keys, json_object_new_string (sequence->down));
  json_object_array_add (keys, json_object_new_string (key));
  json_object_array_add (sequence->steps, step);
}

/* Returns the index of the first element that equals @item, or the length of @array. */
static gsize
find_item (json_object *array, json_object *item)
{
  gsize index = 0;

  while (index < result_get_length (array)
         && !json_object_equal (json_object_array_get_idx (array, index), item))
    index++;
  return index;
}

static bool
validate_answer (json_object *prompt, const Answer *answer, GError **error)
{
  json_object *choices = json_object_object_get (prompt, "choices");

  for (gsize i = 0; i < result_get_length (answer->selections); i++)
    {
      json_object *label = json_object_array_get_idx (answer->selections, i);

      if (find_item (choices, label) == result_get_length (choices))
        return crib_set_error_invalid (error, "unknown choice %s; the choices are %s",
                                       crib_json_print (label), crib_json_print (choices));
      if (find_item (answer->selections, label) < i)
        return crib_set_error_invalid (error, "%s is selected twice", crib_json_print (label));
    }
  if (!crib_json_get_boolean (prompt, "multiple", false)
      && result_get_length (answer->selections) + (answer->other != nullptr) > 1)
    return crib_set_error_invalid (error, "this prompt takes one choice, or `other`");
  return (answer->other == nullptr || terminal_validate_text ("other", answer->other, error))
         && (answer->comment == nullptr
             || terminal_validate_text ("comment", answer->comment, error));
}

static bool
add_prompt_steps (KeySequence *sequence, json_object *prompt, json_object *json, GError **error)
{
  Answer answer = { 0 };
  const InputField fields[] = {
    { "selections", .array = &answer.selections },
    { "other", .text = &answer.other, .may_be_empty = true },
    { "comment", .text = &answer.comment, .may_be_empty = true },
    { nullptr },
  };

  if (!input_bind (json, fields, error) || !validate_answer (prompt, &answer, error))
    return false;

  json_object *choices = json_object_object_get (prompt, "choices");
  const gsize other_row = result_get_length (choices);

  sequence->row = 0;
  for (gsize row = 0; row < other_row; row++)
    {
      json_object *label = json_object_array_get_idx (choices, row);

      if (find_item (answer.selections, label) < result_get_length (answer.selections)
          && find_item (choices, label) == row)
        add_step (sequence, nullptr, row, sequence->confirm);
    }

  /* A comment without a selection gets an empty "Other", the dialog's request to rephrase. */
  if (answer.other != nullptr
      || (answer.comment != nullptr && result_get_length (answer.selections) == 0))
    {
      add_step (sequence, nullptr, other_row, sequence->confirm);
      add_step (sequence, answer.other != nullptr ? answer.other : "", other_row,
                sequence->confirm);
    }
  if (answer.comment != nullptr)
    add_step (sequence, nullptr, other_row + 1, sequence->confirm);
  add_step (sequence, answer.comment, sequence->row, sequence->next);
  return true;
}

json_object *
key_sequence_build (json_object *prompts, json_object *answers, GError **error)
{
  if (result_get_length (answers) != result_get_length (prompts))
    {
      crib_set_error_invalid (error, "answers must have %zu item(s): one for each prompt, in order",
                              result_get_length (prompts));
      return nullptr;
    }

  g_autofree char *down = terminal_dup_key ("tui.select.down", "down", error);
  g_autofree char *confirm =
    down ? terminal_dup_key ("tui.select.confirm", "enter", error) : nullptr;
  g_autofree char *next = confirm ? terminal_dup_key ("tui.input.tab", "tab", error) : nullptr;
  g_autoptr (json_object) steps = json_object_new_array ();
  KeySequence sequence = { steps, down, confirm, next };

  if (next == nullptr)
    return nullptr;
  for (gsize i = 0; i < result_get_length (prompts); i++)
    if (!add_prompt_steps (&sequence, json_object_array_get_idx (prompts, i),
                           json_object_array_get_idx (answers, i), error))
      {
        g_prefix_error (error, "answers[%zu]: ", i);
        return nullptr;
      }
  add_step (&sequence, nullptr, sequence.row, confirm);
  return g_steal_pointer (&steps);
}
