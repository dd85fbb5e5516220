session = declare_dependency(
  link_with: static_library('session',
    'api-text.c', 'budget.c', 'call-list.c', 'cell-queries.c', 'cell-request.c',
    'execution.c', 'image-files.c', 'images.c', 'pending-reply.c', 'redacted-output.c',
    'reply-diagnostics.c', 'reply.c', 'saved-script.c', 'session.c', 'storage.c', 'tool-view.c',
    dependencies: [runtime, script]),
  dependencies: [runtime, script],
)
