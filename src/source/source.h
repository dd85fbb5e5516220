/* source.h: the interface of a provider of tools, such as commands, the client or MCP servers. */
#pragma once

#include "base/redactor.h"
#include "source/call.h"
#include "source/server.h"

/* The frontend's decision on the tools that the project defines in `.pi/`. */
typedef enum : guint8
{
  CRIB_PROJECT_UNDECIDED, /* the saved decisions apply: Pi's, and `toolcrib trust` */
  CRIB_PROJECT_TRUSTED,   /* by Pi, possibly by a saved presumption */
  CRIB_PROJECT_APPROVED,  /* by Pi's --approve */
  CRIB_PROJECT_REFUSED,   /* by Pi, which overrides `toolcrib trust` */
  CRIB_PROJECT_EXCLUDED,  /* `toolcrib mcp` without --project-tools */
} CribProjectTrust;

typedef struct
{
  const char *name; /* the `source` of `toolcrib list --json` */

  /* Optional. Checks for changes, before each exec and search. Must be cheap if there are none. */
  void (*refresh) (CribSource *source);

  /* Adds a reference to each of its tools. An unchanged tool is the same object. */
  void (*list) (CribSource *source, GPtrArray *tools);

  /* Optional. Adds the borrowed name of each group whose tools are unknown, and starts their
   * discovery. If @name is set, only groups that could contain that tool are considered.
   * Discovery ends within a bounded time, with on_changed().
   */
  void (*list_pending) (CribSource *source, const char *name, GPtrArray *groups);

  /* Optional. Returns why the tool @name is absent, such as missing trust, or nullptr. */
  char *(*explain_missing) (CribSource *source, const char *name);

  /* Optional. Appends a paragraph for each error that keeps tools out of the list. */
  void (*append_errors) (CribSource *source, GString *out);

  /* Optional. @trust applies from the next refresh(). */
  void (*set_project_trust) (CribSource *source, CribProjectTrust trust);

  /* Optional. Adds a borrowed CribServer for each usable MCP server, and starts none. */
  void (*list_servers) (CribSource *source, GPtrArray *servers);

  /* Optional. A client is about to read the list @kind of each server. A list that is unknown or
   * may be stale is requested, and its group is pending until then.
   */
  void (*refresh_list) (CribSource *source, CribMcpListKind kind);

  /* Optional. @roots is the agent's JSON array of MCP roots, or absent if it has none. */
  void (*set_roots) (CribSource *source, CribSpan roots);

  /* Optional. Returns the tool that @call stands for, to which the policy then applies, or nullptr
   * for its own tool.
   */
  CribTool *(*find_target) (CribSource *source, CribCall *call);

  /* Optional. Returns false if the tool of @call is known to be current. Otherwise the source takes
   * @call without running it, and later fails it or passes it to crib_call_replace_tool().
   */
  bool (*refresh_tool) (CribSource *source, CribCall *call);

  /* Starts @call, which the policy has allowed. Its tool may have been removed from the list. */
  void (*call) (CribSource *source, CribCall *call);

  /* Called only when none of its calls is running. */
  void (*free) (CribSource *source);
} CribSourceClass;

/* The first member of each source. The source sets `class`, and the registry sets the rest. */
struct CribSource
{
  const CribSourceClass *class;

  /* The tool list or the pending groups have changed. May be called from within refresh(). */
  void (*on_changed) (gpointer data);

  /* Reports an error that the user should fix, with its remedy; once, until @message changes. */
  void (*on_warning) (const char *message, gpointer data);

  gpointer data;

  /* Borrowed. The source adds each secret that it resolves, and does not redact its results. */
  CribRedactor *redactor;
};

/* Returns the tool whose policy and instructions apply to @call: see find_target(). */
static inline CribTool *
crib_source_get_call_target (CribCall *call)
{
  CribTool *tool = crib_call_get_tool (call);
  CribSource *source = tool->source;

  if (source == nullptr || source->class->find_target == nullptr)
    return tool;
  return source->class->find_target (source, call) ?: tool;
}
