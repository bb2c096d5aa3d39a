#include "server/formats/digest.h"

#include <sodium.h>

tw_digest tw_digest_of(const void *data, size_t size)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, data, size, NULL, 0);
    tw_digest digest;
    sodium_bin2hex(digest.text, sizeof digest.text, hash, sizeof digest.text / 2);
    return digest;
}
