#include "search/semantic/bert/bert.h"

#include "base/error.h"
#include "search/semantic/bert/dense.h"
#include "search/semantic/bert/tensors.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* From the model's config.json. */
constexpr float EPSILON = 1e-12F;
constexpr gsize WIDTH = CRIB_BERT_WIDTH;
constexpr gsize INNER_WIDTH = 1536;
constexpr gsize HEAD_WIDTH = 32;
constexpr int LAYER_COUNT = 6;
constexpr gsize VOCABULARY_SIZE = 30522;
constexpr gsize POSITION_COUNT = 512;
constexpr gsize SEGMENT_COUNT = 2;

typedef float Row[WIDTH];

typedef struct
{
  const float *gains, *biases;
} LayerNorm;

typedef enum : guint8
{
  QUERY,
  KEY,
  VALUE,
  ATTENTION_OUTPUT,
  INTERMEDIATE,
  OUTPUT,
  DENSE_COUNT,
} DenseRole;

static const struct
{
  const char *name;
  gsize input_count, output_count;
} dense_shapes[DENSE_COUNT] = {
  [QUERY] = { "attention.self.query", WIDTH, WIDTH },
  [KEY] = { "attention.self.key", WIDTH, WIDTH },
  [VALUE] = { "attention.self.value", WIDTH, WIDTH },
  [ATTENTION_OUTPUT] = { "attention.output.dense", WIDTH, WIDTH },
  [INTERMEDIATE] = { "intermediate.dense", WIDTH, INNER_WIDTH },
  [OUTPUT] = { "output.dense", INNER_WIDTH, WIDTH },
};

typedef struct
{
  CribDense *dense[DENSE_COUNT];
  LayerNorm after_attention, after_feed_forward;
} Layer;

struct CribBert
{
  CribTensors *tensors; /* owns the arrays below */
  const float *words, *positions, *segments;
  LayerNorm after_embedding;
  Layer layers[LAYER_COUNT];
};

static bool
load_norm (LayerNorm *norm, const CribTensors *tensors, const char *scope, const char *name)
{
  g_autofree char *prefix = g_strjoin (".", scope, name, nullptr);

  norm->gains = crib_tensors_get_floats (tensors, prefix, "weight", WIDTH);
  norm->biases = crib_tensors_get_floats (tensors, prefix, "bias", WIDTH);
  return norm->gains != nullptr && norm->biases != nullptr;
}

/* The load functions leave @error unset for a missing tensor. */
static CribDense *
load_dense (const CribTensors *tensors, const char *scope, DenseRole role, GError **error)
{
  g_autofree char *prefix = g_strjoin (".", scope, dense_shapes[role].name, nullptr);
  gsize input_count = dense_shapes[role].input_count;
  gsize output_count = dense_shapes[role].output_count;
  const float *weights =
    crib_tensors_get_floats (tensors, prefix, "weight", input_count * output_count);
  const float *biases = crib_tensors_get_floats (tensors, prefix, "bias", output_count);

  return weights != nullptr && biases != nullptr
           ? crib_dense_new (weights, biases, input_count, output_count, error)
           : nullptr;
}

static bool
load_layer (Layer *layer, CribTensors *tensors, int number, GError **error)
{
  g_autofree char *scope = g_strdup_printf ("encoder.layer.%d", number);

  for (DenseRole role = 0; role < DENSE_COUNT; role++)
    if ((layer->dense[role] = load_dense (tensors, scope, role, error)) == nullptr)
      return false;
  crib_tensors_release_pages (tensors);
  return load_norm (&layer->after_attention, tensors, scope, "attention.output.LayerNorm")
         && load_norm (&layer->after_feed_forward, tensors, scope, "output.LayerNorm");
}

static bool
load_weights (CribBert *bert, GError **error)
{
  const CribTensors *tensors = bert->tensors;

  for (int i = 0; i < LAYER_COUNT; i++)
    if (!load_layer (&bert->layers[i], bert->tensors, i, error))
      return false;
  bert->words = crib_tensors_get_floats (tensors, "embeddings.word_embeddings", "weight",
                                         VOCABULARY_SIZE * WIDTH);
  bert->positions = crib_tensors_get_floats (tensors, "embeddings.position_embeddings", "weight",
                                             POSITION_COUNT * WIDTH);
  bert->segments = crib_tensors_get_floats (tensors, "embeddings.token_type_embeddings", "weight",
                                            SEGMENT_COUNT * WIDTH);
  return bert->words != nullptr && bert->positions != nullptr && bert->segments != nullptr
         && load_norm (&bert->after_embedding, tensors, "embeddings", "LayerNorm");
}

static void
free_bert (CribBert *bert)
{
  for (int i = 0; i < LAYER_COUNT; i++)
    for (DenseRole role = 0; role < DENSE_COUNT; role++)
      g_clear_pointer (&bert->layers[i].dense[role], crib_dense_free);
  crib_tensors_free (bert->tensors);
  g_free (bert);
}

static CribBert *
load_bert (const char *path, GError **error)
{
  CribTensors *tensors = crib_tensors_open (path, error);
  GError *matmul_error = nullptr;

  if (tensors == nullptr)
    return nullptr;

  CribBert *bert = g_new0 (CribBert, 1);
  bert->tensors = tensors;
  if (load_weights (bert, &matmul_error))
    return bert;

  free_bert (bert);
  if (matmul_error != nullptr)
    g_propagate_error (error, matmul_error);
  else
    crib_set_error_invalid (error, "The weights lack a tensor");
  return nullptr;
}

/* The activations of one forward pass, with a row per token. */
typedef struct
{
  gsize count;
  Row states[CRIB_BERT_MAX_TOKENS];
  Row sublayer_outputs[CRIB_BERT_MAX_TOKENS];
  Row queries[CRIB_BERT_MAX_TOKENS];
  Row keys[CRIB_BERT_MAX_TOKENS];
  Row values[CRIB_BERT_MAX_TOKENS];
  Row context[CRIB_BERT_MAX_TOKENS];
  float inner[CRIB_BERT_MAX_TOKENS * INNER_WIDTH];
} Pass;

/* Adds each token's sublayer output to its hidden state, and applies layer normalization. */
static void
add_and_normalize (Pass *pass, const LayerNorm *norm)
{
  for (gsize token = 0; token < pass->count; token++)
    {
      float *state = pass->states[token];
      float mean = 0, variance = 0;

      for (gsize i = 0; i < WIDTH; i++)
        mean += (state[i] += pass->sublayer_outputs[token][i]) / WIDTH;
      for (gsize i = 0; i < WIDTH; i++)
        variance += (state[i] - mean) * (state[i] - mean) / WIDTH;
      for (gsize i = 0; i < WIDTH; i++)
        state[i] =
          (state[i] - mean) / sqrtf (variance + EPSILON) * norm->gains[i] + norm->biases[i];
    }
}

static void
apply_softmax (float *scores, gsize count)
{
  float max_score = -FLT_MAX, sum = 0;

  for (gsize i = 0; i < count; i++)
    max_score = fmaxf (max_score, scores[i]);
  for (gsize i = 0; i < count; i++)
    sum += (scores[i] = expf (scores[i] - max_score));
  for (gsize i = 0; i < count; i++)
    scores[i] /= sum;
}

/* Computes the attention of @token for the head that starts at column @head. These products are too
 * small to benefit from oneDNN.
 */
static void
compute_attention (Pass *pass, gsize token, gsize head)
{
  float attention[CRIB_BERT_MAX_TOKENS];
  float context[HEAD_WIDTH] = { 0 };

  for (gsize other = 0; other < pass->count; other++)
    {
      float score = 0;

      for (gsize i = 0; i < HEAD_WIDTH; i++)
        score += pass->queries[token][head + i] * pass->keys[other][head + i];
      attention[other] = score / sqrtf (HEAD_WIDTH);
    }
  apply_softmax (attention, pass->count);
  for (gsize other = 0; other < pass->count; other++)
    for (gsize i = 0; i < HEAD_WIDTH; i++)
      context[i] += attention[other] * pass->values[other][head + i];
  memcpy (&pass->context[token][head], context, sizeof context);
}

static bool
run_layer (const Layer *layer, Pass *pass, GError **error)
{
  CribDense *const *dense = layer->dense;
  const float *states = (float *) pass->states;
  float *sublayer_outputs = (float *) pass->sublayer_outputs;
  gsize count = pass->count;

  if (!crib_dense_apply (dense[QUERY], states, count, (float *) pass->queries, error)
      || !crib_dense_apply (dense[KEY], states, count, (float *) pass->keys, error)
      || !crib_dense_apply (dense[VALUE], states, count, (float *) pass->values, error))
    return false;
  for (gsize head = 0; head < WIDTH; head += HEAD_WIDTH)
    for (gsize token = 0; token < count; token++)
      compute_attention (pass, token, head);
  if (!crib_dense_apply (dense[ATTENTION_OUTPUT], (float *) pass->context, count, sublayer_outputs,
                         error))
    return false;
  add_and_normalize (pass, &layer->after_attention);

  if (!crib_dense_apply (dense[INTERMEDIATE], states, count, pass->inner, error))
    return false;
  for (gsize i = 0; i < count * INNER_WIDTH; i++)
    pass->inner[i] *= (1 + erff (pass->inner[i] / (float) G_SQRT2)) / 2; /* GELU */
  if (!crib_dense_apply (dense[OUTPUT], pass->inner, count, sublayer_outputs, error))
    return false;
  add_and_normalize (pass, &layer->after_feed_forward);
  return true;
}

static bool
run_bert (const CribBert *bert, const guint32 *tokens, gsize count, float *pooled, GError **error)
{
  g_autofree Pass *pass = g_new (Pass, 1);

  g_assert (count <= CRIB_BERT_MAX_TOKENS);
  pass->count = count;
  for (gsize token = 0; token < pass->count; token++)
    {
      memcpy (pass->states[token], bert->words + MIN (tokens[token], VOCABULARY_SIZE - 1) * WIDTH,
              sizeof (Row));
      for (gsize i = 0; i < WIDTH; i++)
        pass->sublayer_outputs[token][i] = bert->positions[token * WIDTH + i] + bert->segments[i];
    }
  add_and_normalize (pass, &bert->after_embedding);
  for (int i = 0; i < LAYER_COUNT; i++)
    if (!run_layer (&bert->layers[i], pass, error))
      return false;

  memset (pooled, 0, sizeof (Row));
  for (gsize token = 0; token < pass->count; token++)
    for (gsize i = 0; i < WIDTH; i++)
      pooled[i] += pass->states[token][i];
  return true;
}

const CribBertModule crib_bert_module = { load_bert, free_bert, run_bert };
