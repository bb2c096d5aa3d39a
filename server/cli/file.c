#include "server/cli/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tiling/core/bytes.h"

tw_status tw_file_read(tw_arena *arena, const char *path, size_t max_size, const char **out_data, size_t *out_size,
                       tw_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        return tw_fail(err, TW_INVALID, "%s: %s", path, strerror(errno));
    tw_bytes bytes = {0};
    char chunk[1 << 16];
    for (size_t size; bytes.size <= max_size && !bytes.failed && (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        tw_bytes_append(&bytes, chunk, size);
    tw_status status = TW_OK;
    if (ferror(file))
        status = tw_fail(err, TW_INVALID, "%s: %s", path, strerror(errno));
    else if (bytes.size > max_size)
        status = tw_fail(err, TW_TOO_LARGE, "%s: larger than the limit of %zu bytes", path, max_size);
    if (file != stdin)
        fclose(file);
    *out_size = bytes.size;
    if (status == TW_OK && !(*out_data = tw_bytes_finish(&bytes, arena)))
        status = tw_fail_memory(err);
    tw_bytes_deinit(&bytes);
    return status;
}
