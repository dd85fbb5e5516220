/* error.h: the one error domain. A message names the cause and the remedy, and only a person or a
 * model reads it: code branches on the error code.
 */
#pragma once

#include <glib.h>

#define CRIB_ERROR (g_quark_from_static_string ("toolcrib"))

typedef enum : guint8
{
  CRIB_ERROR_FAILED,         /* the operation failed, and no caller needs the cause */
  CRIB_ERROR_INVALID,        /* the input is invalid */
  CRIB_ERROR_NOT_EXECUTABLE, /* the kernel does not recognize a program's format (ENOEXEC) */
  CRIB_ERROR_INSTALLATION,   /* a program or module that ships with toolcrib cannot start */
  CRIB_ERROR_SANDBOX,        /* the seccomp filter cannot be installed */
  CRIB_ERROR_NOT_SENT,       /* the server did not receive the request */
  CRIB_ERROR_INTERRUPTED,    /* the connection failed, and the server may have received it */
} CribError;

/* Sets @error and returns false, so that a check can end in one statement. */
bool crib_set_error (GError **error, CribError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

#define crib_set_error_failed(error, ...) crib_set_error (error, CRIB_ERROR_FAILED, __VA_ARGS__)
#define crib_set_error_invalid(error, ...) crib_set_error (error, CRIB_ERROR_INVALID, __VA_ARGS__)
