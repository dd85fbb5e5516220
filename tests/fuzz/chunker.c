/* For any text, semantic_grep's chunks are bounded, valid UTF-8 and correctly numbered, and they
 * cover every non-whitespace byte exactly once.
 */
#include "../../examples/semantic-grep/local/chunker.c" /* NOLINT(bugprone-suspicious-include) */

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid ((const char *) data, (gssize) size);
  g_autoptr (GArray) chunks = split_into_chunks (text);
  const char *cursor = text;
  guint line_number = 1;

  for (guint i = 0; i < chunks->len; i++)
    {
      const Chunk *chunk = &g_array_index (chunks, Chunk, i);

      g_assert (chunk->text.length > 0 && chunk->text.length <= MAX_CHUNK_BYTES);
      g_assert (crib_utf8_is_valid (chunk->text) && crib_utf8_is_valid (chunk->scope));
      for (; cursor < chunk->text.data; line_number += *cursor++ == '\n')
        g_assert (g_ascii_isspace (*cursor));
      g_assert (cursor == chunk->text.data && line_number == chunk->first_line);
      while (cursor < chunk->text.data + chunk->text.length)
        line_number += *cursor++ == '\n';
      g_assert (line_number == chunk->last_line);
    }
  for (; *cursor != '\0'; cursor++)
    g_assert (g_ascii_isspace (*cursor));
  return 0;
}
