/* stemmer.h: libstemmer, as the module toolcrib-stemmer.so. Linking it directly would add
 * 20,000 relocations to every process start.
 */
#pragma once

#include <libstemmer.h>

typedef struct
{
  typeof (sb_stemmer_new) *create;
  typeof (sb_stemmer_stem) *stem;
  typeof (sb_stemmer_delete) *destroy;
} CribStemmerModule;

extern const CribStemmerModule crib_stemmer_module;
