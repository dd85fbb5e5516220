/* The file is an array of records, oldest first. Each is appended by one write(), so writers need
 * no lock, and has its own checksum, so corruption invalidates only the affected records.
 */
#include "search/semantic/cache.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Increment when the record layout or the embedding of a text changes. */
#define VERSION "1"

constexpr gsize MAX_RECORDS = 75000;
constexpr gsize KEPT_RECORDS = 50000; /* the newest, when MAX_RECORDS is exceeded */

struct CribCache
{
  CribCacheRecord *records;
  gsize record_count;
  GHashTable *by_key; /* a set of pointers into `records` */
};

char *
crib_cache_dup_path (void)
{
  return g_build_filename (g_get_user_cache_dir (), "toolcrib", "vectors-" VERSION, nullptr);
}

/* Writes the first @length bytes of the digest, and frees @checksum. */
static void
finish_digest (GChecksum *checksum, guint8 *out, gsize length)
{
  guint8 digest[32];

  g_checksum_get_digest (checksum, digest, &(gsize){ sizeof digest });
  g_checksum_free (checksum);
  memcpy (out, digest, length);
}

void
crib_cache_record_set_key (CribCacheRecord *record, const char *model_fingerprint, const char *text)
{
  GChecksum *checksum = g_checksum_new (G_CHECKSUM_SHA256);

  g_checksum_update (checksum, (const guchar *) model_fingerprint, -1);
  g_checksum_update (checksum, (const guchar *) text, -1);
  finish_digest (checksum, record->key, sizeof record->key);
}

static void
compute_checksum (const CribCacheRecord *record, guint8 *out)
{
  GChecksum *checksum = g_checksum_new (G_CHECKSUM_MD5);

  g_checksum_update (checksum, (const guchar *) record, offsetof (CribCacheRecord, checksum));
  finish_digest (checksum, out, sizeof record->checksum);
}

static bool
has_valid_checksum (const CribCacheRecord *record)
{
  guint8 expected[sizeof record->checksum];

  compute_checksum (record, expected);
  return memcmp (expected, record->checksum, sizeof expected) == 0;
}

static guint
hash_key (gconstpointer record)
{
  guint hash;

  memcpy (&hash, ((const CribCacheRecord *) record)->key, sizeof hash);
  return hash;
}

static gboolean
have_same_key (gconstpointer a, gconstpointer b)
{
  const CribCacheRecord *first = a, *second = b;

  return memcmp (first->key, second->key, sizeof first->key) == 0;
}

static void
compact_file (CribCache *cache, const char *path)
{
  gsize first = cache->record_count > MAX_RECORDS ? cache->record_count - KEPT_RECORDS : 0;
  gsize kept_count = 0;

  for (gsize i = first; i < cache->record_count; i++)
    if (has_valid_checksum (&cache->records[i]))
      cache->records[kept_count++] = cache->records[i];
  cache->record_count = kept_count;
  g_file_set_contents_full (path, (const char *) cache->records,
                            (gssize) (kept_count * sizeof (CribCacheRecord)),
                            G_FILE_SET_CONTENTS_CONSISTENT, 0600, nullptr);
}

CribCache *
crib_cache_load_file (const char *path)
{
  CribCache *cache = g_new0 (CribCache, 1);
  g_autofree char *directory = g_path_get_dirname (path);
  char *content = nullptr;
  gsize length = 0;

  if (!g_file_get_contents (path, &content, &length, nullptr))
    g_mkdir_with_parents (directory, 0700);
  cache->records = (CribCacheRecord *) content;
  cache->record_count = length / sizeof (CribCacheRecord);
  if (length % sizeof (CribCacheRecord) != 0 || cache->record_count > MAX_RECORDS)
    compact_file (cache, path);

  cache->by_key = g_hash_table_new (hash_key, have_same_key);
  for (gsize i = 0; i < cache->record_count; i++)
    g_hash_table_add (cache->by_key, &cache->records[i]);
  return cache;
}

void
crib_cache_free (CribCache *cache)
{
  g_hash_table_unref (cache->by_key);
  g_free (cache->records);
  g_free (cache);
}

bool
crib_cache_lookup_vector (const CribCache *cache, CribCacheRecord *record)
{
  const CribCacheRecord *found = g_hash_table_lookup (cache->by_key, record);

  if (found == nullptr || !has_valid_checksum (found))
    return false;
  *record = *found;
  return true;
}

void
crib_cache_append_record (const char *path, CribCacheRecord *record)
{
  int fd = open (path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

  compute_checksum (record, record->checksum);
  if (fd < 0 || write (fd, record, sizeof *record) < 0)
    g_debug ("Could not append to %s", path);
  if (fd >= 0)
    close (fd);
}
