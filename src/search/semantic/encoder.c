#include "search/semantic/encoder.h"

#include "base/error.h"
#include "os/install-directory.h"
#include "search/semantic/model.h"
#include "search/semantic/wordpiece.h"

#include <math.h>

constexpr guint DEFAULT_MAX_TOKENS = 48; /* more do not improve the ranking of tools */

struct CribEncoder
{
  guint max_tokens;
  CribWordpiece *wordpiece;
  const CribBertModule *module;
  CribBert *bert;
};

float
crib_vector_get_cosine (const CribVector *a, const CribVector *b)
{
  int sum = 0;

  for (gsize i = 0; i < CRIB_BERT_WIDTH; i++)
    sum += a->values[i] * b->values[i];
  return a->scale * b->scale * (float) sum;
}

CribEncoder *
crib_encoder_new (const char *directory, GError **error)
{
  g_autoptr (CribEncoder) encoder = g_new0 (CribEncoder, 1);
  g_autofree char *weights_path = g_build_filename (directory, CRIB_MODEL_WEIGHTS, nullptr);
  g_autofree char *vocabulary_path = g_build_filename (directory, CRIB_MODEL_VOCABULARY, nullptr);
  g_autofree char *vocabulary = nullptr;

  encoder->max_tokens = DEFAULT_MAX_TOKENS;
  encoder->module =
    crib_install_directory_load_symbol ("toolcrib-bert.so", "crib_bert_module", error);
  if (encoder->module == nullptr)
    return nullptr;
  if (g_file_get_contents (vocabulary_path, &vocabulary, nullptr, error)
      && (encoder->wordpiece = crib_wordpiece_new (crib_span (vocabulary), error)) != nullptr
      && (encoder->bert = encoder->module->load (weights_path, error)) != nullptr)
    return g_steal_pointer (&encoder);

  if (error != nullptr && !g_error_matches (*error, CRIB_ERROR, CRIB_ERROR_FAILED))
    g_prefix_error (error, "The model in %s is damaged. Run `toolcrib model pull`. ", directory);
  return nullptr;
}

void
crib_encoder_free (CribEncoder *encoder)
{
  if (encoder->bert != nullptr)
    encoder->module->free (encoder->bert);
  g_clear_pointer (&encoder->wordpiece, crib_wordpiece_free);
  g_free (encoder);
}

void
crib_encoder_set_max_tokens (CribEncoder *encoder, guint max_tokens)
{
  encoder->max_tokens = max_tokens;
}

GArray *
crib_encoder_tokenize_text (const CribEncoder *encoder, const char *text, float *coverage)
{
  return crib_wordpiece_tokenize (encoder->wordpiece, text, encoder->max_tokens, coverage);
}

bool
crib_encoder_embed_tokens (const CribEncoder *encoder,
                           const GArray *tokens,
                           CribVector *vector,
                           GError **error)
{
  float pooled[CRIB_BERT_WIDTH];
  float max_magnitude = 0, squared_norm = 0;

  *vector = (CribVector){ 0 };
  if (!encoder->module->run (encoder->bert, (const guint32 *) tokens->data, tokens->len, pooled,
                             error))
    return false;
  for (gsize i = 0; i < CRIB_BERT_WIDTH; i++)
    {
      max_magnitude = MAX (max_magnitude, fabsf (pooled[i]));
      squared_norm += pooled[i] * pooled[i];
    }

  /* Corrupt weights can produce NaN. The zero vector has a cosine of 0 with every vector. */
  if (!isnormal (squared_norm))
    return true;
  vector->scale = max_magnitude / G_MAXINT8 / sqrtf (squared_norm);
  for (gsize i = 0; i < CRIB_BERT_WIDTH; i++)
    vector->values[i] = (gint8) lrintf (pooled[i] / max_magnitude * G_MAXINT8);
  return true;
}
