os = declare_dependency(
  link_with: static_library('os',
    'async-writer.c', 'busy-poll.c', 'child.c', 'file-watch.c', 'fork-server.c',
    'install-directory.c', 'pipe.c', 'private-socket.c', 'process-spawn.c', 'resource-usage.c',
    'subprocess.c', 'worker-process.c', 'zoneinfo.c',
    dependencies: base),
  dependencies: base,
)

# Only the worker links libseccomp.
sandbox = declare_dependency(
  sources: files('sandbox.c'),
  dependencies: [base, dependency('libseccomp')],
)
