#include "runtime/result-schemas.h"

#include "base/file-cache.h"

#define CACHE_DIRECTORY "schemas-1" /* with the format's version */

/* Inference is deferred until a short cell has ended. Results past the queue's limit are skipped.
 */
constexpr guint DELAY_MS = 200;
constexpr guint MAX_QUEUED_RESULTS = 32;

/* The limit for all queues together. A result that exceeds it is processed at once, not queued. */
constexpr gsize MAX_QUEUED_BYTES = 8 << 20;

/* Above this count, the least recently called tool's schema is evicted. Each has a bounded size. */
constexpr guint MAX_TOOLS = 256;

/* A cache file expires this long after it was written, which removes a server's obsolete types. */
static const CribFileCacheLimits cache_limits = { 1024, 16 << 20, 30 * G_TIME_SPAN_DAY,
                                                  .is_evicted_by_caller = true };

typedef struct
{
  CribResultSchemas *owner;
  char *cache_path;
  char *cached_json; /* the file's content, or nullptr */
  bool is_dirty;     /* a result has arrived since the last write */
  CribInferredSchema *schema;
  GArray *queued;   /* CribValue */
  guint64 last_use; /* the `result_count` at its last result */
} Entry;

struct CribResultSchemas
{
  char *agent_dir;
  char *cache_directory;
  bool has_new_files; /* since the last eviction from the cache */
  const CribRedactor *redactor;
  GHashTable *entries; /* by tool */
  guint timer;
  guint64 result_count;
  gsize queued_bytes; /* queued since the timer started */
};

static void
observe_queued_results (Entry *entry)
{
  for (guint i = 0; i < entry->queued->len; i++)
    crib_inferred_schema_observe (entry->schema, &g_array_index (entry->queued, CribValue, i));
  g_array_set_size (entry->queued, 0);
}

/* A write error loses only the cached copy, so it is not reported. */
static void
flush_entry (gpointer tool_name, gpointer value, gpointer data)
{
  Entry *entry = value;

  if (!entry->is_dirty)
    return;
  entry->is_dirty = false;
  observe_queued_results (entry);

  g_autofree char *json = crib_inferred_schema_serialize (entry->schema);
  if (g_strcmp0 (json, entry->cached_json) == 0)
    return;

  g_autoptr (GArray) secrets =
    crib_redactor_find_secrets (entry->owner->redactor, crib_span (json), CRIB_SECRET_LIKELY);
  if (secrets->len == 0
      && crib_file_cache_store (entry->cache_path, crib_span (json), &cache_limits, nullptr))
    entry->owner->has_new_files = true;
  g_free (entry->cached_json);
  entry->cached_json = g_steal_pointer (&json);
}

static void
entry_free (gpointer data)
{
  Entry *entry = data;

  flush_entry (nullptr, entry, nullptr);
  crib_inferred_schema_free (entry->schema);
  g_array_unref (entry->queued);
  g_free (entry->cached_json);
  g_free (entry->cache_path);
  g_free (entry);
}

CribResultSchemas *
crib_result_schemas_new (const char *agent_dir, const CribRedactor *redactor)
{
  CribResultSchemas *schemas = g_new (CribResultSchemas, 1);

  *schemas = (CribResultSchemas){
    .agent_dir = g_strdup (agent_dir),
    .cache_directory =
      g_build_filename (g_get_user_cache_dir (), "toolcrib", CACHE_DIRECTORY, nullptr),
    .redactor = redactor,
    .entries = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, entry_free),
  };
  return schemas;
}

static void
flush_entries (CribResultSchemas *schemas)
{
  g_hash_table_foreach (schemas->entries, flush_entry, nullptr);
  if (schemas->has_new_files)
    crib_file_cache_evict (schemas->cache_directory, 0, &cache_limits);
  schemas->has_new_files = false;
}

void
crib_result_schemas_free (CribResultSchemas *schemas)
{
  g_clear_handle_id (&schemas->timer, g_source_remove);
  flush_entries (schemas);
  g_hash_table_unref (schemas->entries);
  g_free (schemas->cache_directory);
  g_free (schemas->agent_dir);
  g_free (schemas);
}

static void
on_timeout (gpointer data)
{
  CribResultSchemas *schemas = data;

  schemas->timer = 0;
  schemas->queued_bytes = 0;
  flush_entries (schemas);
}

static void
evict_oldest_entry (CribResultSchemas *schemas)
{
  const char *oldest_name = nullptr;
  guint64 oldest_use = G_MAXUINT64;
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, schemas->entries);
  for (gpointer tool_name, entry; g_hash_table_iter_next (&iter, &tool_name, &entry);)
    if (((Entry *) entry)->last_use < oldest_use)
      {
        oldest_use = ((Entry *) entry)->last_use;
        oldest_name = tool_name;
      }
  g_hash_table_remove (schemas->entries, oldest_name);
}

/* Returns the entry of @tool_name, from the cache if necessary. If there is none, creates an empty
 * one if @should_create, and otherwise returns nullptr.
 */
static Entry *
load_entry (CribResultSchemas *schemas, const char *tool_name, bool should_create)
{
  Entry *entry = g_hash_table_lookup (schemas->entries, tool_name);

  if (entry != nullptr)
    return entry;

  g_autofree char *key = g_strconcat (schemas->agent_dir, "\n", tool_name, nullptr);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key, -1);
  g_autofree char *path = g_build_filename (schemas->cache_directory, hash, nullptr);
  char *json = crib_file_cache_load (path, &cache_limits);
  if (json == nullptr && !should_create)
    return nullptr;

  if (g_hash_table_size (schemas->entries) == MAX_TOOLS)
    evict_oldest_entry (schemas);
  entry = g_new (Entry, 1);
  *entry = (Entry){ schemas, g_steal_pointer (&path), json,
                    .schema = crib_inferred_schema_deserialize (crib_span (json)),
                    .queued = g_array_new (false, false, sizeof (CribValue)) };
  g_array_set_clear_func (entry->queued, (GDestroyNotify) crib_value_clear);
  g_hash_table_insert (schemas->entries, g_strdup (tool_name), entry);
  return entry;
}

void
crib_result_schemas_observe (CribResultSchemas *schemas,
                             const char *tool_name,
                             const CribValue *result)
{
  Entry *entry = load_entry (schemas, tool_name, true);

  entry->is_dirty = true;
  entry->last_use = ++schemas->result_count;
  if (entry->queued->len == MAX_QUEUED_RESULTS)
    return;

  gsize size = crib_value_get_span (result).length + crib_span_from_bytes (result->details).length;
  if (schemas->queued_bytes + size > MAX_QUEUED_BYTES)
    {
      crib_inferred_schema_observe (entry->schema, result);
      return;
    }
  schemas->queued_bytes += size;

  CribValue copy = crib_value_copy (result);
  g_array_append_val (entry->queued, copy);
  if (schemas->timer == 0)
    schemas->timer = g_timeout_add_once (DELAY_MS, on_timeout, schemas);
}

const CribInferredSchema *
crib_result_schemas_lookup (CribResultSchemas *schemas, const char *tool_name)
{
  Entry *entry = load_entry (schemas, tool_name, false);

  if (entry == nullptr)
    return nullptr;
  observe_queued_results (entry);
  return entry->schema;
}
