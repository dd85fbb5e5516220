#include "search/lexical/stemmer.h"

const CribStemmerModule crib_stemmer_module = { sb_stemmer_new, sb_stemmer_stem,
                                                sb_stemmer_delete };
