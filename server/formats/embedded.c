#include "server/formats/embedded.h"

#include <string.h>

const tw_embedded *tw_embedded_next(const char *prefix, const tw_embedded *previous)
{
    for (const tw_embedded *file = previous ? previous + 1 : tw_embedded_files; file->name; file++) {
        if (strncmp(file->name, prefix, strlen(prefix)) == 0)
            return file;
    }
    return NULL;
}
