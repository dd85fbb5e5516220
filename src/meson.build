# One static library a directory, each after those that it may use.
subdir('base')
subdir('os')
subdir('ipc')
subdir('config')
subdir('http')
subdir('mcp')
subdir('catalog')
subdir('search')
subdir('source')
subdir('cell')
subdir('script')
subdir('runtime')
subdir('session')
subdir('frontend')
subdir('worker')

programs += {
  'toolcrib-holder': {
    'sources': files('holder/main.c', 'holder/multiplexer.c'),
    'dependencies': mcp,
  },
}
programs += {
  'toolcrib-reaper': {
    'sources': files('reaper/main.c'),
    'dependencies': declare_dependency(include_directories: src, dependencies: glib),
  },
}
