/* rule-files.h: the files that an agent's rules were read from. Each is parsed once, however many
 * servers it concerns, and can be checked for changes by stat() alone.
 *
 * All results are borrowed until the next refresh.
 */
#pragma once

#include "frontend/cli/setup/document.h"

typedef struct CribRuleFiles CribRuleFiles;

[[nodiscard]] CribRuleFiles *crib_rule_files_new (void);
void crib_rule_files_free (CribRuleFiles *files);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribRuleFiles, crib_rule_files_free)

/* Sets @text to the content of @path, which is absent if the file is missing. */
[[nodiscard]] bool crib_rule_files_read (CribRuleFiles *files,
                                         const char *path,
                                         CribSpan *text,
                                         GError **error);

/* As crib_document_load(). */
json_object *crib_rule_files_load (CribRuleFiles *files, CribDocument document, GError **error);

/* Returns the paths that match @pattern, a glob with braces that is relative to @directory. */
GStrv crib_rule_files_glob (CribRuleFiles *files, const char *directory, const char *pattern);

/* Returns whether an earlier call would now have another result. */
bool crib_rule_files_refresh (CribRuleFiles *files);
