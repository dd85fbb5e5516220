#include "call.h"

#include "backend.h"
#include "common/input.h"
#include "common/result.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "error.h"
#include "project.h"
#include "source-repository.h"

constexpr int DEFAULT_PAGE_SIZE = 20;

static bool
has_member (json_object *object, const char *name)
{
  return json_object_object_get_ex (object, name, nullptr);
}

/* Opens the project at `project_dir`, and removes that parameter. */
static Project *
open_project (const Call *call, GError **error)
{
  const char *directory = nullptr, *id = nullptr;
  const InputField fields[] = { { "project_dir", .text = &directory },
                                { "project_id", .text = &id },
                                { nullptr } };

  if (!input_bind_known (call->params, fields, error))
    {
      sites_error_set_code (error, SITES_ERROR_INVALID_PARAMS);
      return nullptr;
    }

  Project *project =
    project_open (directory, operation_matches (call->operation, "site", "create"), error);
  json_object_object_del (call->params, "project_dir");
  return project;
}

/* Returns the backend tool for @call. Consumes `visibility`, which selects the deployment tool. */
static const char *
choose_tool (const Call *call, GError **error)
{
  if (!operation_matches (call->operation, "deployment", "deploy"))
    return call->operation->tool;

  const char *visibility = nullptr;
  const InputField fields[] = {
    { "visibility", .text = &visibility, .required = true,
      .choices = (const char *[]){ "private", "shared", nullptr } },
    { nullptr },
  };
  if (!input_bind_known (call->params, fields, error))
    {
      sites_error_set_code (error, SITES_ERROR_VISIBILITY_REQUIRED);
      return nullptr;
    }

  const char *tool =
    g_str_equal (visibility, "shared") ? call->operation->tool : OPERATION_PRIVATE_DEPLOY;
  json_object_object_del (call->params, "visibility");
  return tool;
}

static bool
check_unbound (const Project *project, GError **error)
{
  return project_get_id (project) == nullptr
         || sites_error_set (error, SITES_ERROR_SITE_ALREADY_LINKED,
                             "%s is already bound to %s; use that site", project->manifest_path,
                             project_get_id (project));
}

static bool
is_source_save (const Operation *operation)
{
  return operation_matches (operation, "version", "save")
         || operation_matches (operation, "version", "publish_private");
}

/* A mismatch usually means that the model confused two sites. */
static bool
check_project_id (const Call *call, const Project *project, GError **error)
{
  const char *requested_id = crib_json_get_string (call->params, "project_id");
  const char *bound_id = project_get_id (project);

  return requested_id == nullptr || bound_id == nullptr || g_str_equal (requested_id, bound_id)
         || sites_error_set (
           error, SITES_ERROR_INVALID_PARAMS,
           "project_id %s does not match %s in %s; omit it, or pass a project_dir "
           "that is bound to that site or to none",
           requested_id, bound_id, project->manifest_path);
}

static bool
prepare_save (const Call *call, const Project *project, GError **error)
{
  if (has_member (call->params, "commit_sha") || has_member (call->params, "archive"))
    return sites_error_set (error, SITES_ERROR_INVALID_PARAMS,
                            "version.%s always saves HEAD; omit commit_sha and archive",
                            call->operation->action);
  if (project_get_id (project) == nullptr)
    return sites_error_set (error, SITES_ERROR_UNBOUND_REPOSITORY,
                            "%s has no project_id; run site.create first", project->manifest_path);

  g_autofree char *commit = project_dup_clean_commit (project, error);
  crib_json_set_string (call->params, "commit_sha", commit);
  return commit != nullptr;
}

/* Performs the validation and sets the defaults that do not need the backend. */
static bool
prepare_parameters (const Call *call, const Project *project, GError **error)
{
  if (operation_matches (call->operation, "site", "create"))
    return check_unbound (project, error);
  if (!check_project_id (call, project, error))
    return false;
  if (is_source_save (call->operation))
    return prepare_save (call, project, error);
  if ((operation_matches (call->operation, "site", "list")
       || operation_matches (call->operation, "version", "list"))
      && !has_member (call->params, "limit"))
    result_set_integer (call->params, "limit", DEFAULT_PAGE_SIZE);
  return true;
}

/* Defaults `project_id` and checks the parameter names against @schema. The backend checks values.
 */
static bool
apply_schema (json_object *params, json_object *schema, const Project *project, GError **error)
{
  json_object *properties = json_object_object_get (schema, "properties");
  json_object *required = crib_json_get (schema, "required", json_type_array);

  if (has_member (properties, "project_id")
      && json_object_object_get (params, "project_id") == nullptr)
    crib_json_set_string (params, "project_id", project_get_id (project));

  json_object_object_foreach (params, parameter_name, value)
    {
      (void) value;
      if (!has_member (properties, parameter_name))
        return sites_error_set (error, SITES_ERROR_INVALID_PARAMS, "unknown parameter: %s",
                                parameter_name);
    }
  for (gsize i = 0; i < result_get_length (required); i++)
    {
      const char *name = json_object_get_string (json_object_array_get_idx (required, i));

      if (name != nullptr && !has_member (params, name))
        return sites_error_set (error, SITES_ERROR_INVALID_PARAMS, "missing parameter: %s%s", name,
                                g_str_equal (name, "project_id") ? ", which " PROJECT_MANIFEST
                                                                   " does not supply either"
                                                                 : "");
    }
  return true;
}

static json_object *
request_credential (Backend *backend, const char *project_id, GError **error)
{
  g_autoptr (json_object) arguments = json_object_new_object ();

  crib_json_set_string (arguments, "project_id", project_id);

  g_autoptr (json_object) response =
    backend_call (backend, OPERATION_CREATE_CREDENTIAL, arguments, error);
  return json_object_get (backend_unwrap (response));
}

static bool
push_source (const Call *call, const Project *project, Backend *backend, GError **error)
{
  g_autoptr (json_object) credential =
    request_credential (backend, project_get_id (project), error);

  if (credential == nullptr)
    return false;

  /* A push with this credential would deploy to an audience that the user has not approved. */
  if (json_object_get_boolean (json_object_object_get (credential, "publish_on_push_accepted")))
    return sites_error_set (error, SITES_ERROR_AUTOMATIC_PUBLICATION,
                            "the source credential has publish_on_push_accepted, so a push would "
                            "deploy the site; nothing was pushed. Ask the user to disable "
                            "publishing on push");
  return source_repository_push (credential, project->root,
                                 crib_json_get_string (call->params, "commit_sha"), call->secrets,
                                 error);
}

/* Implements site.open: checks out the site's source into the new directory `project_dir`. */
static json_object *
open_site (const Call *call, GError **error)
{
  const char *project_id = nullptr, *directory = nullptr;
  const InputField fields[] = {
    { "project_id", .text = &project_id, .required = true },
    { "project_dir", .text = &directory, .required = true },
    { nullptr },
  };
  g_autofree char *destination = input_bind (call->params, fields, error)
                                   ? project_resolve_new_directory (directory, error)
                                   : nullptr;

  if (destination == nullptr)
    {
      sites_error_set_code (error, SITES_ERROR_INVALID_PARAMS);
      return nullptr;
    }

  g_autoptr (Backend) backend = backend_open (call->secrets, call->error_fields, error);
  g_autoptr (json_object) credential =
    backend != nullptr ? request_credential (backend, project_id, error) : nullptr;
  g_autofree char *commit =
    credential != nullptr
      ? source_repository_checkout (credential, project_id, destination, call->secrets, error)
      : nullptr;
  if (commit == nullptr)
    return nullptr;

  json_object *result = json_object_new_object ();
  crib_json_set_string (result, "project_id", project_id);
  crib_json_set_string (result, "checkout_path", destination);
  crib_json_set_string (result, "commit_sha", commit);
  return result;
}

static bool
bind_new_site (const Call *call, Project *project, json_object *result, GError **error)
{
  const char *id = crib_json_get_string (backend_unwrap (result), "id");

  if (id == nullptr || *id == '\0')
    return crib_set_error_failed (
      error, "the backend returned no id for the new site; find it with site.list");
  if (project_bind (project, id, error))
    return true;

  json_object *details = result_add_object (call->error_fields, "details");
  crib_json_set_string (details, "project_id", id);
  crib_json_set_string (details, "manifest_path", project->manifest_path);
  g_prefix_error (
    error,
    "the site %s was created; write that project_id into " PROJECT_MANIFEST " yourself: ", id);
  return sites_error_set_code (error, SITES_ERROR_MANIFEST_PERSIST_FAILED);
}

static json_object *
select_access_fields (json_object *site)
{
  static const char *const members[] = {
    "id", "title", "current_live_url", "access_mode", "access_policy", "available_access_modes",
  };
  json_object *result = json_object_new_object ();
  json_object *access = result_add_object (result, "result");

  for (gsize i = 0; i < G_N_ELEMENTS (members); i++)
    result_copy_member (access, site, members[i]);
  return result;
}

/* Redacts @result in place, and returns a reference to the part that the operation reports. */
static json_object *
redact_result (const Call *call, json_object *result)
{
  bool is_environment = g_str_equal (call->operation->resource, "environment");
  const char *const text_members[] = { "message", "messages" };

  /* Unstructured text has no is_secret flags, so all of it is redacted. */
  for (gsize i = 0; is_environment && i < G_N_ELEMENTS (text_members); i++)
    if (has_member (result, text_members[i]))
      crib_json_set_string (result, text_members[i], REDACTION_MARKER);

  secrets_redact_by_name (call->secrets, result, is_environment);
  secrets_redact_known (call->secrets, result);
  return operation_matches (call->operation, "access", "get")
           ? select_access_fields (backend_unwrap (result))
           : json_object_get (result);
}

/* The backend may echo its arguments, including secret values. */
static void
register_input_secrets (const Call *call)
{
  g_autoptr (json_object) copy = nullptr;

  json_object_deep_copy (call->params, &copy, nullptr);
  secrets_redact_by_name (call->secrets, copy, false);
}

json_object *
call_run (const Call *call, GError **error)
{
  const Operation *operation = call->operation;

  if (!call->approved && !operation_check_effect (operation, error))
    return nullptr;
  if (has_member (call->params, "publish_on_push"))
    {
      sites_error_set (error, SITES_ERROR_INVALID_PARAMS,
                       "publish_on_push is not supported; use version.save and deployment.deploy");
      return nullptr;
    }
  if (operation_matches (operation, "site", "open"))
    return open_site (call, error);
  register_input_secrets (call);

  const char *tool = choose_tool (call, error);
  g_autoptr (Project) project = tool != nullptr ? open_project (call, error) : nullptr;
  if (project == nullptr || !prepare_parameters (call, project, error))
    return nullptr;

  g_autoptr (Backend) backend = backend_open (call->secrets, call->error_fields, error);
  json_object *schema = backend != nullptr ? backend_get_schema (backend, tool, error) : nullptr;
  if (schema == nullptr || !apply_schema (call->params, schema, project, error)
      || (!call->approved && !operation_check_parameters (operation, call->params, error)))
    return nullptr;

  if (is_source_save (operation) && !push_source (call, project, backend, error))
    return nullptr;

  g_autoptr (json_object) result = backend_call (backend, tool, call->params, error);
  if (result == nullptr
      || (operation_matches (operation, "site", "create")
          && !bind_new_site (call, project, result, error)))
    return nullptr;
  return redact_result (call, result);
}
