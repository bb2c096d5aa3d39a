/* Integers and ids in text. */
#ifndef TW_FORMATS_ID_H
#define TW_FORMATS_ID_H

#include <stdbool.h>
#include <stdint.h>

#include "tiling/core/error.h"

/* False, with the output as it was, unless all of the text is a decimal integer in the range. */
bool tw_parse_int(const char *text, int64_t min, int64_t max, int64_t *out_value);
/* A row number from an id in a path, query or body. Any other text is TW_NOT_FOUND: "no <noun> has the id ...". */
tw_status tw_parse_id(const char *text, const char *noun, int64_t *out_id, tw_error *err);

#endif
