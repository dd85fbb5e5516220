#include "search/rank.h"

#include <math.h>

/* Ranks a tool that has a cosine against one with @pending_match, and returns the first name. */
static const char *
get_top_name (CribLexicalMatch pending_match)
{
  CribTool indexed = { .name = "indexed" }, pending = { .name = "pending" };
  GPtrArray tools = { (gpointer[]){ &indexed, &pending }, 2 };
  CribRankFeatures features = {
    .tools = &tools,
    .name_matches = (CribNameMatch[]){ CRIB_NAME_MATCH_NONE, CRIB_NAME_MATCH_NONE },
    .group_matches = (bool[]){ false, false },
    .lexical_matches =
      (CribLexicalMatch[]){ { .score = 0.3F, .term_count = 1, .has_content_term = true },
                            pending_match },
    .query_term_count = 3,
    .cosines = (float[]){ 0.6F, NAN },
    .vocabulary_coverage = 1,
  };
  g_autoptr (GArray) matches = crib_rank_tools (&features, &(CribQuery){ .limit = 1 });

  return g_array_index (matches, CribMatch, 0).tool->name;
}

static void
test_estimated_cosine (void)
{
  g_assert_cmpstr (
    get_top_name ((CribLexicalMatch){ .score = 0.35F, .term_count = 1, .has_content_term = true }),
    ==, "pending");
  g_assert_cmpstr (get_top_name ((CribLexicalMatch){ .score = 0.35F, .term_count = 1 }), ==,
                   "indexed");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/rank/estimated-cosine", test_estimated_cosine);
  return g_test_run ();
}
