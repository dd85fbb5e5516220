#include "source/client.h"

#include "base/error.h"
#include "base/json-span.h"
#include "base/name-matching.h"
#include "catalog/identifier.h"

typedef struct
{
  CribSource source;
  const CribClientHandler *handler;
  gpointer data;
  GHashTable *tools;         /* by name */
  GHashTable *running;       /* from id to RunningCall */
  GHashTable *absent_groups; /* from name to error message, or to nullptr while pending */
  guint32 last_id;
} Client;

typedef struct
{
  Client *client;
  CribCall *call;
  guint32 id;
} RunningCall;

static void
append_tool (gpointer name, gpointer tool, gpointer tools)
{
  g_ptr_array_add (tools, crib_tool_ref (tool));
}

static void
list_tools (CribSource *source, GPtrArray *tools)
{
  g_hash_table_foreach (((Client *) source)->tools, append_tool, tools);
}

static void
list_pending (CribSource *source, const char *name, GPtrArray *groups)
{
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, ((Client *) source)->absent_groups);
  for (gpointer group, error_message; g_hash_table_iter_next (&iter, &group, &error_message);)
    if (error_message == nullptr && (name == nullptr || crib_name_is_in_namespace (name, group)))
      g_ptr_array_add (groups, group);
}

static gboolean
has_failed_with_name (gpointer group, gpointer error_message, gpointer name)
{
  return error_message != nullptr && crib_name_is_in_namespace (name, group);
}

static char *
explain_missing (CribSource *source, const char *name)
{
  return g_strdup (
    g_hash_table_find (((Client *) source)->absent_groups, has_failed_with_name, (gpointer) name));
}

static void
cancel_call (gpointer data)
{
  RunningCall running = *(RunningCall *) data;

  g_hash_table_remove (running.client->running, GUINT_TO_POINTER (running.id));
  running.client->handler->cancel (running.id, running.client->data);
}

static void
start_call (CribSource *source, CribCall *call)
{
  Client *client = (Client *) source;
  RunningCall *running = g_new (RunningCall, 1);

  *running = (RunningCall){ client, call, ++client->last_id };
  g_hash_table_insert (client->running, GUINT_TO_POINTER (running->id), running);
  crib_call_set_cancel_handler (call, cancel_call, running);
  client->handler->start (running->id, call, client->data);
}

static void
client_free (CribSource *source)
{
  Client *client = (Client *) source;

  g_hash_table_unref (client->tools);
  g_hash_table_unref (client->running);
  g_hash_table_unref (client->absent_groups);
  g_free (client);
}

CribSource *
crib_client_new (const CribClientHandler *handler, gpointer data)
{
  static const CribSourceClass class = {
    .name = "client",
    .list = list_tools,
    .list_pending = list_pending,
    .explain_missing = explain_missing,
    .call = start_call,
    .free = client_free,
  };
  Client *client = g_new (Client, 1);

  *client = (Client){
    .source.class = &class,
    .handler = handler,
    .data = data,
    .tools =
      g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, (GDestroyNotify) crib_tool_unref),
    .running = g_hash_table_new_full (nullptr, nullptr, nullptr, g_free),
    .absent_groups = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
  };
  return &client->source;
}

bool
crib_client_add_tool (CribSource *source, CribTool *tool, GError **error)
{
  Client *client = (Client *) source;
  CribTool *existing = g_hash_table_lookup (client->tools, tool->name);

  if (existing != nullptr && !g_str_equal (existing->original_name, tool->original_name))
    return crib_set_error_invalid (
      error, "The tools \"%s\" and \"%s\" would both be tools.%s. Rename one.",
      existing->original_name, tool->original_name, tool->name);
  g_hash_table_replace (client->tools, tool->name, crib_tool_ref (tool));
  source->on_changed (source->data);
  return true;
}

void
crib_client_remove_tool (CribSource *source, const char *original_name)
{
  Client *client = (Client *) source;
  g_autofree char *name = crib_identifier_from_name (original_name);
  CribTool *existing = g_hash_table_lookup (client->tools, name);

  if (existing == nullptr || !g_str_equal (existing->original_name, original_name))
    return;
  g_hash_table_remove (client->tools, name);
  source->on_changed (source->data);
}

void
crib_client_clear_tools (CribSource *source)
{
  g_hash_table_remove_all (((Client *) source)->tools);
  source->on_changed (source->data);
}

static CribStreams
peek_output (gpointer output)
{
  return (CribStreams){ .out = crib_span_from_bytes (output) };
}

void
crib_client_set_call_output (CribSource *source, guint32 id, CribSpan output)
{
  RunningCall *running = g_hash_table_lookup (((Client *) source)->running, GUINT_TO_POINTER (id));

  if (running != nullptr)
    crib_call_set_output_peeker (running->call, peek_output,
                                 g_bytes_new (output.data, output.length),
                                 (GDestroyNotify) g_bytes_unref);
}

void
crib_client_set_absent_groups (CribSource *source, CribSpan groups)
{
  GHashTable *absent_groups = ((Client *) source)->absent_groups;
  CribJsonSpanIter iter = crib_json_span_iterate (groups);

  g_hash_table_remove_all (absent_groups);
  for (CribSpan key, reason; crib_json_span_next (&iter, &key, &reason);)
    g_hash_table_insert (absent_groups, crib_json_span_dup_string (key),
                         crib_json_span_dup_string (reason));
  source->on_changed (source->data);
}

void
crib_client_finish_call (CribSource *source, guint32 id, const CribValue *result)
{
  g_autofree RunningCall *running = nullptr;

  if (g_hash_table_steal_extended (((Client *) source)->running, GUINT_TO_POINTER (id), nullptr,
                                   (gpointer *) &running))
    crib_call_finish (running->call, result);
}
