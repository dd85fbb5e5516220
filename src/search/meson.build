libm = cc.find_library('m')
search_needs = [catalog, http, libm]
search = declare_dependency(
  link_with: static_library('search',
    'fields.c', 'lexical/index.c', 'lexical/name-matcher.c', 'lexical/tokenizer.c', 'rank.c',
    'search.c', 'semantic/cache.c', 'semantic/embedding-index.c', 'semantic/encoder.c',
    'semantic/model.c', 'semantic/wordpiece.c',
    dependencies: search_needs),
  dependencies: search_needs,
)

modules += {
  'toolcrib-stemmer': {
    'sources': files('lexical/stemmer.c'),
    'include_directories': src,
    'dependencies': cc.find_library('stemmer'),
  },
  'toolcrib-bert': {
    'sources': files('semantic/bert/bert.c', 'semantic/bert/dense.c', 'semantic/bert/matmul.cpp',
      'semantic/bert/tensors.c'),
    'dependencies': [base, cc.find_library('dnnl', has_headers: 'dnnl.h'), cc.find_library('gomp'), libm],
    # Lets the compiler vectorise sums, and call glibc's vector erff() and expf().
    'c_args': ['-O3', '-ffast-math'],
  },
}
