#include "catalog/declaration.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "catalog/comment.h"
#include "catalog/identifier.h"
#include "catalog/typescript.h"

#define DECLARATION_FORMAT "declare const tools: { %s(args%s%s): Promise<%s> };\n"
#define COMPACT_FORMAT "tools.%s(args%s%s): Promise<%s>\n"
#define ABRIDGED_COMMENT "// Abridged: describeTool() has more."

/* Converts schemas to types: completely if `ts` is set, and else within `max_bytes`. */
typedef struct
{
  CribTypescript *ts;
  gsize max_bytes;
  const CribRedactor *redactor;
  CribOmissions omissions;
} Converter;

static char *
redact_text (const CribRedactor *redactor, const char *text)
{
  return redactor != nullptr ? crib_redact_string (redactor, text, CRIB_SECRET_CERTAIN)
                             : g_strdup (text ?: "");
}

/* Returns nullptr if @schema is nullptr or invalid. */
static json_object *
parse_redacted_schema (const char *schema, const CribRedactor *redactor)
{
  g_autoptr (GString) redacted = g_string_new (nullptr);

  if (schema == nullptr || !crib_json_span_is_valid (crib_span (schema)))
    return nullptr;
  if (redactor != nullptr)
    crib_redact_append_json (redacted, redactor, crib_span (schema), CRIB_SECRET_CERTAIN);
  return crib_json_parse (crib_span (redactor != nullptr ? redacted->str : schema), nullptr);
}

static char *
convert_schema (Converter *converter, json_object *schema)
{
  return converter->ts != nullptr
           ? crib_typescript_from_schema (converter->ts, schema)
           : crib_typescript_abridge_schema (schema, converter->max_bytes, &converter->omissions);
}

static char *
convert_schema_text (Converter *converter, const char *text)
{
  if (converter->ts != nullptr)
    return crib_typescript_from_text (converter->ts, text);

  g_autoptr (json_object) schema = parse_redacted_schema (text, converter->redactor);
  converter->omissions.has_types |= schema == nullptr;
  return convert_schema (converter, schema);
}

/* Returns the TypeScript type of @view in @inferred, or nullptr. */
static char *
format_inferred_type (Converter *converter,
                      const CribInferredSchema *inferred,
                      CribInferredSchemaView view)
{
  g_autoptr (json_object) schema =
    inferred != nullptr ? crib_inferred_schema_to_json (inferred, view) : nullptr;

  return schema != nullptr ? convert_schema (converter, schema) : nullptr;
}

/* Returns the type that a call resolves to, and appends explanatory comment lines to @comments. */
static char *
format_result_type (Converter *converter,
                    const CribTool *tool,
                    const CribInferredSchema *inferred,
                    GString *comments)
{
  bool is_mcp = tool->returns_mcp_result;
  g_autofree char *data_type = nullptr;
  g_autofree char *text_type = nullptr;

  if (tool->output_schema != nullptr)
    data_type = convert_schema_text (converter, tool->output_schema);
  else
    {
      data_type = format_inferred_type (
        converter, inferred, is_mcp ? CRIB_SCHEMA_VIEW_STRUCTURED : CRIB_SCHEMA_VIEW_WHOLE);
      text_type = is_mcp && data_type != nullptr
                    ? nullptr
                    : format_inferred_type (converter, inferred, CRIB_SCHEMA_VIEW_IN_TEXT);
      if (data_type != nullptr)
        g_string_append (comments, "// The result's type is as seen so far.\n");
    }
  if (text_type != nullptr)
    g_string_append_printf (comments, "// JSON.parse(%s), as seen so far: %s\n",
                            is_mcp ? "result.text" : "result", text_type);
  if (!is_mcp)
    return g_strdup (data_type ?: "unknown");
  return data_type != nullptr ? g_strdup_printf ("CallToolResult<%s>", data_type)
                              : g_strdup ("CallToolResult");
}

char *
crib_declaration_format (const CribTool *tool, const CribInferredSchema *inferred)
{
  if (tool->takes_text)
    return crib_tool_dup_summary (tool);

  g_autoptr (CribTypescript) ts = crib_typescript_new ();
  g_autoptr (GString) comments = g_string_new (nullptr);
  g_autofree char *input =
    tool->parameters != nullptr ? crib_typescript_from_text (ts, tool->parameters) : nullptr;
  g_autofree char *result = format_result_type (&(Converter){ .ts = ts }, tool, inferred, comments);
  GString *out = g_string_new (nullptr);

  crib_comment_append_lines (out, tool->description ?: "");
  g_string_append_printf (out, DECLARATION_FORMAT "%s%s%s", tool->name,
                          input != nullptr ? ": " : "?: ", input ?: "unknown", result,
                          crib_typescript_get_aliases (ts),
                          tool->returns_mcp_result ? CRIB_MCP_RESULT_COMMENT : "", comments->str);
  return g_strchomp (g_string_free (out, false));
}

static gsize
subtract_saturating (gsize minuend, gsize subtrahend)
{
  return minuend - MIN (minuend, subtrahend);
}

static char *
abridge_text (const char *text, gsize max_bytes, const CribRedactor *redactor, bool *is_abridged)
{
  g_autofree char *redacted = redact_text (redactor, text);

  return crib_comment_abridge_text (redacted, max_bytes, is_abridged);
}

static char *
format_compact_summary (const CribTool *tool, gsize max_bytes, const CribRedactor *redactor)
{
  g_autofree char *summary = crib_tool_dup_summary (tool);
  g_autofree char *redacted = redact_text (redactor, summary);
  const char *parts[] = { tool->usage, tool->description, tool->output };
  bool is_abridged = false;

  if (strlen (redacted) <= max_bytes)
    return g_strchomp (g_steal_pointer (&redacted));

  /* Each of `parts` may use two thirds of the remaining bytes of @max_bytes. */
  GString *out = g_string_new (nullptr);
  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    {
      gsize free_bytes = subtract_saturating (max_bytes, out->len + sizeof ABRIDGED_COMMENT);
      g_autofree char *part = abridge_text (parts[i], free_bytes * 2 / 3, redactor, &is_abridged);

      if (*part != '\0')
        g_string_append_printf (out, "%s\n", part);
    }
  g_string_append (out, is_abridged ? ABRIDGED_COMMENT : "");
  return g_strchomp (g_string_free (out, false));
}

char *
crib_declaration_format_compact (const CribTool *tool,
                                 const CribInferredSchema *inferred,
                                 gsize max_bytes,
                                 const CribRedactor *redactor)
{
  if (tool->takes_text)
    return format_compact_summary (tool, max_bytes, redactor);

  /* The result may use a quarter. The description has up to a quarter before the parameters take
   * their share, and then whatever they leave. */
  gsize free_bytes = subtract_saturating (max_bytes, strlen (tool->name) + sizeof COMPACT_FORMAT
                                                       + sizeof ABRIDGED_COMMENT);
  Converter converter = { .max_bytes = free_bytes / 4, .redactor = redactor };
  g_autoptr (GString) comments = g_string_new (nullptr);
  g_autofree char *result = format_result_type (&converter, tool, inferred, comments);
  g_autofree char *opening = abridge_text (tool->description, free_bytes / 4, redactor, &(bool){});

  /* A call does not depend on the result's comments, so they do not justify ABRIDGED_COMMENT. */
  converter.omissions.has_comments = false;
  free_bytes = subtract_saturating (free_bytes, strlen (result) + comments->len);
  converter.max_bytes = subtract_saturating (free_bytes, strlen (opening));

  g_autofree char *input =
    tool->parameters != nullptr ? convert_schema_text (&converter, tool->parameters) : nullptr;
  g_autofree char *description =
    abridge_text (tool->description, subtract_saturating (free_bytes, strlen (input ?: "")),
                  redactor, &converter.omissions.has_comments);
  bool is_abridged = converter.omissions.has_comments || converter.omissions.has_types;
  g_autoptr (GString) out = g_string_new (nullptr);

  crib_comment_append_lines (out, description);
  g_string_append_printf (out, COMPACT_FORMAT "%s%s", tool->name,
                          input != nullptr ? ": " : "?: ", input ?: "unknown", result,
                          comments->str, is_abridged ? ABRIDGED_COMMENT : "");
  return g_strchomp (redact_text (redactor, out->str));
}

char *
crib_declaration_format_call (const CribTool *tool, gsize max_bytes, const CribRedactor *redactor)
{
  g_return_val_if_fail (tool->parameters != nullptr, nullptr);

  Converter converter = { .max_bytes = max_bytes, .redactor = redactor };
  g_autofree char *input = convert_schema_text (&converter, tool->parameters);
  g_autofree char *description =
    abridge_text (tool->description, max_bytes, redactor, &converter.omissions.has_comments);
  g_autoptr (GString) out = g_string_new (nullptr);

  crib_comment_append_lines (out, description);
  g_string_append_printf (out, "tools.%s(args: %s)", tool->name, input);

  g_autofree char *redacted = redact_text (redactor, out->str);
  if (converter.omissions.has_comments || converter.omissions.has_types
      || strlen (redacted) > max_bytes)
    return nullptr;
  return g_steal_pointer (&redacted);
}

/* Appends the names of the required parameters, or of the optional ones, to the list @names.
 * Returns false at the first that exceeds @max_bytes.
 */
static bool
append_parameter_names (GString *names, json_object *schema, bool required, gsize max_bytes)
{
  json_object_object_foreach (json_object_object_get (schema, "properties"), name, property)
    {
      if (crib_json_contains_string (json_object_object_get (schema, "required"), name) != required)
        continue;

      g_autofree char *flat = crib_comment_abridge_text (name, G_MAXSIZE, &(bool){});
      g_autofree char *item = g_strdup_printf (
        crib_identifier_is_valid (name) ? "%s%s, " : "\"%s\"%s, ", flat, required ? "" : "?");

      if (names->len + strlen (item) > max_bytes)
        return false;
      g_string_append (names, item);
    }
  return true;
}

static char *
format_parameter_names (const CribTool *tool, gsize max_bytes, const CribRedactor *redactor)
{
  g_autoptr (json_object) schema = parse_redacted_schema (tool->parameters, redactor);
  g_autoptr (GString) names = g_string_new (nullptr);

  if (crib_json_get (schema, "properties", json_type_object) == nullptr)
    return g_strdup (tool->takes_text ? "text" : "…");
  if (!append_parameter_names (names, schema, true, max_bytes)
      || !append_parameter_names (names, schema, false, max_bytes))
    return g_strdup_printf ("{ %s… }", names->str);
  return names->len > 0 ? g_strdup_printf ("{ %.*s }", (int) names->len - 2, names->str)
                        : g_strdup ("{}");
}

/* Returns what follows the name: a command's usage, or the parameters in parentheses. */
static char *
format_call_summary (const CribTool *tool, gsize max_bytes, const CribRedactor *redactor)
{
  if (tool->usage != nullptr && *tool->usage != '\0')
    {
      g_autofree char *usage = abridge_text (tool->usage, max_bytes * 2 / 3, redactor, &(bool){});

      return g_strconcat (": ", usage, nullptr);
    }

  g_autofree char *names = format_parameter_names (tool, max_bytes / 3, redactor);
  return g_strdup_printf ("(%s)", names);
}

char *
crib_declaration_format_line (const CribTool *tool, gsize max_bytes, const CribRedactor *redactor)
{
  gsize free_bytes = subtract_saturating (max_bytes, strlen ("() // "));
  g_autofree char *call = format_call_summary (tool, free_bytes, redactor);
  g_autofree char *description = abridge_text (
    tool->description, subtract_saturating (max_bytes, strlen (call) + strlen (" // ")), redactor,
    &(bool){});

  return g_strdup_printf ("%s%s%s%s", tool->name, call, *description != '\0' ? " // " : "",
                          description);
}
