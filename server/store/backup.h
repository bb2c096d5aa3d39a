/* A copy of a database as it stood at one moment, taken without stopping a server that is writing to it. */
#ifndef TW_STORE_BACKUP_H
#define TW_STORE_BACKUP_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/*
 * Only reads `db_path`, so the copy keeps its format, older or newer than ours. The copy is private to its owner,
 * appears only once it is whole and on disk, and never replaces a file. The process must not have the database open.
 */
tw_status tw_backup(tw_arena *arena, const char *db_path, const char *copy_path, tw_error *err);

#endif
