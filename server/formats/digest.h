/* Ids that are a hash of what they name. They are stored, so neither the hash nor its input may ever change. */
#ifndef TW_FORMATS_DIGEST_H
#define TW_FORMATS_DIGEST_H

#include <stddef.h>

/* The first 80 bits of BLAKE2b-128, in hexadecimal. */
typedef struct {
    char text[21];
} tw_digest;

tw_digest tw_digest_of(const void *data, size_t size);

#endif
