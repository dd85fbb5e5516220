/* encoder.h: computes sentence embeddings. */
#pragma once

#include "search/semantic/bert/bert.h"

/* A unit vector. Its components are `scale` times `values`. */
typedef struct
{
  float scale;
  gint8 values[CRIB_BERT_WIDTH];
} CribVector;

float crib_vector_get_cosine (const CribVector *a, const CribVector *b);

typedef struct CribEncoder CribEncoder;

/* Loads oneDNN and the model in @directory, in tens of milliseconds. The encoder is thread-safe. */
[[nodiscard]] CribEncoder *crib_encoder_new (const char *directory, GError **error);
void crib_encoder_free (CribEncoder *encoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribEncoder, crib_encoder_free)

/* Replaces the default limit of 48 tokens per text. Encoding time is proportional to the count. */
void crib_encoder_set_max_tokens (CribEncoder *encoder, guint max_tokens);

/* As crib_wordpiece_tokenize(), up to the token limit. */
[[nodiscard]] GArray *crib_encoder_tokenize_text (const CribEncoder *encoder,
                                                  const char *text,
                                                  float *coverage);

/* If oneDNN fails, returns false and sets @vector to zero. */
[[nodiscard]] bool crib_encoder_embed_tokens (const CribEncoder *encoder,
                                              const GArray *tokens,
                                              CribVector *vector,
                                              GError **error);
