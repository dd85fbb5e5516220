#include "source/mcp/cache.h"

#include "base/file-cache.h"
#include "source/mcp/workspace.h"

#include <glib/gstdio.h>

#define FORMAT_VERSION "2"

/* Each file is validated by its HMAC and holds no secret, so the directory need not be private. */
static const CribFileCacheLimits limits = { G_MAXUINT, G_MAXSIZE, 7 * G_TIME_SPAN_DAY,
                                            .allows_any_directory = true };

static char *
dup_cache_path (const char *name)
{
  return g_build_filename (g_get_user_cache_dir (), "toolcrib", "mcp", name, nullptr);
}

static char *
dup_entry_path (const CribResolvedConfig *resolved)
{
  if (!crib_workspace_has_relative_file (resolved))
    return dup_cache_path (resolved->entry_hash);

  g_autofree char *key = g_strconcat (resolved->entry_hash, resolved->cwd, nullptr);
  g_autofree char *name = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key, -1);
  return dup_cache_path (name);
}

/* Returns a file's first line, which validates the format, the resolved values and @listing. */
static char *
compute_hmac (const CribResolvedConfig *resolved, CribSpan listing)
{
  g_autofree char *key =
    g_strconcat (FORMAT_VERSION, resolved->entry_hash, resolved->values_hash, nullptr);

  return g_compute_hmac_for_data (G_CHECKSUM_SHA256, (const guchar *) key, strlen (key),
                                  (const guchar *) listing.data, listing.length);
}

GBytes *
crib_cache_load (const CribResolvedConfig *resolved, gint64 *store_time)
{
  g_autofree char *path = dup_entry_path (resolved);
  g_autofree char *text = crib_file_cache_load (path, &limits);
  GStatBuf status;

  if (text == nullptr || g_stat (path, &status) != 0)
    return nullptr;
  *store_time = status.st_mtime * G_USEC_PER_SEC;

  gsize hmac_length = strcspn (text, "\n");
  if (text[hmac_length] == '\0')
    return nullptr;

  CribSpan listing = crib_span (text + hmac_length + 1);
  g_autofree char *hmac = compute_hmac (resolved, listing);
  if (!crib_span_equals ((CribSpan){ text, hmac_length }, hmac))
    return nullptr;
  return g_bytes_new (listing.data, listing.length);
}

void
crib_cache_store (const CribResolvedConfig *resolved,
                  CribSpan listing,
                  const CribRedactor *redactor)
{
  g_autoptr (GArray) secrets = crib_redactor_find_secrets (redactor, listing, CRIB_SECRET_LIKELY);
  g_autofree char *path = dup_entry_path (resolved);
  g_autofree char *hmac = compute_hmac (resolved, listing);
  g_autoptr (GString) text = g_string_append_c (g_string_new (hmac), '\n');

  crib_span_append (text, listing);
  if (secrets->len == 0)
    crib_file_cache_store (path, crib_span_from_gstring (text), &limits, nullptr);
}
