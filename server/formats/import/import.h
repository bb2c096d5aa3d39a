/* Result files of profilers and tuners. A reader hands on each row as a struct, and knows nothing of what is stored. */
#ifndef TW_IMPORT_IMPORT_H
#define TW_IMPORT_IMPORT_H

#include "server/formats/import/vendor/launch.h"
#include "server/formats/json_read.h"
#include "server/formats/program/terms.h"
#include "server/formats/result.h"
#include "server/formats/user_file.h"
#include "tiling/config/config.h"
#include "tiling/graph/workload.h"

#define TW_MAX_IMPORT_BYTES (256 << 20)
#define TW_MAX_IMPORT_ROWS 1000000
#define TW_MAX_LISTED_SKIPS 100000

/* A matmul by its sizes. The arrays are of A, B and C; C's type may be unset. */
typedef struct {
    int64_t m, k, n;
    tw_dtype dtypes[3];
    tw_format formats[3];
    bool is_transposed[3];
} tw_gemm;

/* What was measured. At most one member is set; with none, it is the workload of the whole file. */
typedef struct {
    const char *id;
    const cJSON *definition;
    const tw_gemm *gemm;
    const tw_launch *launch;
} tw_named_workload;

/* One result, good only while it is being taken. */
typedef struct {
    tw_named_workload workload;
    bool defines_id; /* Later rows may name its workload by id. */
    /* With neither, it is of the vendor's kernel. */
    const tw_config *tile;
    const cJSON *config;
    bool names_backend; /* In its result. */
    bool is_format_1;   /* It is from our own export, made before there were backends. */
    const cJSON *env;   /* NULL for the user's. */
    const char *moment; /* NULL, or what tells it from an equal row of another run, such as its start time. */
    tw_result result;   /* Its outcome and optional fields; a NULL platform is the file's. */
} tw_row;

typedef struct {
    size_t line;
    const char *why;
} tw_skipped_row;

typedef struct tw_import tw_import;

struct tw_import {
    /* From the caller. */
    tw_arena *arena;
    tw_text file;
    /* What the user said of the file; each may be NULL or 0. */
    const char *platform;
    const char *encoding;
    const char *order;          /* What the numbers of a PyPTO tuner's row are. */
    const char *chosen_columns; /* The columns that are parameters, with commas between. */
    char decimal_mark;
    bool has_workload, is_planned, has_space; /* Of the whole file's workload. */
    const tw_tunable *program;                /* If that is a PyPTO program, its latest script. */
    void *context;
    /* Makes it the whole file's workload, and sets the three flags above. It may borrow from the definition. */
    tw_status (*adopt)(tw_import *import, const cJSON *definition, tw_error *err);
    tw_status (*take)(tw_import *import, const tw_row *row, tw_error *err);

    /* The outcome. */
    const char *format;
    bool finds_workloads; /* They follow from the file by our rules, which another release may change. */
    size_t rows;
    size_t skipped_count;
    TW_LIST(tw_skipped_row) skipped; /* The first TW_MAX_LISTED_SKIPS. */
    tw_names parameters;             /* The columns that became parameters. */
    tw_names notes;                  /* What the user should know of how the file was read. */
    const char *timelines;           /* Of a program's trace, as from `tw_timelines_read`; or NULL. */
    const char *needs;               /* After a failure: what the user must still say, or NULL. */

    /* For server/formats/import/row.h. */
    bool is_refused; /* The failure in hand is the whole file's, not one row's. */
    tw_arena row_arena;
};

/* Tells the format from the content, and reads every row. A row that cannot be used is listed, not a failure. */
tw_status tw_import_read(tw_import *import, tw_error *err);
/* Copies it to the notes, unless it is there. `text` is NULL if memory ran out. */
tw_status tw_import_note(tw_import *import, const char *text, tw_error *err);
/* Makes the failure in `err` the whole file's. `needs` is what the user must say to mend it, or NULL. */
tw_status tw_import_refuse(tw_import *import, const char *needs, tw_status status);
tw_status tw_gemm_workload(tw_arena *arena, const tw_gemm *gemm, tw_workload *out_workload, tw_error *err);

#endif
