cell = declare_dependency(
  link_with: static_library('cell',
    'cell.c', 'frame-validator.c', 'journal.c', 'output.c', 'pool.c', 'record.c', 'store.c',
    'watchdog.c', 'worker.c',
    dependencies: [config, ipc]),
  dependencies: [config, ipc],
)
