/* trust.h: the saved decisions on whether a project's tools may run.
 *
 * A decision in Pi's trust.json covers a directory and its descendants. A decision in
 * toolcrib-trust.json covers one directory. A denial in either file overrides a grant in the other.
 * toolcrib-trust.json also lists the presumed entries, which Pi saved without prompting the user,
 * and which grant nothing.
 *
 * A grant is bound to the directory's identity (see identity.h), and a denial to its path.
 */
#pragma once

#include <glib.h>

typedef enum : guint8
{
  CRIB_TRUST_UNDECIDED,
  CRIB_TRUST_PRESUMED,    /* undecided, but Pi treats it as trusted */
  CRIB_TRUST_STALE,       /* `toolcrib trust` was for an earlier directory at this path */
  CRIB_TRUST_STALE_IN_PI, /* the same for Pi's decision, which Pi still applies */
  CRIB_TRUST_GRANTED,
  CRIB_TRUST_REVOKED,       /* by `toolcrib trust --revoke` */
  CRIB_TRUST_REFUSED_BY_PI, /* only Pi can reverse it */
  CRIB_TRUST_UNREADABLE,    /* a trust file is invalid or unreadable; sets the error */
} CribTrust;

/* @project is the directory that contains `.pi/`. The first use of a grant that has no recorded
 * identity writes toolcrib-trust.json.
 */
CribTrust crib_trust_load (const char *agent_dir, const char *project, GError **error);

/* Saves a decision, which each runtime applies at its next refresh. */
bool crib_trust_save (const char *agent_dir, const char *project, bool trusted, GError **error);

/* Call before Pi saves a grant without prompting, as it does when it has no decision on @project.
 */
bool crib_trust_record_implicit_grant (const char *agent_dir, const char *project, GError **error);
