ipc = declare_dependency(
  link_with: static_library('ipc',
    'channel.c', 'frame.c',
    dependencies: os),
  dependencies: os,
)
