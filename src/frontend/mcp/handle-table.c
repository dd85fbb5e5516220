#include "frontend/mcp/handle-table.h"

#include "base/random-id.h"

constexpr guint EXPIRY_CHECKS_PER_TIMEOUT = 8;

typedef struct
{
  GList link;
  char *handle;
  const CribHandleClass *class;
  gpointer object;
  gint64 used_at;
} Entry;

struct CribHandleTable
{
  guint capacity, idle_timeout_s;
  GQueue entries;     /* most recently used first; short enough for a linear search */
  guint expiry_timer; /* runs only while there are entries */
};

CribHandleTable *
crib_handle_table_new (guint capacity, guint idle_timeout_s)
{
  CribHandleTable *table = g_new (CribHandleTable, 1);

  *table = (CribHandleTable){ capacity, idle_timeout_s };
  return table;
}

static CribEvictionPriority
get_eviction_priority (const Entry *entry)
{
  return entry->class->get_eviction_priority != nullptr
           ? entry->class->get_eviction_priority (entry->object)
           : CRIB_EVICT_LAST;
}

static void
remove_entry (CribHandleTable *table, Entry *entry, bool frees_object)
{
  g_queue_unlink (&table->entries, &entry->link);
  if (frees_object)
    entry->class->free (entry->object);
  g_free (entry->handle);
  g_free (entry);
}

void
crib_handle_table_free (CribHandleTable *table)
{
  while (!g_queue_is_empty (&table->entries))
    remove_entry (table, g_queue_peek_head (&table->entries), true);
  g_clear_handle_id (&table->expiry_timer, g_source_remove);
  g_free (table);
}

static gboolean
remove_expired_entries (gpointer data)
{
  CribHandleTable *table = data;
  gint64 now = g_get_monotonic_time ();

  for (GList *link = table->entries.head, *next; link != nullptr; link = next)
    {
      Entry *entry = link->data;

      next = link->next;
      if (get_eviction_priority (entry) == CRIB_EVICT_NEVER)
        entry->used_at = now;
      else if (now - entry->used_at > table->idle_timeout_s * G_TIME_SPAN_SECOND)
        remove_entry (table, entry, true);
    }
  if (table->entries.length == 0)
    table->expiry_timer = 0;
  return table->expiry_timer != 0;
}

static void
evict_entries (CribHandleTable *table, CribEvictionPriority priority)
{
  for (GList *link = table->entries.tail, *newer;
       link != nullptr && table->entries.length >= table->capacity; link = newer)
    {
      newer = link->prev;
      if (get_eviction_priority (link->data) == priority)
        remove_entry (table, link->data, true);
    }
}

const char *
crib_handle_table_add (CribHandleTable *table, const CribHandleClass *class, gpointer object)
{
  Entry *entry = g_new (Entry, 1);

  evict_entries (table, CRIB_EVICT_FIRST);
  evict_entries (table, CRIB_EVICT_LAST);
  *entry = (Entry){
    { entry }, crib_random_id_new (CRIB_HANDLE_LENGTH), class, object, g_get_monotonic_time ()
  };
  g_queue_push_head_link (&table->entries, &entry->link);
  if (table->expiry_timer == 0)
    table->expiry_timer = g_timeout_add_seconds (
      MAX (1, table->idle_timeout_s / EXPIRY_CHECKS_PER_TIMEOUT), remove_expired_entries, table);
  return entry->handle;
}

static Entry *
find_entry (CribHandleTable *table, const char *handle)
{
  for (GList *link = table->entries.head; link != nullptr; link = link->next)
    if (g_strcmp0 (((Entry *) link->data)->handle, handle) == 0)
      return link->data;
  return nullptr;
}

/* Returns the object of @entry. */
static gpointer
mark_used (CribHandleTable *table, Entry *entry)
{
  g_queue_unlink (&table->entries, &entry->link);
  g_queue_push_head_link (&table->entries, &entry->link);
  entry->used_at = g_get_monotonic_time ();
  return entry->object;
}

gpointer
crib_handle_table_lookup (CribHandleTable *table, const char *handle)
{
  Entry *entry = find_entry (table, handle);

  return entry != nullptr ? mark_used (table, entry) : nullptr;
}

gpointer
crib_handle_table_find (CribHandleTable *table, GEqualFunc matches, gconstpointer data)
{
  for (GList *link = table->entries.head; link != nullptr; link = link->next)
    if (matches (((Entry *) link->data)->object, data))
      return mark_used (table, link->data);
  return nullptr;
}

void
crib_handle_table_steal (CribHandleTable *table, const char *handle)
{
  Entry *entry = find_entry (table, handle);

  g_assert (entry != nullptr);
  remove_entry (table, entry, false);
}
