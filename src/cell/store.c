#include "cell/store.h"

#include "base/json-span.h"
#include "base/json-writer.h"
#include "ipc/cell-protocol.h"

/* Each table maps a key to its value's GBytes. */
struct CribStore
{
  GHashTable *values;
  gsize size;
  GQueue views;
  GHashTable *snapshot_counts; /* maps a GBytes to the number of `old_values` that have it */
  gsize snapshot_size;
};

struct CribStoreView
{
  CribStore *store;
  GHashTable *writes;     /* nullptr for a deleted key */
  GHashTable *old_values; /* of keys that other views have committed since; nullptr if unset */
  gsize size, limit, write_size;
};

static GHashTable *
table_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
}

static gsize
get_entry_size (const char *key, GBytes *value)
{
  return value != nullptr ? strlen (key) + g_bytes_get_size (value) + CRIB_STORE_OVERHEAD : 0;
}

CribStore *
crib_store_new (void)
{
  CribStore *store = g_new0 (CribStore, 1);

  store->values = table_new ();
  store->snapshot_counts = g_hash_table_new (nullptr, nullptr);
  return store;
}

void
crib_store_free (CribStore *store)
{
  g_assert (g_queue_is_empty (&store->views));
  g_hash_table_unref (store->values);
  g_hash_table_unref (store->snapshot_counts);
  g_free (store);
}

/* Views share an old value, so `snapshot_size` includes it once. */
static void
adjust_snapshot_count (CribStore *store, GBytes *value, int delta)
{
  if (value == nullptr)
    return;

  int count = GPOINTER_TO_INT (g_hash_table_lookup (store->snapshot_counts, value)) + delta;
  if (count == 0)
    {
      g_hash_table_remove (store->snapshot_counts, value);
      store->snapshot_size -= g_bytes_get_size (value);
    }
  else if (g_hash_table_insert (store->snapshot_counts, value, GINT_TO_POINTER (count)))
    store->snapshot_size += g_bytes_get_size (value);
}

/* Saves the current @value of @key in each open view, before it changes. */
static void
save_old_value (gpointer key, gpointer value, gpointer data)
{
  CribStore *store = data;

  for (GList *link = store->views.head; link != nullptr; link = link->next)
    {
      CribStoreView *view = link->data;

      if (g_hash_table_contains (view->old_values, key))
        continue;
      g_hash_table_insert (view->old_values, g_strdup (key), value ? g_bytes_ref (value) : nullptr);
      adjust_snapshot_count (store, value, 1);
    }
}

static void
set_value (gpointer key, gpointer value, gpointer data)
{
  CribStore *store = data;
  GBytes *old = g_hash_table_lookup (store->values, key);

  save_old_value (key, old, store);
  store->size += get_entry_size (key, value) - get_entry_size (key, old);
  if (value != nullptr)
    g_hash_table_insert (store->values, g_strdup (key), g_bytes_ref (value));
  else
    g_hash_table_remove (store->values, key);
}

void
crib_store_restore (CribStore *store, CribSpan values)
{
  CribJsonSpanIter iter = crib_json_span_iterate (values);
  CribSpan key, value;

  g_hash_table_foreach (store->values, save_old_value, store);
  g_hash_table_remove_all (store->values);
  store->size = 0;
  while (crib_json_span_next (&iter, &key, &value))
    {
      g_autofree char *name = crib_span_dup (key);
      g_autoptr (GBytes) json = g_bytes_new (value.data, value.length);

      set_value (name, json, store);
    }
}

CribStoreView *
crib_store_view_new (CribStore *store, gsize limit)
{
  CribStoreView *view = g_new (CribStoreView, 1);

  *view = (CribStoreView){ store, table_new (), table_new (), store->size, limit };
  g_queue_push_tail (&store->views, view);
  return view;
}

void
crib_store_view_free (CribStoreView *view)
{
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, view->old_values);
  for (gpointer value; g_hash_table_iter_next (&iter, nullptr, &value);)
    adjust_snapshot_count (view->store, value, -1);
  g_queue_remove (&view->store->views, view);
  g_hash_table_unref (view->writes);
  g_hash_table_unref (view->old_values);
  g_free (view);
}

gsize
crib_store_view_get_remaining_bytes (CribStoreView *view)
{
  return view->limit - MIN (view->size, view->limit);
}

GBytes *
crib_store_view_get (CribStoreView *view, const char *key)
{
  gpointer value;

  if (g_hash_table_lookup_extended (view->writes, key, nullptr, &value)
      || g_hash_table_lookup_extended (view->old_values, key, nullptr, &value))
    return value;
  return g_hash_table_lookup (view->store->values, key);
}

/* Shrinking is always allowed, or a store that is over a lowered limit could not be emptied. */
static bool
is_size_allowed (gsize size, gsize new_size, gsize limit)
{
  return new_size <= MAX (size, limit);
}

bool
crib_store_view_set (CribStoreView *view, const char *key, GBytes *json)
{
  gsize size =
    view->size + get_entry_size (key, json) - get_entry_size (key, crib_store_view_get (view, key));

  if (!is_size_allowed (view->size, size, view->limit))
    return false;
  view->size = size;
  view->write_size +=
    get_entry_size (key, json) - get_entry_size (key, g_hash_table_lookup (view->writes, key));

  /* No limit counts a deletion, so only that of an existing key is retained. */
  if (json == nullptr && g_hash_table_lookup (view->old_values, key) == nullptr
      && !g_hash_table_contains (view->store->values, key))
    g_hash_table_remove (view->writes, key);
  else
    g_hash_table_insert (view->writes, g_strdup (key), json ? g_bytes_ref (json) : nullptr);
  return true;
}

bool
crib_store_view_has_writes (CribStoreView *view)
{
  return g_hash_table_size (view->writes) > 0;
}

gsize
crib_store_view_get_write_size (CribStoreView *view)
{
  return view->write_size;
}

void
crib_store_view_serialize_writes (GString *values, GString *deleted_keys, CribStoreView *view)
{
  GHashTableIter iter;

  crib_json_begin_object (values, nullptr);
  crib_json_begin_array (deleted_keys, nullptr);
  g_hash_table_iter_init (&iter, view->writes);
  for (gpointer key, value; g_hash_table_iter_next (&iter, &key, &value);)
    if (value != nullptr)
      crib_json_copy_member (values, crib_span (key), crib_span_from_bytes (value));
    else
      crib_json_write_raw (deleted_keys, nullptr, crib_span (key));
  crib_json_end_object (values);
  crib_json_end_array (deleted_keys);
}

bool
crib_store_view_commit (CribStoreView *view)
{
  CribStore *store = view->store;
  gsize size = store->size;
  GHashTableIter iter;
  gpointer key, value;

  g_queue_remove (&store->views, view);
  g_hash_table_iter_init (&iter, view->writes);
  while (g_hash_table_iter_next (&iter, &key, &value))
    size +=
      get_entry_size (key, value) - get_entry_size (key, g_hash_table_lookup (store->values, key));
  if (!is_size_allowed (store->size, size, view->limit))
    return false;
  g_hash_table_foreach (view->writes, set_value, store);
  return true;
}

gsize
crib_store_get_size (CribStore *store)
{
  return store->size;
}

gsize
crib_store_get_snapshot_size (CribStore *store)
{
  return store->snapshot_size;
}
