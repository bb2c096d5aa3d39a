/* Files that a user names on the command line, and scratch folders. */
#ifndef TW_CLI_FILE_H
#define TW_CLI_FILE_H

#include "platform/platform.h"
#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/* The whole of a file, or of standard input for "-", with a NUL after it. A failure names the file. */
tw_status tw_file_read(tw_arena *arena, const char *path, size_t max_size, const char **out_data, size_t *out_size,
                       tw_error *err);
/* Replaces what the file held. */
tw_status tw_file_write(const char *path, const char *data, size_t size, tw_error *err);
/* A built-in platform, or the one that a name ending in ".ini" is the file of. */
tw_status tw_file_find_platform(tw_arena *arena, const char *name, tw_platform *out_platform, tw_error *err);

/* A new private folder under TMPDIR, by its absolute path. */
tw_status tw_scratch_open(tw_arena *arena, const char **out_folder, tw_error *err);
/* With all that is in it. Does nothing for NULL. */
void tw_scratch_remove(const char *folder);

#endif
