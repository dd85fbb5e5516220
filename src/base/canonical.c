#include "base/canonical.h"

/* One byte or escape sequence of the source. */
typedef struct
{
  gsize source_length;
  gsize length; /* of `bytes`; 0 if the canonical form omits it */
  char bytes[6];
} Token;

/* Returns the value of @digit_count hexadecimal digits at @offset, or -1 if they are absent. */
static int
parse_hex (CribSpan text, gsize offset, gsize digit_count)
{
  int value = 0;

  for (gsize i = offset; i < offset + digit_count; i++)
    {
      if (i >= text.length || !g_ascii_isxdigit (text.data[i]))
        return -1;
      value = value * 16 + g_ascii_xdigit_value (text.data[i]);
    }
  return value;
}

static gsize
skip_backslashes (CribSpan text, gsize offset)
{
  while (offset < text.length && text.data[offset] == '\\')
    offset++;
  return offset;
}

/* Returns the code unit of a \uXXXX escape at @offset and advances @offset, or returns -1. */
static int
parse_code_unit (CribSpan text, gsize *offset)
{
  gsize index = skip_backslashes (text, *offset);
  bool has_prefix = index > *offset && index < text.length && text.data[index] == 'u';
  int code_unit = has_prefix ? parse_hex (text, index + 1, 4) : -1;

  if (code_unit >= 0)
    *offset = index + strlen ("uXXXX");
  return code_unit;
}

static Token
make_byte_token (gsize source_length, char byte)
{
  return (Token){ source_length, byte != '\\' && !g_ascii_isspace (byte), { byte } };
}

/* @text starts with a backslash. */
static Token
read_escape (CribSpan text)
{
  gsize end = 0;
  int code = parse_code_unit (text, &end);

  if (code >= 0x80)
    {
      gsize pair_end = end;
      int low = (code & 0xFC00) == 0xD800 ? parse_code_unit (text, &pair_end) : 0;
      bool is_pair = (low & ~0x3FF) == 0xDC00;
      Token token = { is_pair ? pair_end : end };

      if (is_pair)
        code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
      token.length = (gsize) g_unichar_to_utf8 ((gunichar) code, token.bytes);
      return token;
    }
  if (code >= 0)
    return make_byte_token (end, (char) code);

  end = skip_backslashes (text, 0);

  char next = end < text.length ? text.data[end] : '\0';
  if (next == 'n' || next == 'r' || next == 't')
    return (Token){ end + 1 };
  return next == '"' || next == '/' ? make_byte_token (end + 1, next) : (Token){ end };
}

static inline Token
read_token (CribSpan text, gsize offset)
{
  char byte = text.data[offset];
  int decoded = byte == '%' ? parse_hex (text, offset + 1, 2) : -1;

  if (byte == '\\')
    return read_escape ((CribSpan){ text.data + offset, text.length - offset });
  return decoded >= 0 ? make_byte_token (strlen ("%XX"), (char) decoded)
                      : make_byte_token (1, byte);
}

GString *
crib_canonical_new (CribSpan text)
{
  GString *canonical = g_string_sized_new (text.length);
  gsize length = 0;

  /* No token is longer than its source, so the buffer is large enough. */
  for (gsize offset = 0; offset < text.length;)
    {
      Token token = read_token (text, offset);

      for (gsize i = 0; i < token.length; i++)
        canonical->str[length++] = token.bytes[i];
      offset += token.source_length;
    }
  return g_string_set_size (canonical, length);
}

void
crib_canonical_map_ranges (CribSpan text, GArray *ranges)
{
  gsize offset = 0, canonical_offset = 0;

  for (guint i = 0; i < ranges->len; i++)
    {
      CribRange *range = &g_array_index (ranges, CribRange, i);
      CribRange mapped = { offset, offset };

      while (canonical_offset < range->end)
        {
          g_assert (offset < text.length);

          Token token = read_token (text, offset);
          if (canonical_offset <= range->start)
            mapped.start = offset;
          canonical_offset += token.length;
          mapped.end = offset += token.source_length;
        }
      *range = mapped;
    }
}
