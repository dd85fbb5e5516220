/* holder-protocol.h: the interface between a session and toolcrib-holder, which runs one server for
 * several sessions. Both are of the same build, so the interface has no compatibility rules.
 *
 * The holder's only argument is CRIB_VERSION. Its standard input is a file with its settings, and
 * its standard output is its listening socket. Each connection carries MCP of the revision
 * CRIB_MCP_LEGACY, whichever revision the server uses, with the two extensions below.
 */
#pragma once

#include <glib.h>

#define CRIB_HOLDER_PROGRAM "toolcrib-holder"

/* A notification that replaces a response. Its `requestId` has failed with the `code` and `message`
 * of a CribMcpResponse.
 */
#define CRIB_HOLDER_FAILED_METHOD "toolcrib/failed"

/* A top-level member of `elicitation/create`: the id of its request, if the server identified it.
 */
#define CRIB_HOLDER_RELATED_ID_KEY "relatedRequestId"

/* The holder applies the configured limit to the server's messages, so this one is only a bound. */
constexpr gsize CRIB_HOLDER_MAX_LINE_BYTES = G_MAXINT32;

typedef struct
{
  const char **argv, **envp;
  const char *cwd;
  const char *roots;    /* the result of `roots/list` */
  const char *revision; /* empty to negotiate */
  guint timeout_ms, startup_timeout_ms;
  guint64 max_message_bytes;
} CribHolderSettings;

/* Returns a floating GVariant, which unlike JSON preserves strings that are not UTF-8. */
GVariant *crib_holder_settings_serialize (const CribHolderSettings *settings);

/* Borrows the strings from @variant. The caller frees the arrays `argv` and `envp`. */
CribHolderSettings crib_holder_settings_deserialize (GVariant *variant);

/* The type of the holder's standard input: the path of its socket, and the settings. */
#define CRIB_HOLDER_INPUT_TYPE G_VARIANT_TYPE ("(ayv)")
