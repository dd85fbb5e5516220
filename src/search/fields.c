#include "search/fields.h"

#include "base/json-span.h"
#include "base/utf8.h"

#define MCP_PREFIX "mcp__"

constexpr guint MAX_DEPTH = 12;
constexpr guint MAX_NODES = 2048; /* subschemas and strings, per tool */
constexpr guint MAX_REFERENCES = 64;
constexpr guint MAX_ENUM_VALUES = 64;
constexpr gsize MAX_PASSAGE_BYTES = 512;
constexpr gssize MAX_OPENING_BYTES = 160; /* later sentences usually describe limits and formats */

typedef struct
{
  CribSpan root;
  CribFieldFunc on_text;
  gpointer data;
  guint node_count;
  guint reference_count;
  CribSpan references[MAX_REFERENCES]; /* already visited; prevents cycles */
} Visitor;

static void visit_schema (Visitor *visitor, CribSpan schema, guint depth);

static void
emit_string (Visitor *visitor, CribField field, CribSpan json)
{
  g_autofree char *text =
    visitor->node_count++ < MAX_NODES ? crib_json_span_dup_string (json) : nullptr;

  if (text != nullptr)
    visitor->on_text (field, crib_span (text), visitor->data);
}

static bool
record_reference (Visitor *visitor, CribSpan reference)
{
  if (visitor->reference_count == MAX_REFERENCES)
    return false;
  for (guint i = 0; i < visitor->reference_count; i++)
    if (visitor->references[i].length == reference.length
        && memcmp (visitor->references[i].data, reference.data, reference.length) == 0)
      return false;
  visitor->references[visitor->reference_count++] = reference;
  return true;
}

/* Resolves only a @reference that is a JSON Pointer into @root. */
static CribSpan
resolve_reference (CribSpan root, CribSpan reference)
{
  g_autofree char *uri = crib_json_span_dup_string (reference);
  g_autofree char *pointer = g_uri_unescape_string (uri, nullptr);

  if (pointer == nullptr || !g_str_has_prefix (pointer, "#/"))
    return CRIB_SPAN_NONE;

  g_auto (GStrv) segments = g_strsplit (pointer + 2, "/", MAX_DEPTH);
  for (GStrv segment = segments; *segment != nullptr; segment++)
    {
      g_autoptr (GString) name = g_string_new (*segment);

      g_string_replace (name, "~1", "/", 0);
      g_string_replace (name, "~0", "~", 0);
      root = crib_json_span_get_member (root, name->str);
    }
  return root;
}

static bool
has_subschemas (CribSpan keyword)
{
  static const char *const keywords[] = { "items", "prefixItems", "additionalProperties",
                                          "anyOf", "oneOf",       "allOf" };

  for (gsize i = 0; i < G_N_ELEMENTS (keywords); i++)
    if (crib_json_span_equals_string (keyword, keywords[i]))
      return true;
  return false;
}

static void
visit_keyword (Visitor *visitor, CribSpan keyword, CribSpan value, guint depth)
{
  CribJsonSpanIter iter = crib_json_span_iterate (value);
  CribSpan name, item;

  if (crib_json_span_equals_string (keyword, "description"))
    emit_string (visitor, CRIB_FIELD_PARAMETER_HELP, value);
  else if (crib_json_span_equals_string (keyword, "const"))
    emit_string (visitor, CRIB_FIELD_ENUM_VALUE, value);
  else if (crib_json_span_equals_string (keyword, "enum"))
    for (guint i = 0; i < MAX_ENUM_VALUES && crib_json_span_next (&iter, nullptr, &item); i++)
      emit_string (visitor, CRIB_FIELD_ENUM_VALUE, item);
  else if (crib_json_span_equals_string (keyword, "properties") && iter.is_object)
    while (crib_json_span_next (&iter, &name, &item))
      {
        emit_string (visitor, CRIB_FIELD_PARAMETER, name);
        visit_schema (visitor, item, depth + 1);
      }
  else if (crib_json_span_equals_string (keyword, "$ref") && record_reference (visitor, value))
    visit_schema (visitor, resolve_reference (visitor->root, value), depth + 1);
  else if (has_subschemas (keyword))
    visit_schema (visitor, value, depth + 1);
}

/* @schema may be an array of schemas. */
static void
visit_schema (Visitor *visitor, CribSpan schema, guint depth)
{
  CribJsonSpanIter iter = crib_json_span_iterate (schema);
  CribSpan keyword, value;

  if (depth > MAX_DEPTH || visitor->node_count++ >= MAX_NODES)
    return;
  while (crib_json_span_next (&iter, &keyword, &value))
    if (iter.is_object)
      visit_keyword (visitor, keyword, value, depth);
    else
      visit_schema (visitor, value, depth + 1);
}

static const char *
find_sentence_end (const char *text)
{
  for (; *text != '\0' && *text != '\n'; text++)
    if (strchr (".!?", *text) != nullptr && g_unichar_isspace (g_utf8_get_char (text + 1)))
      return text + 1;
    else if (*text == "。"[0] && g_str_has_prefix (text, "。"))
      return text + strlen ("。");
  return text;
}

const char *
crib_fields_get_short_name (const CribTool *tool)
{
  const char *suffix = tool->name;

  if (tool->group != nullptr && g_str_has_prefix (suffix, tool->group))
    suffix += strlen (tool->group);
  else if (g_str_has_prefix (suffix, MCP_PREFIX))
    suffix = strstr (suffix + strlen (MCP_PREFIX), "__");
  return suffix != nullptr && g_str_has_prefix (suffix, "__") && suffix[2] != '\0' ? suffix + 2
                                                                                   : tool->name;
}

CribSpan
crib_fields_get_short_group (const CribTool *tool)
{
  const char *short_name = crib_fields_get_short_name (tool);
  CribSpan group = tool->group != nullptr
                     ? crib_span (tool->group)
                     : (CribSpan){ tool->name, (gsize) (short_name - tool->name) };
  gsize prefix_length = strlen (MCP_PREFIX);

  if (group.length > prefix_length && g_str_has_prefix (group.data, MCP_PREFIX))
    return (CribSpan){ group.data + prefix_length, group.length - prefix_length };
  return group;
}

static const char *
get_description (const CribTool *tool)
{
  return tool->description != nullptr ? tool->description + strspn (tool->description, " \t\r\n")
                                      : "";
}

void
crib_fields_visit_tool (const CribTool *tool, CribFieldFunc on_text, gpointer data)
{
  Visitor visitor = { .root = crib_span (tool->parameters), .on_text = on_text, .data = data };
  const char *name = crib_fields_get_short_name (tool);
  const char *summary = get_description (tool);
  const char *summary_end = find_sentence_end (summary);
  const char *details[] = { summary_end, tool->output, tool->usage, tool->group_description };

  on_text (CRIB_FIELD_GROUP, crib_fields_get_short_group (tool), data);
  on_text (CRIB_FIELD_NAME, crib_span (name), data);
  on_text (CRIB_FIELD_SUMMARY, (CribSpan){ summary, (gsize) (summary_end - summary) }, data);
  for (gsize i = 0; i < G_N_ELEMENTS (details); i++)
    if (details[i] != nullptr)
      on_text (CRIB_FIELD_DETAILS, crib_span (details[i]), data);
  visit_schema (&visitor, visitor.root, 0);
}

/* Appends a space and then @name split into words: `get_pageTitle` as "get page Title". */
static void
append_as_words (GString *out, CribSpan name)
{
  g_string_append_c (out, ' ');
  for (const char *cursor = name.data; cursor < name.data + name.length; cursor++)
    {
      if (cursor > name.data && g_ascii_isupper (cursor[0]) && g_ascii_isalnum (cursor[-1])
          && (!g_ascii_isupper (cursor[-1])
              || (g_ascii_islower (cursor[1]) && g_ascii_islower (cursor[2]))))
        g_string_append_c (out, ' ');
      g_string_append_c (out, *cursor == '_' ? ' ' : *cursor);
    }
}

/* Returns the first sentence of @text, and further ones up to MAX_OPENING_BYTES. */
static CribSpan
get_leading_text (const char *text)
{
  const char *end = find_sentence_end (text);

  while (*end != '\0' && find_sentence_end (g_utf8_next_char (end)) - text <= MAX_OPENING_BYTES)
    end = find_sentence_end (g_utf8_next_char (end));
  return crib_utf8_get_head ((CribSpan){ text, (gsize) (end - text) }, MAX_PASSAGE_BYTES);
}

static void
append_parameters (GString *passage, CribSpan schema)
{
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (schema, "properties"));
  const char *separator = "";
  CribSpan key, value;

  while (iter.is_object && passage->len < MAX_PASSAGE_BYTES
         && crib_json_span_next (&iter, &key, &value))
    {
      g_autofree char *name = crib_json_span_dup_string (key);

      append_as_words (g_string_append (passage, separator), crib_span (name ?: ""));
      separator = ",";
    }
}

char *
crib_fields_dup_passage (const CribTool *tool)
{
  GString *passage = g_string_new (nullptr);
  const char *name = crib_fields_get_short_name (tool);

  append_as_words (passage, crib_fields_get_short_group (tool));
  append_as_words (passage, crib_span (name));
  crib_span_append (g_string_append (passage, ": "), get_leading_text (get_description (tool)));
  if (tool->output != nullptr)
    crib_span_append (g_string_append_c (passage, ' '), get_leading_text (tool->output));
  if (tool->group_description != nullptr)
    crib_span_append (g_string_append_c (passage, ' '), get_leading_text (tool->group_description));
  append_parameters (passage, crib_span (tool->parameters));
  return g_string_free (passage, false);
}
