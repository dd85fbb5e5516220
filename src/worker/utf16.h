/* utf16.h: conversion between UTF-8 and the engine's UTF-16.
 *
 * GLib's converters and the engine's stop at a NUL or a lone surrogate. They and ICU's are also
 * about five times slower on ASCII, which is most of a tool's result.
 */
#pragma once

#include "base/span.h"

/* Converts @text, which must be valid UTF-8. @code_units needs capacity for one code unit for
 * each byte of @text. Returns the number of code units written.
 */
gsize crib_utf16_from_text (CribSpan text, guint16 *code_units);

/* Converts @length code units to UTF-8. A lone surrogate becomes U+FFFD. */
GString *crib_utf16_to_text (const guint16 *code_units, gsize length);
