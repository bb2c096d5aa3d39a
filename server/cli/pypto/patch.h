/* Writes a choice of tiles and options into the script's own text, changing only the numbers that differ. */
#ifndef TW_CLI_PYPTO_PATCH_H
#define TW_CLI_PYPTO_PATCH_H

#include "server/formats/program/choice.h"

typedef struct {
    const char *name, *text;
} tw_patched_file;

typedef TW_LIST(tw_patched_file) tw_source_files;

typedef struct {
    tw_source_files files; /* Those that change, as they become. */
    const char *diff;      /* Unified, for `patch -p1`; empty if nothing changes. */
} tw_patch;

/* `sources` are the script's files as they were captured. */
tw_status tw_patch_make(tw_arena *arena, const tw_script *script, const tw_source_files *sources,
                        const tw_script_choice *choice, tw_patch *out_patch, tw_error *err);

#endif
