#include "frontend/pi/session-state.h"

#include "base/json-span.h"

constexpr gint64 VERSION = 1;

enum
{
  FIELD_VERSION,
  FIELD_HELD,
  FIELD_LOADED,
  FIELD_STORE,
  FIELD_DELETED,
  N_FIELDS
};

void
crib_pi_session_state_clear (CribPiSessionState *state)
{
  g_clear_pointer (&state->held, g_free);
  g_clear_pointer (&state->loaded, g_free);
  g_clear_pointer (&state->store, g_hash_table_unref);
}

static GHashTable *
get_store (CribPiSessionState *state)
{
  if (state->store == nullptr)
    state->store = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return state->store;
}

/* Adds the members of a record's `store` to @store. */
static void
merge_store (GHashTable *store, CribSpan field)
{
  g_autoptr (GBytes) text = crib_json_span_unquote (field);
  CribSpan values = crib_span_from_bytes (text), key, value;

  if (crib_json_span_get_type (values) != CRIB_JSON_OBJECT)
    return;
  for (CribJsonSpanIter iter = crib_json_span_iterate (values);
       crib_json_span_next (&iter, &key, &value);)
    g_hash_table_insert (store, crib_span_dup (key), crib_span_dup (value));
}

static void
delete_keys (GHashTable *store, CribSpan field)
{
  g_autoptr (GBytes) text = crib_json_span_unquote (field);
  CribJsonSpanIter iter = crib_json_span_iterate (crib_span_from_bytes (text));

  for (CribSpan quoted_key; crib_json_span_next (&iter, nullptr, &quoted_key);)
    {
      g_autofree char *key = crib_span_dup (quoted_key);

      g_hash_table_remove (store, key);
    }
}

static void
restore_store (CribSession *session, GHashTable *store)
{
  g_autoptr (GString) values = crib_json_new_object ();
  GHashTableIter iter;
  gpointer key, value;

  g_hash_table_iter_init (&iter, store);
  while (g_hash_table_iter_next (&iter, &key, &value))
    crib_json_copy_member (values, crib_span (key), crib_span (value));
  crib_json_end_object (values);
  crib_session_restore_store (session, crib_span_from_gstring (values));
}

static void
replace_list (char **list, CribSpan field)
{
  if (field.data == nullptr)
    return;
  g_free (*list);
  *list = crib_span_dup (field);
}

void
crib_pi_session_state_read (CribPiSessionState *state, CribSpan record)
{
  static const char *const names[] = { "version", "held", "loaded", "store", "deleted", nullptr };
  CribSpan fields[N_FIELDS];
  gint64 version = 0;

  crib_json_span_get_members (record, names, fields);
  if (!crib_json_span_get_integer (fields[FIELD_VERSION], &version) || version != VERSION)
    return;
  replace_list (&state->held, fields[FIELD_HELD]);
  replace_list (&state->loaded, fields[FIELD_LOADED]);
  merge_store (get_store (state), fields[FIELD_STORE]);
  delete_keys (get_store (state), fields[FIELD_DELETED]);
}

void
crib_pi_session_state_restore (CribPiSessionState *state,
                               CribToolActivation *activation,
                               CribSession *session)
{
  crib_tool_activation_restore (activation, crib_span (state->held), crib_span (state->loaded));
  restore_store (session, get_store (state));
  g_clear_pointer (&state->store, g_hash_table_unref);
}

static GString *
create_record (void)
{
  GString *record = crib_json_new_object ();

  crib_json_write_integer (record, "version", VERSION);
  return record;
}

/* Writes @entries as the member @key, and returns true, if they differ from the list *@saved. */
static bool
write_changed_list (GString *record, const char *key, GPtrArray *entries, char **saved)
{
  g_autoptr (GString) list = g_string_new (nullptr);

  crib_pi_tools_write_names (list, nullptr, entries);
  if (g_str_equal (list->str, *saved ?: "[]"))
    return false;
  crib_json_write_raw (record, key, crib_span_from_gstring (list));
  replace_list (saved, crib_span_from_gstring (list));
  return true;
}

static bool
is_loaded (const CribToolActivation *, const CribPiTool *entry)
{
  return entry->load_order != 0;
}

/* `loaded` overrides `held` in a record, so a load does not repeat a list of thousands of names. */
static bool
is_in_held_list (const CribToolActivation *activation, const CribPiTool *entry)
{
  return entry->deactivated
         || (entry->load_order != 0 && crib_tool_activation_is_deferred (activation, entry));
}

GString *
crib_pi_session_state_record_activation (CribPiSessionState *state,
                                         const CribToolActivation *activation)
{
  g_autoptr (GPtrArray) held = crib_tool_activation_select (activation, is_in_held_list);
  g_autoptr (GPtrArray) loaded = crib_tool_activation_select (activation, is_loaded);
  g_autoptr (GString) record = create_record ();
  bool has_changed = write_changed_list (record, "held", held, &state->held);

  crib_pi_tools_sort_by_load_order (loaded);
  has_changed |= write_changed_list (record, "loaded", loaded, &state->loaded);
  return has_changed ? crib_json_end_object (g_steal_pointer (&record)) : nullptr;
}

GString *
crib_pi_session_state_record_store (CribSpan values, CribSpan deleted_keys)
{
  GString *record = create_record ();

  crib_json_write_text (record, "store", values);
  if (!crib_span_equals (deleted_keys, "[]"))
    crib_json_write_text (record, "deleted", deleted_keys);
  return crib_json_end_object (record);
}
