#include "source/mcp/server-tools.h"

#include "base/json-span.h"
#include "source/mcp/cache.h"
#include "source/mcp/tool-import.h"

/* Unless a tool is called, a list is used this long whatever its `ttlMs`, so that a wait for it
 * ends.
 */
constexpr GTimeSpan MIN_LIFETIME = 1 * G_TIME_SPAN_SECOND;
constexpr GTimeSpan LIFETIME_AFTER_FAILURE = 30 * G_TIME_SPAN_SECOND;

/* The SDKs' default `ttlMs` is 0, which would otherwise disable the cache. */
constexpr GTimeSpan MIN_CACHE_LIFETIME = 5 * G_TIME_SPAN_MINUTE;

struct CribServerTools
{
  const CribServerConfig *config;
  const CribGatewayContext *context;
  CribServerContents *contents;

  GHashTable *tools;
  bool is_known;
  GBytes *listing; /* for the cache: the last live list, if it was complete */

  /* Monotonic. The first is 0 if the list has no `ttlMs`, or the server announces changes. */
  gint64 expiry_time, min_expiry_time;

  /* Unix time in microseconds. The second is 0 if the list has no `ttlMs`. */
  gint64 listing_time, cache_expiry_time;
};

/* @truncation_reason is nullptr if @listed is complete. */
static void
import_tools (CribServerTools *self, CribSpan listed, const char *truncation_reason)
{
  CribSource *source = self->context->source;
  g_autoptr (GString) warnings = g_string_new (nullptr);
  g_autoptr (GHashTable) previous = self->tools;

  if (truncation_reason != nullptr)
    g_string_printf (warnings, " It %s.", truncation_reason);
  self->tools =
    crib_mcp_tools_new (self->config, listed,
                        crib_server_contents_get_instructions (self->contents), previous, warnings);
  self->is_known = true;
  if (warnings->len == 0)
    return;

  g_autofree char *details = crib_server_message_sanitize (warnings->str, source->redactor);
  g_autofree char *warning = g_strdup_printf ("MCP server \"%s\" has an invalid tool list.%s",
                                              crib_server_config_get_name (self->config), details);
  source->on_warning (warning, source->data);
}

void
crib_server_tools_load (CribServerTools *self, const CribResolvedConfig *resolved)
{
  g_autoptr (GBytes) cached =
    self->is_known ? nullptr : crib_cache_load (resolved, &self->listing_time);
  CribSpan listing = crib_span_from_bytes (cached);

  if (cached == nullptr)
    return;
  crib_json_span_get_integer (crib_json_span_get_member (listing, "expiryTime"),
                              &self->cache_expiry_time);
  crib_server_contents_load (self->contents, listing);
  import_tools (self, crib_json_span_get_member (listing, "tools"), nullptr);
}

void
crib_server_tools_store (const CribServerTools *self, const CribResolvedConfig *resolved)
{
  if (self->listing == nullptr)
    return;

  g_autoptr (GString) listing = crib_json_new_object ();
  crib_server_contents_write (listing, self->contents);
  crib_json_write_integer (listing, "expiryTime", self->cache_expiry_time);
  crib_json_write_raw (listing, "tools", crib_span_from_bytes (self->listing));
  crib_cache_store (resolved, crib_span_from_gstring (crib_json_end_object (listing)),
                    self->context->redactor);
}

void
crib_server_tools_update (CribServerTools *self, const CribMcpResponse *response)
{
  gint64 now = g_get_monotonic_time ();
  bool announces_changes = crib_mcp_list_has_feature (
    CRIB_MCP_LIST_TOOLS, crib_server_contents_get_server (self->contents)->capabilities,
    "listChanged");

  self->listing_time = g_get_real_time ();
  if (response->code != CRIB_MCP_OK)
    {
      self->expiry_time = now + LIFETIME_AFTER_FAILURE;
      return;
    }
  self->expiry_time = announces_changes ? 0 : response->expiry_time;
  self->min_expiry_time = now + MIN_LIFETIME;
  self->cache_expiry_time =
    response->expiry_time != 0 ? self->listing_time + response->expiry_time - now : 0;

  g_autoptr (GBytes) listed =
    crib_mcp_tools_redact_listing (response->result, self->context->redactor);
  import_tools (self, crib_span_from_bytes (listed), response->message);
  g_clear_pointer (&self->listing, g_bytes_unref);
  self->listing = response->message == nullptr ? g_bytes_ref (listed) : nullptr;
}

void
crib_server_tools_detach (CribServerTools *self)
{
  g_clear_pointer (&self->listing, g_bytes_unref);
}

void
crib_server_tools_record_call (CribServerTools *self)
{
  self->min_expiry_time = 0;
}

bool
crib_server_tools_have_expired (const CribServerTools *self)
{
  return self->expiry_time != 0
         && g_get_monotonic_time () >= MAX (self->expiry_time, self->min_expiry_time);
}

bool
crib_server_tools_have_expired_in_cache (const CribServerTools *self)
{
  return self->cache_expiry_time != 0
         && g_get_real_time ()
              >= MAX (self->cache_expiry_time, self->listing_time + MIN_CACHE_LIFETIME);
}

GHashTable *
crib_server_tools_get_table (const CribServerTools *self)
{
  return self->tools;
}

bool
crib_server_tools_are_known (const CribServerTools *self)
{
  return self->is_known;
}

CribServerTools *
crib_server_tools_new (const CribServerConfig *config,
                       const CribGatewayContext *context,
                       CribServerContents *contents)
{
  CribServerTools self = { config, context, contents, g_hash_table_new (g_str_hash, g_str_equal) };

  return g_memdup2 (&self, sizeof self);
}

void
crib_server_tools_free (CribServerTools *self)
{
  crib_server_tools_detach (self);
  g_hash_table_unref (self->tools);
  g_free (self);
}
