source = declare_dependency(
  link_with: static_library('source',
    'call.c', 'client.c', 'command/commands.c', 'command/definition-directory.c',
    'command/definition.c', 'command/environment.c', 'command/input.c', 'command/job-queue.c',
    'command/options.c', 'command/program.c', 'command/result.c',
    'command/runner.c', 'command/script-file.c', 'command/script-runner.c',
    'command/syntax.c', 'mcp/cache.c', 'mcp/gateway.c', 'mcp/login-state.c',
    'mcp/dialect.c', 'mcp/oauth-config.c',
    'mcp/resolved-config.c', 'mcp/server-config.c', 'mcp/server-connection.c', 'mcp/tool-import.c',
    'mcp/server-contents.c', 'mcp/workspace.c',
    'mcp/upstream.c', 'result.c', 'user-prompt.c',
    dependencies: [catalog, config, mcp]),
  dependencies: [catalog, config, mcp],
)
