http = declare_dependency(
  link_with: static_library('http', 'http.c', dependencies: os),
  dependencies: os,
)

soup = dependency('libsoup-3.0', version: '>= 3.2', include_type: 'system')
modules += {
  'toolcrib-http-client': {
    'sources': files('connection-tracker.c', 'soup.c', 'tls.c'),
    'dependencies': [os, soup],
  },
  'toolcrib-http-server': {
    'sources': files('server/acceptor.c', 'server/early-response.c', 'server/listener.c'),
    'include_directories': src,
    'dependencies': [dependency('gio-2.0'), dependency('libmicrohttpd', version: '>= 0.9.75')],
  },
}
