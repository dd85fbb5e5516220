/* server-config.h: the entries of an `mcpServers` file, with the keys that Pi defines. */
#pragma once

#include "base/json.h"

/* One entry. It is immutable and reference-counted. */
typedef struct CribServerConfig CribServerConfig;

/* How to start or connect to a server, before variables and `!command` values are resolved. */
typedef struct
{
  const char *url;                  /* nullptr for stdio */
  const char *command, *cwd;        /* for stdio; cwd may be nullptr */
  json_object *args;                /* an array of strings, or nullptr */
  json_object *values;              /* `headers` or `env`: an object of strings, or nullptr */
  json_object *inherited_variables; /* `inheritEnv`: an array of globs, or nullptr for all */
  const char *revision;             /* nullptr to negotiate */
  const char *env_file;             /* for stdio, or nullptr */
  const char *headers_helper; /* for HTTP: a shell command that prints an object, or nullptr */
  bool is_sse;                /* the HTTP+SSE transport, which is otherwise only the fallback */
  guint timeout_ms, startup_timeout_ms;
  guint idle_timeout_ms;    /* 0 if a server that has been called is never stopped */
  bool is_shared;           /* for stdio: one process serves all of the user's sessions */
  const char *json;         /* the whole entry */
  json_object *oauth_entry; /* the same for oauth-config.h, or nullptr if OAuth does not apply */
} CribServerEndpoint;

/* Returns the entries in file order, including disabled and invalid ones, or nullptr if the file
 * itself is invalid. @path is for error messages.
 */
[[nodiscard]] GPtrArray *crib_server_configs_parse (CribSpan text,
                                                    const char *path,
                                                    GError **error);

/* Moves the entries of @later to the end of @configs, where they replace those of the same name.
 * Both are unused results of crib_server_configs_parse(). Frees @later.
 */
void crib_server_configs_merge (GPtrArray *configs, GPtrArray *later);

CribServerConfig *crib_server_config_ref (CribServerConfig *config);
void crib_server_config_unref (CribServerConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribServerConfig, crib_server_config_unref)

bool crib_server_config_equals (const CribServerConfig *a, const CribServerConfig *b);

/* The group is the prefix of the tools' names: mcp__<name>. The description may be nullptr. */
const char *crib_server_config_get_name (const CribServerConfig *config);
const char *crib_server_config_get_group (const CribServerConfig *config);
const char *crib_server_config_get_description (const CribServerConfig *config);

/* Returns the unexpanded `url`, also of a disabled or invalid entry, or nullptr. */
const char *crib_server_config_get_url (const CribServerConfig *config);

/* Returns the file that has the entry. */
const char *crib_server_config_get_path (const CribServerConfig *config);

/* An entry that hides all of its tools is disabled too. */
bool crib_server_config_is_disabled (const CribServerConfig *config);

/* Returns nullptr if the entry is disabled or invalid. */
const CribServerEndpoint *crib_server_config_get_endpoint (const CribServerConfig *config);

/* Returns the error message of an invalid entry, with the remedy; otherwise nullptr. */
const char *crib_server_config_get_error (const CribServerConfig *config);

/* Returns a message about a value that was read in another unit than the documented one, or
 * nullptr.
 */
const char *crib_server_config_get_warning (const CribServerConfig *config);

/* Whether a Codex approval mode requires approval for a tool with these JSON @annotations. */
bool crib_server_config_requires_approval (const CribServerConfig *config,
                                           const char *original_name,
                                           CribSpan annotations);

/* Whether the entry hides the tool that the server lists as @original_name. */
bool crib_server_config_hides_tool (const CribServerConfig *config, const char *original_name);

/* Whether its explicit exposure is one that Pi does not declare to the model. */
bool crib_server_config_defers_tool (const CribServerConfig *config, const char *original_name);

/* Whether @tool_name could also belong to another entry: mcp__a__b__c could be the tool b__c of the
 * server a, or the tool c of the server a__b.
 */
bool crib_server_config_is_ambiguous (const CribServerConfig *config, const char *tool_name);
