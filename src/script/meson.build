script = declare_dependency(
  link_with: static_library('script',
    'error-report.c', 'hint.c', 'last-statement.c', 'lexer.c', 'script.c', 'source-location.c',
    'static-analysis.c',
    dependencies: base),
  dependencies: base,
)
