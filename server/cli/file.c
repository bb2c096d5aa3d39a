#include "server/cli/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "platform/catalogue.h"
#include "platform/ini.h"
#include "server/formats/platform_json.h"
#include "tiling/core/bytes.h"

/* Straight into the arena, so that a large file is held once. */
static tw_status read_sized(tw_arena *arena, FILE *file, size_t size, size_t max_size, const char **out_data,
                            size_t *out_size, tw_error *err)
{
    if ((*out_size = size) > max_size)
        return TW_OK;
    char *data = tw_arena_alloc(arena, size + 1, 1);
    if (!(*out_data = data))
        return tw_fail_memory(err);
    *out_size = fread(data, 1, size, file);
    return TW_OK;
}

static tw_status read_stream(tw_arena *arena, FILE *file, size_t max_size, const char **out_data, size_t *out_size,
                             tw_error *err)
{
    tw_bytes bytes = {0};
    char chunk[1 << 16];
    for (size_t size; bytes.size <= max_size && !bytes.failed && (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        tw_bytes_append(&bytes, chunk, size);
    *out_size = bytes.size;
    return (*out_data = tw_bytes_finish(&bytes, arena)) ? TW_OK : tw_fail_memory(err);
}

tw_status tw_file_read(tw_arena *arena, const char *path, size_t max_size, const char **out_data, size_t *out_size,
                       tw_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        return tw_fail(err, TW_INVALID, "%s: %s", path, strerror(errno));
    struct stat info;
    bool is_sized = fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
    tw_status status = is_sized ? read_sized(arena, file, (size_t)info.st_size, max_size, out_data, out_size, err)
                                : read_stream(arena, file, max_size, out_data, out_size, err);
    if (status == TW_OK && ferror(file))
        status = tw_fail(err, TW_INVALID, "%s: %s", path, strerror(errno));
    else if (status == TW_OK && *out_size > max_size)
        status = tw_fail(err, TW_TOO_LARGE, "%s: larger than the limit of %zu bytes", path, max_size);
    if (file != stdin)
        fclose(file);
    return status;
}

tw_status tw_file_write(const char *path, const char *data, size_t size, tw_error *err)
{
    FILE *file = fopen(path, "wbe");
    bool is_written = file && fwrite(data, 1, size, file) == size;
    if (!file || fclose(file) != 0 || !is_written)
        return tw_fail(err, TW_INVALID, "cannot write %s: %s", path, strerror(errno));
    return TW_OK;
}

tw_status tw_file_find_platform(tw_arena *arena, const char *name, tw_platform *out_platform, tw_error *err)
{
    const char *suffix = strrchr(name, '.');
    if (!suffix || strcasecmp(suffix, ".ini") != 0)
        return tw_catalogue_find(name, out_platform, err);
    tw_text file;
    TW_TRY(tw_file_read(arena, name, TW_MAX_PLATFORM_BYTES, &file.data, &file.size, err));
    tw_status status = tw_file_to_text(arena, &file, &tw_platform_file, NULL, err);
    if (status == TW_OK)
        status = tw_platform_read_ini(file.data, file.size, NULL, out_platform, err);
    if (status != TW_OK)
        tw_error_prefix(err, "%s", name);
    return status;
}

tw_status tw_scratch_open(tw_arena *arena, const char **out_folder, tw_error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = tw_arena_printf(arena, "%s/tilewright-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!folder)
        return tw_fail_memory(err);
    if (!(*out_folder = mkdtemp(folder)))
        return tw_fail(err, TW_INTERNAL, "cannot make %s: %s", folder, strerror(errno));
    return TW_OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void tw_scratch_remove(const char *folder)
{
    enum { OPEN_FOLDERS = 16 };
    if (folder)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
