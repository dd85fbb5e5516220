#include "cell/frame-validator.h"

#include "base/image.h"
#include "base/json-span.h"
#include "base/tool-value.h"
#include "base/utf8.h"

typedef enum : guint8
{
  PART_EMPTY,
  PART_TEXT,
  PART_KEY,
  PART_IMAGE,
} PartRule;

typedef enum : guint8
{
  ID_ZERO,
  ID_ANY,
  ID_NONZERO,
} IdRule;

static const struct
{
  IdRule id;
  PartRule head, body;
  guint8 max_flags;
} rules[] = {
  [CRIB_WORKER_READY] = { ID_ZERO, PART_EMPTY, PART_EMPTY },
  [CRIB_WORKER_BROKEN] = { ID_ZERO, PART_EMPTY, PART_TEXT, CRIB_BROKEN_SANDBOX },
  [CRIB_WORKER_AWAKE] = { ID_ZERO, PART_EMPTY, PART_EMPTY },
  [CRIB_WORKER_TEXT] = { ID_ZERO, PART_EMPTY, PART_TEXT },
  [CRIB_WORKER_IMAGE] = { ID_ZERO, PART_EMPTY, PART_IMAGE },
  [CRIB_WORKER_NOTIFY] = { ID_ZERO, PART_EMPTY, PART_TEXT },
  [CRIB_WORKER_YIELD] = { ID_ZERO, PART_EMPTY, PART_EMPTY },
  [CRIB_WORKER_END] = { ID_ANY, PART_TEXT, PART_TEXT,
                        (CRIB_N_SCRIPT_ERROR_CODES << CRIB_END_CODE_SHIFT) - 1 },
  [CRIB_WORKER_STORE] = { ID_ANY, PART_KEY, PART_TEXT },
  [CRIB_WORKER_LOAD] = { ID_NONZERO, PART_KEY, PART_EMPTY },
  [CRIB_WORKER_ZONE] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_CALL] = { ID_NONZERO, PART_TEXT, PART_TEXT, CRIB_VALUE_JSON },
  [CRIB_WORKER_HAS] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_ARITY] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_RETURN] = { ID_NONZERO, PART_EMPTY, PART_TEXT, CRIB_VALUE_JSON },
  [CRIB_WORKER_WARN] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_NAMES] = { ID_NONZERO, PART_EMPTY, PART_EMPTY },
  [CRIB_WORKER_SUMMARIES] = { ID_NONZERO, PART_EMPTY, PART_EMPTY },
  [CRIB_WORKER_SEARCH] = { ID_NONZERO, PART_TEXT, PART_TEXT, CRIB_VALUE_JSON },
  [CRIB_WORKER_DESCRIBE] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_NAMESPACE] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
  [CRIB_WORKER_API] = { ID_NONZERO, PART_TEXT, PART_TEXT, CRIB_VALUE_JSON },
  [CRIB_WORKER_RECALL] = { ID_NONZERO, PART_TEXT, PART_EMPTY },
};

static bool
is_valid_part (CribSpan bytes, PartRule rule)
{
  switch (rule)
    {
    case PART_TEXT:
      return crib_utf8_is_valid (bytes);
    case PART_KEY:
      return crib_json_span_get_type (bytes) == CRIB_JSON_STRING && crib_json_span_is_valid (bytes)
             && crib_utf8_is_valid (bytes);
    case PART_IMAGE:
      return crib_image_detect_mime_type (bytes) != nullptr;
    default:
      return bytes.length == 0;
    }
}

bool
crib_worker_frame_is_valid (const CribFrame *frame)
{
  if (frame->type >= G_N_ELEMENTS (rules))
    return false;

  IdRule id = rules[frame->type].id;
  return (id == ID_ANY || (id == ID_ZERO) == (frame->id == 0))
         && frame->flags <= rules[frame->type].max_flags
         && is_valid_part (frame->head, rules[frame->type].head)
         && is_valid_part (frame->body, rules[frame->type].body);
}
