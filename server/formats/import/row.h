/* What the readers share: filling a row in `import->row_arena`, and accounting for every row. */
#ifndef TW_IMPORT_ROW_H
#define TW_IMPORT_ROW_H

#include "server/formats/import/import.h"
#include "server/formats/json_build.h"

/* Fails the whole import unless the platform is known, and with `with_workload` the file's workload too. */
tw_status tw_import_need_subject(tw_import *import, bool with_workload, tw_error *err);
/* Fails the whole import because the file does not say `what`: "platform", "workload" or "order". */
tw_status tw_import_need(tw_import *import, const char *what, tw_error *err);

/* Ends a row whose reading gave `status`. A fault of the row alone is listed, and the import goes on. */
tw_status tw_row_account(tw_import *import, size_t line, tw_status status, tw_error *err);

/* Sets its one sample, refusing the zero that tools write for a run that they did not time. */
tw_status tw_row_set_time(tw_import *import, tw_row *row, double time_us, tw_error *err);
/* Sets its metrics, unless the object is empty. */
tw_status tw_row_set_metrics(tw_import *import, tw_row *row, const cJSON *metrics, tw_error *err);
/* Adds one of a tuner's parameters. A list or a null becomes its text, unless the workload can hold it. */
tw_status tw_row_add_parameter(tw_import *import, cJSON *config, const char *name, const cJSON *value, tw_error *err);
/* The same for each member of an object. */
tw_status tw_row_add_parameters(tw_import *import, cJSON *config, const cJSON *values, tw_error *err);

#endif
