#include "operations.h"

#include "error.h"

static const Operation operations[] = {
  { "site", "list", "list_sites", EFFECT_READ_ONLY },
  { "site", "get", "get_site", EFFECT_READ_ONLY },
  { "site", "open", OPERATION_CREATE_CREDENTIAL, EFFECT_READ_ONLY },
  { "site",
    "create",
    "create_site",
    EFFECT_DRAFT,
    { "title", "slug", "description", "creation_intent" } },
  { "site",
    "update",
    "update_site_metadata",
    EFFECT_DRAFT,
    { "project_id", "title", "description" } },
  { "site", "slug", "change_site_slug", EFFECT_PRODUCTION },
  { "version", "list", "list_site_versions", EFFECT_READ_ONLY },
  { "version", "get", "get_site_version", EFFECT_READ_ONLY },
  { "version", "save", "save_site_version", EFFECT_DRAFT, { "project_id", "commit_sha" } },
  { "version", "publish_private", "save_version_and_deploy_private", EFFECT_PRODUCTION },
  { "deployment", "deploy", "deploy_site_version", EFFECT_PRODUCTION },
  { "deployment", "status", "get_deployment_status", EFFECT_READ_ONLY },
  { "access", "get", "get_site", EFFECT_READ_ONLY },
  { "access", "update", "update_site_access", EFFECT_PRODUCTION },
  { "environment", "get", "get_environment_variables", EFFECT_READ_ONLY },
  { "environment", "update", "update_environment_variables", EFFECT_PRODUCTION },
  { "domain", "list", "list_custom_domains", EFFECT_READ_ONLY },
  { "domain", "add", "add_custom_domain", EFFECT_PRODUCTION },
  /* A successful DNS check activates the domain. */
  { "domain", "refresh", "refresh_custom_domain_status", EFFECT_PRODUCTION },
  { "domain", "remove", "remove_custom_domain", EFFECT_PRODUCTION },
  { "analytics", "overview", "get_site_analytics_overview", EFFECT_READ_ONLY },
  { "analytics", "events", "list_site_analytics_events", EFFECT_READ_ONLY },
  { "analytics", "query", "query_site_analytics_event", EFFECT_READ_ONLY },
  { "diagnostics", "logs", "get_site_worker_logs", EFFECT_READ_ONLY },
  { "database", "overview", "read_database_overview", EFFECT_READ_ONLY },
  { "database", "rows", "read_database_table_rows", EFFECT_READ_ONLY },
  { "schedule", "create", "create_schedule", EFFECT_PRODUCTION },
  { "schedule", "validate", "validate_suggested_schedule", EFFECT_READ_ONLY },
};

bool
operation_matches (const Operation *operation, const char *resource, const char *action)
{
  return g_str_equal (operation->resource, resource) && g_str_equal (operation->action, action);
}

const Operation *
operation_find (const char *resource, const char *action)
{
  for (gsize i = 0; i < G_N_ELEMENTS (operations); i++)
    if (operation_matches (&operations[i], resource, action))
      return &operations[i];
  return nullptr;
}

bool
operation_check_effect (const Operation *operation, GError **error)
{
  if (operation->effect == EFFECT_PRODUCTION)
    return sites_error_set (error, SITES_ERROR_APPROVAL_REQUIRED,
                            "%s.%s changes the live site and needs the user's approval; "
                            "pass the same input to tools.sites_publish",
                            operation->resource, operation->action);
  return true;
}

bool
operation_check_parameters (const Operation *operation, json_object *arguments, GError **error)
{
  json_object_object_foreach (arguments, name, value)
    {
      (void) value;
      if (operation->effect != EFFECT_READ_ONLY
          && !g_strv_contains (operation->draft_parameters, name))
        return sites_error_set (
          error, SITES_ERROR_APPROVAL_REQUIRED,
          "the parameter %s may change the live site and needs the user's approval; "
          "leave it out, or pass the same input to tools.sites_publish",
          name);
    }
  return true;
}

const char *
operation_get_topic (const char *resource)
{
  if (g_str_equal (resource, "domain"))
    return "domains";
  if (g_str_equal (resource, "schedule"))
    return "schedules";
  for (gsize i = 0; i < G_N_ELEMENTS (operations); i++)
    if (g_str_equal (operations[i].resource, resource))
      return operations[i].resource;
  return "index";
}
