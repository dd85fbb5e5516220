mcp = declare_dependency(
  link_with: static_library('mcp',
    'client/client.c', 'client/connection.c', 'client/elicitation.c', 'client/handshake.c',
    'client/http-request.c', 'client/pagination.c', 'client/response.c', 'client/teardown.c',
    'client/transport-http.c', 'client/transport-stdio.c', 'protocol/header.c',
    'protocol/jsonrpc.c', 'protocol/line-framing.c', 'protocol/revision.c', 'protocol/sse.c',
    'client/oauth/authorized-http.c', 'client/oauth/authorizer.c', 'client/oauth/challenge.c',
    'client/oauth/options.c', 'client/oauth/request.c', 'client/oauth/store.c',
    'client/oauth/token.c', 'client/oauth/url.c',
    'client/subscription.c', 'protocol/lists.c',
    dependencies: http),
  dependencies: http,
)
