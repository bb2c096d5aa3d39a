/* Files that a user names on the command line. */
#ifndef TW_CLI_FILE_H
#define TW_CLI_FILE_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/* The whole of a file, or of standard input for "-", with a NUL after it. A failure names the file. */
tw_status tw_file_read(tw_arena *arena, const char *path, size_t max_size, const char **out_data, size_t *out_size,
                       tw_error *err);

#endif
