/* bert.h: the model's forward pass. Only its module, toolcrib-bert.so, links oneDNN. */
#pragma once

#include <glib.h>

constexpr gsize CRIB_BERT_WIDTH = 384;
constexpr gsize CRIB_BERT_MAX_TOKENS = 256;

typedef struct CribBert CribBert;

typedef struct
{
  /* @path is a safetensors file of MiniLM-L6's shape. CRIB_ERROR_FAILED means that oneDNN failed;
   * any other error, that the file is invalid. */
  CribBert *(*load) (const char *path, GError **error);
  void (*free) (CribBert *bert);

  /* Sets @pooled to the sum of the last layer's hidden states. Single-threaded and thread-safe. */
  bool (
    *run) (const CribBert *bert, const guint32 *ids, gsize count, float *pooled, GError **error);
} CribBertModule;

extern const CribBertModule crib_bert_module;
