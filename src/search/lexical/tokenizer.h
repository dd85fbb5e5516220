/* tokenizer.h: splits text into normalized words for lexical search. */
#pragma once

#include "base/span.h"

/* @word is never empty, and is borrowed for the duration of the call. */
typedef void (*CribWordFunc) (const char *word, gpointer data);

/* Calls @on_word for each word of @text, folded to lower case and without accents. A compound such
 * as `GitHub` or `utf8` yields its parts and then the whole. Scripts that are written without
 * spaces yield character bigrams. Single ASCII characters are skipped.
 *
 * @text is valid UTF-8. Only its first 8,192 characters are read.
 */
void crib_tokenize_text (CribSpan text, CribWordFunc on_word, gpointer data);

/* Whether @word is a stop word, such as "the". */
bool crib_term_is_stop_word (const char *word);

/* Whether @word is a verb that takes any object, such as "find". */
bool crib_term_is_generic_verb (const char *word);

/* Whether @word is long enough for prefix matching. */
bool crib_term_is_prefix (const char *word);
