/* What comes before any reader of a user's file: gzip, encodings, and naming a file that is something else. */
#ifndef TW_FORMATS_USER_FILE_H
#define TW_FORMATS_USER_FILE_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/* Bytes that a NUL follows. */
typedef struct {
    const char *data;
    size_t size;
} tw_text;

typedef struct {
    const char *noun; /* What the reader wants, such as "a result file". */
    size_t max_size;  /* Also after inflating. */
    bool takes_models, takes_encoding;
    const char *encoding; /* As the user named it; NULL for UTF-8. */
} tw_file_wanted;

bool tw_file_is_gzip(const void *start, size_t size);
/* TW_MALFORMED, with what the file is and what to do, if its first bytes show it to be of another kind. */
tw_status tw_file_check_kind(const void *start, size_t size, const tw_file_wanted *wanted, tw_error *err);
/*
 * Makes a whole file UTF-8 text without a byte-order mark, in place or in `arena`. `out_needs_encoding`, which may be
 * NULL, says whether naming another encoding could mend a failure.
 */
tw_status tw_file_to_text(tw_arena *arena, tw_text *file, const tw_file_wanted *wanted, bool *out_needs_encoding,
                          tw_error *err);

/* Inflates gzip as it arrives, one member after another, and hands on what it held. */
typedef struct tw_gunzip tw_gunzip;
typedef tw_status tw_byte_sink(void *context, const char *data, size_t size, tw_error *err);

/* NULL when memory runs out. */
tw_gunzip *tw_gunzip_open(size_t max_size, tw_byte_sink *sink, void *context);
tw_status tw_gunzip_feed(tw_gunzip *gunzip, const char *data, size_t size, tw_error *err);
/* Fails if the input ended inside a member. */
tw_status tw_gunzip_finish(const tw_gunzip *gunzip, tw_error *err);
void tw_gunzip_close(tw_gunzip *gunzip);

/* The bytes of the line at `text` with its ending, which may be LF, CRLF or CR. */
size_t tw_line_size(const char *text);
/* The number, from 1, of the line that holds `place`. */
size_t tw_line_of(const char *text, const char *place);

#endif
