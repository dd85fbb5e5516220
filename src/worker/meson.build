engine = dependency('javascriptcoregtk-4.1', version: '>= 2.50', include_type: 'system')
if not cc.has_function('JSGlobalContextSetUnhandledRejectionCallback', dependencies: engine)
  error('This JavaScriptCore cannot report unhandled rejections, so failed cells would pass.')
endif

# The rows of the table in prelude-source.c. A macro cannot expand to #embed.
prelude_rows = ''
foreach name : [
  'abort', 'api', 'arguments', 'buffer', 'clone', 'console', 'core', 'crypto', 'date',
  'date-format', 'date-parser', 'encoding', 'format-error', 'host', 'image', 'inspect',
  'is-plain-data', 'json', 'lifecycle', 'models', 'output', 'regex', 'result-checks',
  'saved-script', 'store', 'timezone', 'timing', 'tool-result', 'tools', 'url', 'url-host',
  'url-params', 'warmup',
]
  prelude_rows += '{ "@0@", (const guchar[]){\n#embed "@1@/prelude/@0@.js" suffix (, 0)\n} },\n'.format(
    name, meson.current_source_dir())
endforeach
configure_file(output: 'prelude-rows.inc', command: ['printf', '%s', prelude_rows], capture: true)

programs += {
  'toolcrib-cell': {
    'sources': files(
      'engine.c', 'frame-reader.c', 'frame-writer.c', 'main.c', 'natives-web.c', 'natives.c',
      'prelude-source.c', 'realm.c', 'timers.c', 'timezone.c', 'utf16.c',
    ),
    'dependencies': [ipc, sandbox, engine, dependency('icu-i18n'), dependency('icu-uc')],
  },
}
