#include "frontend/mcp/server-summary.h"

#include "base/redact.h"
#include "base/utf8.h"

/* In UTF-16 code units. */
constexpr gsize MAX_DESCRIPTION_LENGTH = 240;
constexpr gsize DESCRIPTION_LENGTH_STEP = 20;

/* Whether the policy denies the whole namespace, including any tools that are still unknown. */
static bool
is_denied (CribRuntime *runtime, const CribServer *server)
{
  g_autoptr (GPtrArray) tools =
    crib_catalog_list_group (crib_runtime_get_catalog (runtime), server->group);
  g_autofree char *prefix = g_strconcat (server->group, "__", nullptr);
  g_autoptr (CribTool) unknown_tool = crib_tool_new (prefix);

  unknown_tool->group = g_strdup (server->group);
  g_ptr_array_add (tools, unknown_tool);
  for (guint i = 0; i < tools->len; i++)
    if (!crib_runtime_is_tool_denied (runtime, tools->pdata[i]))
      return false;
  return true;
}

/* Returns the description of @server, redacted and with each run of white space as one space. */
static char *
dup_description (CribRuntime *runtime, const CribServer *server)
{
  g_autofree char *redacted = crib_redact_string (crib_runtime_get_redactor (runtime),
                                                  server->description, CRIB_SECRET_LIKELY);
  g_auto (GStrv) words = g_regex_split_simple ("\\s+", g_strstrip (redacted), 0, 0);

  return g_strjoinv (" ", words);
}

static void
append_line (GString *out,
             const GPtrArray *names,
             const GPtrArray *descriptions,
             guint name_count,
             gsize description_length)
{
  g_string_append (out, "\nMCP servers: ");
  for (guint i = 0; i < name_count; i++)
    {
      CribSpan description = crib_span (descriptions->pdata[i]);

      g_string_append_printf (out, "%s%s", i > 0 ? ", " : "", (const char *) names->pdata[i]);
      if (description.length == 0 || description_length == 0)
        continue;
      crib_utf8_append_preview (g_string_append (out, " ("), description, description_length);
      g_string_append_c (out, ')');
    }
  if (name_count < names->len)
    g_string_append_printf (out, " and %u more", names->len - name_count);
}

void
crib_server_summary_append (GString *out, CribRuntime *runtime, gsize max_bytes)
{
  g_autoptr (GPtrArray) servers = crib_runtime_list_servers (runtime);
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GPtrArray) descriptions = g_ptr_array_new_with_free_func (g_free);
  gsize start = out->len, description_length = MAX_DESCRIPTION_LENGTH;

  for (guint i = 0; i < servers->len; i++)
    {
      const CribServer *server = servers->pdata[i];

      if (is_denied (runtime, server))
        continue;
      g_ptr_array_add (names, (char *) server->name);
      g_ptr_array_add (descriptions, dup_description (runtime, server));
    }
  for (guint name_count = names->len; name_count > 0;)
    {
      append_line (out, names, descriptions, name_count, description_length);
      if (out->len <= max_bytes)
        return;
      g_string_truncate (out, start);
      if (description_length > 0)
        description_length -= DESCRIPTION_LENGTH_STEP;
      else
        name_count--;
    }
}
