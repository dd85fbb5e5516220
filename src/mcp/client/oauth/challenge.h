/* challenge.h: the Bearer challenge of a WWW-Authenticate header (RFC 9110, 11.6.1; RFC 6750). */
#pragma once

#include <glib.h>

/* Each member is printable ASCII, or nullptr if the parameter is absent, empty or anything else. */
typedef struct
{
  char *resource_metadata, *scope, *error;
} CribChallenge;

/* Accepts any @header, including nullptr, and ignores the challenges of other schemes. */
[[nodiscard]] CribChallenge crib_challenge_parse (const char *header);
void crib_challenge_clear (CribChallenge *challenge);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribChallenge, crib_challenge_clear)

/* Whether the access token is valid, but lacks a scope. */
bool crib_challenge_is_step_up (const CribChallenge *challenge);

/* Whether @text is not empty and has only printable ASCII characters, as OAuth parameters must. */
bool crib_oauth_is_printable (const char *text);
