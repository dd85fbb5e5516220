/* approval.h: the limit on approval prompts, shared by the runtime and the bundled tools. */
#pragma once

/* A longer input, in UTF-16 units, is truncated in the middle. */
#define CRIB_MAX_PROMPT_INPUT_LENGTH 4000
