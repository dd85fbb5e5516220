#include "endpoint.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "common/result.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "http/http.h"
#include "vector.h"

constexpr guint TIMEOUT_MS = 60000; /* a local server may have to load the model first */
constexpr gsize MAX_RESPONSE_BYTES = 4 << 20;
constexpr gsize MAX_QUOTED_BYTES = 500;

static GBytes *
build_body (const Config *config, const char *query)
{
  g_autoptr (json_object) body = nullptr;
  g_autofree char *input = g_strconcat (config->query_prefix, query, nullptr);

  if (config->extra_body == nullptr
      || json_object_deep_copy (config->extra_body, &body, nullptr) != 0)
    body = json_object_new_object ();
  crib_json_set_string (body, "model", config->model);
  crib_json_set_string (body, "input", input);
  if (config->dimensions > 0)
    result_set_integer (body, "dimensions", config->dimensions);

  const char *text = crib_json_print (body);
  return g_bytes_new (text, strlen (text));
}

/* An endpoint that rejects a key often echoes it, possibly with JSON escapes. */
static void
set_status_error (const Config *config, guint status, CribSpan response, GError **error)
{
  g_autoptr (json_object) json = crib_json_parse (response, nullptr);
  g_autofree char *body = json != nullptr
                            ? g_strdup (crib_json_print (json))
                            : g_utf8_make_valid (response.data, (gssize) response.length);
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  g_autoptr (GString) quote = g_string_new (nullptr);

  crib_redactor_add_secret (redactor, config->key, CRIB_SECRET_CERTAIN);

  g_autoptr (GArray) ranges =
    crib_redactor_find_secrets (redactor, crib_span (body), CRIB_SECRET_CERTAIN);
  crib_redact_replace_ranges (quote, crib_span (body), ranges, REDACTION_MARKER);
  g_string_truncate (quote, strlen (text_collapse_whitespace (quote->str)));
  text_truncate (quote, MAX_QUOTED_BYTES, "…");
  crib_set_error_failed (error, "embedding endpoint %u: %s", status, quote->str);
}

static GArray *
read_vector (CribSpan response, GError **error)
{
  CribJsonSpanIter results = crib_json_span_iterate (crib_json_span_get_member (response, "data"));
  CribSpan first = CRIB_SPAN_NONE;

  crib_json_span_next (&results, nullptr, &first);

  CribSpan json = crib_json_span_get_member (first, "embedding");
  CribJsonSpanIter numbers = crib_json_span_iterate (json);
  g_autoptr (GArray) vector = g_array_new (false, false, sizeof (double));

  for (CribSpan number; crib_json_span_next (&numbers, nullptr, &number);)
    g_array_set_size (vector, vector->len + 1);
  if (vector_parse (json, &g_array_index (vector, double, 0), vector->len))
    return g_steal_pointer (&vector);
  crib_set_error_failed (
    error, "the embedding endpoint sent no numbers in data[0].embedding; check embeddings.url");
  return nullptr;
}

GArray *
endpoint_embed_query (const Config *config, const char *query, GError **error)
{
  g_autofree char *bearer = g_strconcat ("Bearer ", config->key, nullptr);
  g_autoptr (GBytes) body = build_body (config, query);
  const CribHttpRequest request = {
    .url = config->url,
    .headers =
      (const char *[]){ "Content-Type", "application/json",
                        *config->key != '\0' ? "Authorization" : nullptr, bearer, nullptr },
    .body = body,
    .timeout_ms = TIMEOUT_MS,
  };
  guint status = 0;
  g_autoptr (GBytes) response = crib_http_fetch (&request, MAX_RESPONSE_BYTES, &status, error);

  if (response == nullptr)
    g_prefix_error (error, "no response from the embedding endpoint at embeddings.url: ");
  else if (status / 100 != 2)
    set_status_error (config, status, crib_span_from_bytes (response), error);
  else
    return read_vector (crib_span_from_bytes (response), error);
  return nullptr;
}
