/* The deletions that a view of the store retains. */
#include "cell/store.h"

constexpr gsize LIMIT = 1000;

static void
test_absent_key_leaves_no_deletion (void)
{
  CribStore *store = crib_store_new ();
  CribStoreView *view = crib_store_view_new (store, LIMIT);
  g_autoptr (GBytes) json = g_bytes_new_static ("1", 1);

  g_assert_true (crib_store_view_set (view, "\"absent\"", nullptr));
  g_assert_true (crib_store_view_set (view, "\"temporary\"", json));
  g_assert_true (crib_store_view_set (view, "\"temporary\"", nullptr));
  g_assert_null (crib_store_view_get (view, "\"temporary\""));
  g_assert_false (crib_store_view_has_writes (view));
  g_assert_cmpuint (crib_store_view_get_write_size (view), ==, 0);
  crib_store_view_free (view);
  crib_store_free (store);
}

static void
test_deletion_applies_to_concurrent_changes (void)
{
  CribStore *store = crib_store_new ();

  crib_store_restore (store, crib_span ("{\"old\":1}"));

  CribStoreView *view = crib_store_view_new (store, LIMIT);
  crib_store_restore (store, crib_span ("{\"new\":1}"));
  g_assert_true (crib_store_view_set (view, "\"old\"", nullptr));
  g_assert_true (crib_store_view_set (view, "\"new\"", nullptr));
  g_assert_null (crib_store_view_get (view, "\"old\""));
  g_assert_true (crib_store_view_commit (view));
  g_assert_cmpuint (crib_store_get_size (store), ==, 0);
  crib_store_view_free (view);
  crib_store_free (store);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/store/absent-key-leaves-no-deletion", test_absent_key_leaves_no_deletion);
  g_test_add_func ("/store/deletion-applies-to-concurrent-changes",
                   test_deletion_applies_to_concurrent_changes);
  return g_test_run ();
}
