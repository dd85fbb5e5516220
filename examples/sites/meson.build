subdir('docs')

programs += {
  'toolcrib-sites': {
    'sources': files(
      'auth.c', 'backend.c', 'call.c', 'documentation.c', 'error.c', 'main.c',
      'operations.c', 'project.c', 'secrets.c', 'source-repository.c',
    ),
    'dependencies': [example, mcp],
  },
}
