/* For any text: the lexical tokenizer yields valid words, WordPiece yields ids in its vocabulary,
 * and a tool with that text as its description and schema yields valid UTF-8 fields.
 */
#include "search/lexical/tokenizer.h"
#include "base/utf8.h"
#include "search/fields.h"
#include "search/semantic/wordpiece.h"

#include <stdint.h>

#define VOCABULARY "[UNK]\n[CLS]\n[SEP]\na\nb\nab\nfile\n##a\n##b\n##s\n##file\n#\n.\nß\n##σ\n文\n"

constexpr guint32 CLS_ID = 1;
constexpr guint32 SEP_ID = 2;
constexpr guint32 VOCABULARY_SIZE = 16;
constexpr guint MAX_TOKENS = 48;

static void
check_word (const char *word, gpointer data)
{
  g_assert (word[0] != '\0' && strlen (word) <= 64 && g_utf8_validate (word, -1, nullptr));
  g_assert (strpbrk (word, G_CSET_A_2_Z " _") == nullptr);
  g_assert (!crib_term_is_stop_word (word) || g_str_is_ascii (word));
  g_assert (crib_term_is_prefix (word) || g_utf8_strlen (word, -1) < 3);
}

static void
check_field (CribField field, CribSpan text, gpointer data)
{
  g_assert (text.length == 0 || g_utf8_validate_len (text.data, text.length, nullptr));
  crib_tokenize_text (text, check_word, nullptr);
}

static void
check_token_ids (const char *text)
{
  g_autoptr (CribWordpiece) wordpiece = crib_wordpiece_new (crib_span (VOCABULARY), nullptr);
  float coverage;
  g_autoptr (GArray) ids = crib_wordpiece_tokenize (wordpiece, text, MAX_TOKENS, &coverage);

  g_assert (coverage >= 0 && coverage <= 1);
  g_assert (ids->len >= 2 && ids->len <= MAX_TOKENS);
  for (guint i = 0; i < ids->len; i++)
    {
      guint32 id = g_array_index (ids, guint32, i);

      g_assert (id < VOCABULARY_SIZE && (id == CLS_ID) == (i == 0)
                && (id == SEP_ID) == (i == ids->len - 1));
    }
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid ((const char *) data, (gssize) size);
  g_autoptr (CribTool) tool = crib_tool_new (text);
  g_autofree char *passage = nullptr;

  tool->description = g_strdup (text);
  tool->parameters = g_strdup (text);
  crib_fields_visit_tool (tool, check_field, nullptr);
  passage = crib_fields_dup_passage (tool);
  g_assert (g_utf8_validate (passage, -1, nullptr));
  check_token_ids (text);
  return 0;
}
