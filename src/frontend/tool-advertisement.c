#include "frontend/tool-advertisement.h"

#include "base/argument.h"
#include "base/error.h"
#include "base/json-span.h"
#include "base/redact.h"

bool
crib_advertisement_read_limit (CribSpan arguments, guint *limit, GError **error)
{
  double number = 0;

  if (!crib_argument_read_number (crib_json_span_get_member (arguments, "limit"), &number))
    return crib_set_error_invalid (error, "limit must be a number from 1 to %d", CRIB_MAX_MATCHES);
  *limit = number == 0 ? CRIB_MAX_MATCHES : (guint) CLAMP (number, 1, CRIB_MAX_MATCHES);
  return true;
}

void
crib_advertisement_append_promoted_tools (GString *out, CribRuntime *runtime, const char *heading)
{
  CribCatalog *catalog = crib_runtime_get_catalog (runtime);

  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      const CribTool *tool = crib_catalog_get_tool (catalog, i);

      if (!tool->promoted || crib_runtime_is_tool_denied (runtime, tool))
        continue;
      g_string_append_printf (out, "%s\n- %s: ", heading, tool->name);
      crib_redact_append_text (out, crib_runtime_get_redactor (runtime), crib_span (tool->usage),
                               CRIB_SECRET_CERTAIN);
      heading = "";
    }
}
