/* Results as files: CSV, JSON Lines and T4. Each is a head, one entry a result, and a tail. */
#ifndef TW_FORMATS_RESULT_EXPORT_H
#define TW_FORMATS_RESULT_EXPORT_H

#include "server/formats/json_write.h"
#include "server/formats/result.h"

/* Of our own two formats. A reader refuses a later one by name. */
#define TW_EXPORT_VERSION 1

typedef struct {
    const tw_result_row *row;
    const char *definition; /* Its workload's, if no earlier entry had it; else NULL. */
    bool is_first;
} tw_export_entry;

typedef struct {
    const char *media_type;
    const char *file_name;
    const char *head, *tail;
    bool is_one_series; /* It has no place for a workload, platform or environment. */
    void (*put_entry)(tw_bytes *out, const tw_export_entry *entry);
} tw_export_format;

/* In the same order; the names end with NULL. */
extern const char *const tw_export_format_names[];
extern const tw_export_format tw_export_formats[];

#endif
