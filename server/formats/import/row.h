/* What the readers share: building one result in `import->row`, and accounting for every row. */
#ifndef TW_IMPORT_ROW_H
#define TW_IMPORT_ROW_H

#include "server/formats/import/import.h"

/* The bytes of the line at `text` with its ending, which may be LF, CRLF or CR. */
size_t tw_line_size(const char *text);
/* The number, from 1, of the line that holds `place`. */
size_t tw_line_of(const char *text, const char *place);

/* Fails the whole import because the file does not say `what`: "platform", "workload" or "order". */
tw_status tw_import_need(tw_import *import, const char *what, tw_error *err);

/* Opens a result with its workload (an id), and the platform and environment that the user gave. */
void tw_row_begin(tw_import *import, const char *workload);
/*
 * Hands the result on, with a key made from all of it and from `identity`: whatever else tells this row from an
 * equal one, such as its start time, or NULL. Equal rows are numbered, so none is lost and a second import adds none.
 */
tw_status tw_row_finish(tw_import *import, const char *identity, tw_error *err);
/* Hands it on with no key added. */
tw_status tw_row_finish_as_is(tw_import *import, int64_t created_ms, tw_error *err);
/* Ends a row whose reading gave `status`. A fault of the row alone is listed, and the import goes on. */
tw_status tw_row_account(tw_import *import, size_t line, tw_status status, tw_error *err);

/* Defines the workload that has been written to `definition`, which is freed. */
tw_status tw_row_define(tw_import *import, tw_bytes *definition, const char **out_id, tw_error *err);
/* Adds "time_us", refusing the zero that tools write for a run that they did not time. */
tw_status tw_row_put_time(tw_import *import, double time_us, tw_error *err);
/* Adds one of a tuner's parameters to the open config. A list becomes its text, unless the workload is a planned one.
 */
void tw_row_put_parameter(tw_import *import, const char *name, const cJSON *value);
/* The same for a cell or word: a number or a boolean if it reads as one, else text. */
void tw_row_put_word(tw_import *import, const char *name, const char *word);

#endif
