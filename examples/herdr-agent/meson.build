programs += {
  'toolcrib-herdr-agent': {
    'sources': files(
      'agent.c', 'answer.c', 'dialog.c', 'herdr.c', 'key-sequence.c', 'main.c',
      'panel.c', 'send.c', 'status-poll.c', 'terminal.c', 'transcript.c',
    ),
    'dependencies': example,
  },
}
