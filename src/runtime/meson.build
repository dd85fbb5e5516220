runtime = declare_dependency(
  link_with: static_library('runtime',
    'approval.c', 'call-dispatch.c', 'catalog-search.c', 'discovery.c', 'policy.c',
    'result-schemas.c',
    'instructions.c', 'resource-tools.c', 'runtime.c', 'search-results.c', 'source-registry.c', 'trace.c',
    'usage-counts.c', 'usage-log.c',
    dependencies: [cell, source, search]),
  dependencies: [cell, source, search],
)
