/* sanitizers.c: writes every sanitizer report to the directory REPORTS, which `make test` inspects.
 *
 * The options are linked in because many tests start a program with an empty environment, or ignore
 * its stderr. GCC's UBSan writes only to stderr, so it also aborts, which ASan reports.
 */
const char *__asan_default_options (void);
const char *__ubsan_default_options (void);

#ifndef REPORTS
#define REPORTS "."
#endif

#define LOG "log_exe_name=1:log_path='" REPORTS "/report'"

/* GCC 12's hook on __tls_get_addr() misreads a module's thread-local block now and then, and the
 * leak check crashes on it: https://github.com/google/sanitizers/issues/1322
 */
const char *
__asan_default_options (void)
{
  return LOG ":handle_abort=1:intercept_tls_get_addr=0";
}

const char *
__ubsan_default_options (void)
{
  return LOG ":halt_on_error=1:abort_on_error=1";
}
