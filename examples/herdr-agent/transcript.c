#include "transcript.h"

#include "base/json-span.h"
#include "common/result.h"
#include "common/text-utils.h"
#include "dialog.h"

/* The state of a scan from the last entry towards the root. */
typedef struct
{
  Transcript *transcript;
  char *next_id;               /* the parent of the entry that was read last */
  GHashTable *completed_calls; /* the ids of tool calls that have a result */
} BranchScan;

static char *
dup_member (CribSpan object, const char *name)
{
  return crib_json_span_dup_string (crib_json_span_get_member (object, name));
}

static bool
member_equals (CribSpan object, const char *name, const char *text)
{
  return crib_json_span_equals_string (crib_json_span_get_member (object, name), text);
}

/* Sets @message from @content, a string or an array of parts, unless @message is already set or
 * @content has no text.
 */
static void
record_text (Message *message, const char *id, CribSpan content)
{
  if (message->id != nullptr)
    return;

  g_autofree char *string_content = crib_json_span_dup_string (content);
  g_autoptr (GString) text = g_string_new (string_content);
  CribJsonSpanIter parts = crib_json_span_iterate (content);

  for (CribSpan part; crib_json_span_next (&parts, nullptr, &part);)
    {
      g_autofree char *part_text =
        member_equals (part, "type", "text") ? dup_member (part, "text") : nullptr;
      crib_span_append (text, crib_span (part_text));
    }
  if (text->len > 0)
    *message = (Message){ g_strdup (id), g_string_free (g_steal_pointer (&text), false) };
}

/* Copies the string @name from @source to @destination, trimmed, unless it is blank. */
static void
copy_trimmed_string (json_object *destination, CribSpan source, const char *name)
{
  g_autofree char *text = dup_member (source, name);

  if (text != nullptr && *text_normalize (text) != '\0')
    crib_json_set_string (destination, name, text);
}

/* Normalizes the choices as pi-ask does, so that their indexes match the dialog's rows. */
static json_object *
parse_prompt (CribSpan json, bool is_handoff)
{
  json_object *prompt = json_object_new_object ();
  CribJsonSpanIter choices = crib_json_span_iterate (crib_json_span_get_member (json, "choices"));

  copy_trimmed_string (prompt, json, "title");
  result_set_boolean (prompt, "multiple",
                      crib_span_equals (crib_json_span_get_member (json, "multiple"), "true"));

  json_object *labels = result_add_array (prompt, "choices");
  for (CribSpan choice; crib_json_span_next (&choices, nullptr, &choice);)
    {
      g_autofree char *label = dup_member (choice, "label");

      if (label != nullptr && *text_normalize (label) != '\0'
          && !g_str_equal (label, DIALOG_OTHER_LABEL))
        json_object_array_add (labels, json_object_new_string (label));
    }
  if (is_handoff && result_get_length (labels) == 0)
    {
      json_object_array_add (labels, json_object_new_string ("Done"));
      json_object_array_add (labels, json_object_new_string ("Could not complete"));
    }
  copy_trimmed_string (prompt, json, "body");
  return prompt;
}

static json_object *
parse_ask (CribSpan arguments)
{
  g_autoptr (json_object) ask = json_object_new_object ();
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (arguments, "prompts"));
  const bool is_handoff =
    crib_span_equals (crib_json_span_get_member (arguments, "handoff"), "true");

  result_set_boolean (ask, "handoff", is_handoff);

  json_object *prompts = result_add_array (ask, "prompts");
  for (CribSpan json; crib_json_span_next (&iter, nullptr, &json);)
    {
      g_autoptr (json_object) prompt = parse_prompt (json, is_handoff);

      if (crib_json_get_string (prompt, "title") != nullptr)
        json_object_array_add (prompts, g_steal_pointer (&prompt));
    }
  return result_get_length (prompts) > 0 ? g_steal_pointer (&ask) : nullptr;
}

/* Pi shows `ask` calls in order, so the first one without a result is the pending one. */
static void
record_pending_ask (BranchScan *scan, CribSpan content)
{
  Transcript *transcript = scan->transcript;
  CribJsonSpanIter parts = crib_json_span_iterate (content);

  for (CribSpan part; transcript->ask == nullptr && crib_json_span_next (&parts, nullptr, &part);)
    {
      g_autofree char *id = dup_member (part, "id");

      if (id != nullptr && member_equals (part, "type", "toolCall")
          && member_equals (part, "name", "ask")
          && !g_hash_table_contains (scan->completed_calls, id)
          && (transcript->ask = parse_ask (crib_json_span_get_member (part, "arguments")))
               != nullptr)
        transcript->ask_id = g_steal_pointer (&id);
    }
}

static void
record_turn (BranchScan *scan, const char *id, CribSpan message)
{
  Transcript *transcript = scan->transcript;

  transcript->turn_id = g_strdup (id);
  record_pending_ask (scan, crib_json_span_get_member (message, "content"));
  if (member_equals (message, "stopReason", "error"))
    {
      char *cause = dup_member (message, "errorMessage");
      transcript->turn_error = cause != nullptr ? cause : g_strdup ("no cause was recorded");
    }
}

static void
record_message (BranchScan *scan, const char *id, CribSpan message)
{
  if (member_equals (message, "role", "user"))
    record_text (&scan->transcript->prompt, id, crib_json_span_get_member (message, "content"));
  else if (member_equals (message, "role", "assistant"))
    {
      record_text (&scan->transcript->reply, id, crib_json_span_get_member (message, "content"));
      if (scan->transcript->turn_id == nullptr)
        record_turn (scan, id, message);
    }
  else if (member_equals (message, "role", "toolResult"))
    {
      char *call = dup_member (message, "toolCallId");

      if (call != nullptr)
        g_hash_table_add (scan->completed_calls, call);
    }
}

/* Records @line if it is on the active branch. Returns whether the scan must continue. */
static bool
visit_line (BranchScan *scan, CribSpan line)
{
  Transcript *transcript = scan->transcript;
  g_autofree char *id = dup_member (line, "id");

  /* The last line may be partially written. */
  if (id == nullptr
      || (scan->next_id != nullptr ? !g_str_equal (id, scan->next_id)
                                   : !crib_json_span_is_valid (line)))
    return true;

  if (transcript->last_id == nullptr)
    transcript->last_id = g_strdup (id);
  record_message (scan, id, crib_json_span_get_member (line, "message"));
  g_free (scan->next_id);
  scan->next_id = dup_member (line, "parentId");
  return scan->next_id != nullptr
         && (transcript->prompt.id == nullptr || transcript->reply.id == nullptr);
}

/* A parent precedes its children, so one backward pass visits the whole branch. The scan stops at
 * the newest prompt and reply, so the cost of a poll is independent of the session's length.
 */
static void
scan_backwards (Transcript *transcript, CribSpan remaining)
{
  g_autoptr (GHashTable) completed_calls =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  BranchScan scan = { transcript, nullptr, completed_calls };

  while (remaining.length > 0)
    {
      const char *newline = memrchr (remaining.data, '\n', remaining.length);
      gsize start = newline != nullptr ? (gsize) (newline - remaining.data) + 1 : 0;

      if (!visit_line (&scan, (CribSpan){ remaining.data + start, remaining.length - start }))
        break;
      remaining.length = start > 0 ? start - 1 : 0;
    }
  g_free (scan.next_id);
}

Transcript *
transcript_read (const char *path, GError **error)
{
  g_autoptr (Transcript) transcript = g_new0 (Transcript, 1);

  transcript->path = g_strdup (path);
  if (path != nullptr && g_file_test (path, G_FILE_TEST_IS_REGULAR))
    {
      g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, error);

      if (file == nullptr)
        return nullptr;
      scan_backwards (transcript, (CribSpan){ g_mapped_file_get_contents (file),
                                              g_mapped_file_get_length (file) });
    }
  return g_steal_pointer (&transcript);
}

void
transcript_free (Transcript *transcript)
{
  g_free (transcript->path);
  g_free (transcript->last_id);
  g_free (transcript->prompt.id);
  g_free (transcript->prompt.text);
  g_free (transcript->reply.id);
  g_free (transcript->reply.text);
  g_free (transcript->turn_id);
  g_free (transcript->turn_error);
  g_free (transcript->ask_id);
  json_object_put (transcript->ask);
  g_free (transcript);
}
