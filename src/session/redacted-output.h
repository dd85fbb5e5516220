/* redacted-output.h: a redacted copy of a cell's output. The record is not modified. */
#pragma once

#include "base/redactor.h"
#include "cell/record.h"

/* Returns a redacted copy of the items of @record from @first_index on, or nullptr if they hold no
 * secret. A secret that spans several items is found too, also if it starts before @first_index.
 */
[[nodiscard]] CribOutput *crib_redacted_output_new (const CribRecord *record,
                                                    gsize first_index,
                                                    const CribRedactor *redactor);
