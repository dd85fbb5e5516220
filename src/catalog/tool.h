/* tool.h: the description of one tool.
 *
 * A tool is immutable once its source has published it, and an edit creates a new one. A reference
 * is therefore a snapshot, and pointer comparison detects changes. */
#pragma once

#include "catalog/argument-schema.h"

typedef struct CribSource CribSource;

/* How the receiver of a call may convert arguments that do not match the schema. */
typedef enum : guint8
{
  CRIB_COERCION_NONE,
  CRIB_COERCION_QUOTED, /* it may parse a string ("5", "true", "[1]"), and ignore an enum's case */
  CRIB_COERCION_ANY,    /* it may rewrite any argument, and then validates them itself */
} CribCoercion;

/* The strings are owned and valid UTF-8. All but `name` may be nullptr. */
typedef struct
{
  char *name;              /* as in tools.<name> */
  char *original_name;     /* its source's name for it, where that differs */
  char *group;             /* its namespace, such as mcp__github */
  char *group_description; /* one line, from the configuration */
  char *description;

  /* How to use the group's tools, of any length and not yet redacted. It is shared by the group, so
   * set it with g_ref_string_new_intern(). */
  GRefString *group_instructions;

  char *usage;         /* commands: the exact invocation */
  char *output;        /* commands: a description of the result */
  char *parameters;    /* others: a JSON Schema, as unvalidated text */
  char *output_schema; /* others: likewise, for the structured result */
  char *definition;    /* MCP: the server's whole entry for it, as JSON */

  gint64 yield_time_ms; /* -1 if unset */
  bool promoted;        /* named in the prompt */
  bool is_search_only;  /* its configuration excludes it from the prompt */
  bool ask;             /* each call needs the user's approval */

  /* Capabilities. Code outside a source tests these, and never which source a tool has. */
  bool takes_text;         /* its input and result are strings, which `usage` describes */
  bool returns_mcp_result; /* it resolves to a CallToolResult */
  bool decodes_lossily;    /* its text may have U+FFFD for invalid bytes, as any MCP result may */
  bool runs_in_client;     /* the JS client executes it, or Pi does */
  bool is_variadic;        /* several arguments are passed to it as one array */
  bool runs_in_cell;       /* a saved script: only a cell can call it, and any value may pass */
  bool is_pinned;          /* a running cell keeps the version that it started with */
  CribCoercion coercion;

  CribArgumentSchema *argument_schema; /* private: the cache of crib_tool_get_argument_schema() */

  CribSource *source; /* runs the tool; set by the runtime */
  gpointer data;      /* private to the source */
  GDestroyNotify free_data;
} CribTool;

[[nodiscard]] CribTool *crib_tool_new (const char *name);
CribTool *crib_tool_ref (CribTool *tool);
void crib_tool_unref (CribTool *tool);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribTool, crib_tool_unref)

/* Returns an empty array that owns a reference to each tool added. */
[[nodiscard]] GPtrArray *crib_tool_array_new (void);

/* Returns the borrowed, compiled `parameters`. Only the main thread may call it. */
const CribArgumentSchema *crib_tool_get_argument_schema (CribTool *tool);

/* Returns the text for ALL_TOOLS and searchTools(): usage, description and output, one per line. */
[[nodiscard]] char *crib_tool_dup_summary (const CribTool *tool);

/* Returns a sentence, with a leading ". ", on how @tool could take several arguments; or "". */
[[nodiscard]] char *crib_tool_dup_arity_remedy (const CribTool *tool);
