programs += {
  'toolcrib': {
    'sources': files(
      'cli/doctor-agents.c', 'cli/setup/command.c', 'cli/setup/conversion.c', 'cli/setup/dialect.c',
      'cli/setup/diff.c', 'cli/setup/document.c', 'cli/setup/entry.c', 'cli/setup/import.c',
      'cli/setup/pi.c', 'cli/setup/plan.c', 'cli/setup/record.c', 'cli/setup/rules-agents.c',
      'cli/setup/rules-claude.c', 'cli/setup/rules.c', 'cli/setup/editor-state.c',
      'cli/setup/origin.c', 'cli/setup/repository.c', 'cli/setup/rule-files.c',
      'cli/catalog.c', 'cli/check.c', 'cli/cli.c', 'cli/definition-writer.c',
      'cli/doctor-process-checks.c', 'cli/doctor-report.c', 'cli/doctor.c', 'cli/enable.c', 'cli/environment.c',
      'cli/exec.c', 'cli/model.c', 'cli/new.c', 'cli/policy-check.c', 'cli/progress.c',
      'cli/search.c', 'cli/server-edit.c', 'cli/server-list.c', 'cli/server-login.c',
      'cli/server.c', 'cli/terminal.c',
      'cli/stats.c', 'cli/trust.c', 'host-command.c', 'host/deferred-request.c', 'host/host.c', 'host/methods.c',
      'main.c', 'mcp/access.c', 'mcp/command.c', 'mcp/context.c', 'mcp/dispatch.c',
      'mcp/elicitation.c', 'mcp/handle-table.c', 'mcp/http.c', 'mcp/message.c', 'mcp/methods.c',
      'mcp/peer.c', 'mcp/pending-call.c', 'mcp/search.c', 'mcp/server-request.c',
      'mcp/server-result.c', 'mcp/service.c', 'mcp/stdio.c', 'mcp/subscription.c', 'mcp/tenant.c',
      'mcp/content-handlers.c', 'mcp/merged-list.c', 'mcp/resource-watches.c',
      'mcp/builtin-tools.c', 'mcp/server-summary.c',
      'mcp/tool-handlers.c', 'mcp/tool-list.c', 'pi/model-methods.c', 'pi/pi.c', 'pi/policy-check.c', 'pi/prompt.c',
      'pi/schema-compatibility.c', 'pi/session-state.c', 'pi/tool-activation.c',
      'pi/tool-placement.c', 'pi/tool-registry.c', 'pi/tool-search.c', 'tool-advertisement.c',
    ),
    'dependencies': session,
  },
}

modules += {
  'toolcrib-state-database': {
    'sources': files('cli/setup/state-database.c'),
    'dependencies': [base, dependency('sqlite3')],
  },
}
