#include "server/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/store/schema.h"

static tw_status fail_copy(const char *copy_path, int cause, tw_error *err)
{
    if (cause == EEXIST)
        return tw_fail(err, TW_CONFLICT, "%.400s already exists; a backup never replaces a file", copy_path);
    return tw_fail(err, TW_INVALID, "cannot write %.400s: %s", copy_path, strerror(cause));
}

static tw_status check_source(const char *db_path, tw_error *err)
{
    int file = open(db_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return tw_fail(err, TW_INVALID, "cannot open the database: %s", strerror(errno));
    tw_status status = lseek(file, 0, SEEK_END) == 0 ? tw_fail(err, TW_INVALID, "the file is empty")
                                                     : tw_schema_check_header(file, err);
    close(file);
    return status;
}

/* Unlike a copy of the pages, VACUUM walks every table and index, so damage is reported and not passed on. */
static tw_status copy_rows(const char *db_path, const char *to_path, tw_error *err)
{
    tw_db *db;
    TW_TRY(check_source(db_path, err));
    TW_TRY(tw_db_open(db_path, false, &db, err));
    tw_status status = tw_db_run(db, "VACUUM INTO ?", TW_ARGS(tw_sql_text(to_path)), err);
    tw_db_close(db);
    return status;
}

static bool sync_path(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && (fsync(file) | close(file)) == 0;
}

/* Claims the name first, as not every file system has a rename that refuses to replace. */
static bool publish(const char *draft_path, const char *copy_path, const char *folder)
{
    if (!sync_path(draft_path))
        return false;
    int claim = open(copy_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return claim >= 0 && close(claim) == 0 && rename(draft_path, copy_path) == 0 && sync_path(folder);
}

tw_status tw_backup(tw_arena *arena, const char *db_path, const char *copy_path, tw_error *err)
{
    /* With "./", SQLite cannot take a name that starts with "file:" for a URI. */
    char *draft_path = tw_arena_printf(arena, "%s%s-partial-XXXXXX", copy_path[0] == '/' ? "" : "./", copy_path);
    char *folder = tw_arena_strdup(arena, copy_path);
    if (!draft_path || !folder)
        return tw_fail_memory(err);
    if (access(copy_path, F_OK) == 0)
        return fail_copy(copy_path, EEXIST, err);
    int draft = mkostemp(draft_path, O_CLOEXEC);
    if (draft < 0)
        return fail_copy(copy_path, errno, err);
    close(draft);

    tw_status status = copy_rows(db_path, draft_path, err);
    if (status == TW_NO_SPACE)
        status = fail_copy(copy_path, ENOSPC, err);
    else if (status != TW_OK)
        tw_error_prefix(err, "%s", db_path);
    else if (!publish(draft_path, copy_path, dirname(folder)))
        status = fail_copy(copy_path, errno, err);
    if (status != TW_OK)
        unlink(draft_path);
    return status;
}
