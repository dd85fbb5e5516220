#include "mcp/client/oauth/authorizer.h"

#include "base/error.h"
#include "mcp/client/oauth/token.h"
#include "mcp/client/oauth/url.h"
#include "mcp/client/teardown.h"

#include <unistd.h>

constexpr gint64 EXPIRY_MARGIN_MS = 30'000; /* but at most a quarter of the token's lifetime */
constexpr guint LOCK_POLL_INTERVAL_MS = 20;
constexpr GTimeSpan LOCK_TIMEOUT = 45 * G_TIME_SPAN_SECOND;

/* A token is identified by its `issued_at_ms`, because a refresh may return the same text. */
struct CribAuthorizer
{
  CribOAuthOptions *options;
  CribRedactor *redactor;       /* nullptr once it is closed */
  CribCredentials *credentials; /* as last read */

  bool is_challenged;
  gint64 challenged_token_id;

  GQueue waiters;
  bool is_refreshing; /* the refresh holds a reference */
  gint64 stale_token_id, lock_deadline;
  int lock_fd;
  CribCredentials *locked_credentials; /* while the request is running */
};

static void
load_credentials (CribAuthorizer *self)
{
  g_autoptr (CribCredentials) previous = self->credentials;

  self->credentials = crib_token_store_load (self->options->store);
  if (self->redactor != nullptr
      && (previous == nullptr || previous->issued_at_ms != self->credentials->issued_at_ms))
    crib_credentials_add_secrets (self->credentials, self->redactor);
}

CribAuthorizer *
crib_authorizer_new (CribOAuthOptions *options, CribRedactor *redactor)
{
  CribAuthorizer *self = g_rc_box_new (CribAuthorizer);

  *self = (CribAuthorizer){ crib_oauth_options_ref (options), redactor, .lock_fd = -1 };
  load_credentials (self);
  return self;
}

CribAuthorizer *
crib_authorizer_ref (CribAuthorizer *self)
{
  return g_rc_box_acquire (self);
}

static void
clear_authorizer (gpointer data)
{
  CribAuthorizer *self = data;

  g_assert (!self->is_refreshing && self->waiters.length == 0);
  crib_oauth_options_unref (self->options);
  crib_credentials_free (self->credentials);
}

void
crib_authorizer_unref (CribAuthorizer *self)
{
  g_rc_box_release_full (self, clear_authorizer);
}

void
crib_authorizer_close (CribAuthorizer *self)
{
  self->redactor = nullptr;
  crib_authorizer_unref (self);
}

char *
crib_authorizer_dup_header (CribAuthorizer *self)
{
  load_credentials (self);

  const char *token = self->credentials->access_token;
  return token != nullptr ? g_strconcat ("Bearer ", token, nullptr) : nullptr;
}

bool
crib_authorizer_can_refresh (const CribAuthorizer *self)
{
  return self->credentials->refresh_token != nullptr;
}

bool
crib_authorizer_is_expiring (const CribAuthorizer *self)
{
  gint64 expires_at_ms = self->credentials->expires_at_ms;
  gint64 margin_ms = MIN (EXPIRY_MARGIN_MS, (expires_at_ms - self->credentials->issued_at_ms) / 4);

  return expires_at_ms != 0 && g_get_real_time () / 1000 >= expires_at_ms - margin_ms;
}

static void
finish_refresh (CribAuthorizer *self, const GError *cause)
{
  g_autoptr (GError) error = nullptr;

  if (self->lock_fd >= 0)
    close (self->lock_fd);
  self->lock_fd = -1;
  if (cause != nullptr)
    crib_set_error (&error, CRIB_ERROR_NOT_SENT,
                    "the access token could not be refreshed: %s. If this persists, run `%s`",
                    cause->message, self->options->login_command);

  /* A waiter that one of these callbacks adds gets the same outcome. */
  for (GList *link; (link = g_queue_pop_head_link (&self->waiters)) != nullptr;)
    {
      CribRefreshWaiter *waiter = g_steal_pointer (&link->data);

      waiter->on_refreshed (error, waiter->data);
    }
  self->is_refreshing = false;
  crib_authorizer_unref (self);
}

/* Whether the error @response proves that no later refresh can succeed. A configured client may
 * only have a wrong secret.
 */
static bool
is_grant_invalid (const CribCredentials *credentials, CribSpan response)
{
  g_autofree char *code = crib_oauth_dup_member (response, "error");

  return g_strcmp0 (code, "invalid_grant") == 0
         || (g_strcmp0 (code, "invalid_client") == 0
             && credentials->registered_redirect_uri != nullptr);
}

static bool
save_token_response (CribAuthorizer *self, guint status, CribSpan response, GError **error)
{
  CribCredentials *credentials = self->locked_credentials;

  if (status < 500 && is_grant_invalid (credentials, response))
    crib_credentials_clear_tokens (credentials);
  else if (!crib_token_apply_response (credentials, status, response, error))
    return false;
  if (self->redactor != nullptr)
    crib_credentials_add_secrets (credentials, self->redactor);
  return crib_token_store_save (self->options->store, credentials, error);
}

static void
on_token_response (guint status, GBytes *body, const GError *transfer_error, gpointer data)
{
  CribAuthorizer *self = data;
  g_autoptr (GError) error = nullptr;

  if (transfer_error == nullptr)
    save_token_response (self, status, crib_span_from_bytes (body), &error);
  g_clear_pointer (&self->locked_credentials, crib_credentials_free);
  finish_refresh (self, transfer_error ?: error);
  crib_teardown_release ();
}

static bool
send_refresh_request (CribAuthorizer *self, GError **error)
{
  const CribCredentials *credentials = self->credentials;
  g_autoptr (GString) form = g_string_new ("grant_type=refresh_token");

  crib_form_append (form, "refresh_token", credentials->refresh_token);
  crib_form_append (form, "resource", credentials->resource);

  g_auto (CribClientRequest) request =
    crib_client_request_new (self->options, credentials, credentials->token_endpoint, form->str);
  if (!crib_http_fetch_async (&request.http, CRIB_OAUTH_MAX_RESPONSE_BYTES, on_token_response, self,
                              error))
    return false;
  self->locked_credentials = crib_token_store_load (self->options->store);
  crib_teardown_hold ();
  return true;
}

static void
poll_lock (gpointer data)
{
  CribAuthorizer *self = data;
  g_autoptr (GError) error = nullptr;

  if (self->waiters.length > 0)
    self->lock_fd = crib_token_store_lock (self->options->store, false, &error);
  if (g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN)
      && g_get_monotonic_time () < self->lock_deadline)
    {
      g_timeout_add_once (LOCK_POLL_INTERVAL_MS, poll_lock, self);
      return;
    }

  load_credentials (self);
  if (self->lock_fd < 0 || self->credentials->issued_at_ms != self->stale_token_id
      || !crib_authorizer_can_refresh (self) || !send_refresh_request (self, &error))
    finish_refresh (self, error);
}

void
crib_authorizer_await_refresh (CribAuthorizer *self, CribRefreshWaiter *waiter)
{
  g_assert (waiter->link.data == nullptr);
  waiter->link.data = waiter;
  g_queue_push_tail_link (&self->waiters, &waiter->link);
  if (self->is_refreshing)
    return;
  self->is_refreshing = true;
  self->stale_token_id = self->credentials->issued_at_ms;
  self->lock_deadline = g_get_monotonic_time () + LOCK_TIMEOUT;
  g_timeout_add_once (0, poll_lock, crib_authorizer_ref (self));
}

void
crib_authorizer_cancel_wait (CribAuthorizer *self, CribRefreshWaiter *waiter)
{
  if (g_steal_pointer (&waiter->link.data) != nullptr)
    g_queue_unlink (&self->waiters, &waiter->link);
}

void
crib_authorizer_record_challenge (CribAuthorizer *self, const char *header)
{
  self->is_challenged = true;
  self->challenged_token_id = self->credentials->issued_at_ms;
  crib_token_store_save_challenge (self->options->store, header ?: "");
}

bool
crib_authorizer_take_new_login (CribAuthorizer *self)
{
  if (!self->is_challenged)
    return false;
  load_credentials (self);
  self->is_challenged = self->credentials->access_token == nullptr
                        || self->credentials->issued_at_ms == self->challenged_token_id;
  return !self->is_challenged;
}
