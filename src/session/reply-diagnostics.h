/* reply-diagnostics.h: the lines after a reply's output, which save the model a rerun. */
#pragma once

#include "base/redactor.h"
#include "cell/record.h"

/* Appends the diagnostics for @record, which has ended. */
void crib_diagnostics_append_record (GString *out,
                                     const CribRecord *record,
                                     const CribRedactor *redactor);

/* Starts a new line in @out. */
void crib_diagnostics_add_line (GString *out, const char *format, ...) G_GNUC_PRINTF (2, 3);
