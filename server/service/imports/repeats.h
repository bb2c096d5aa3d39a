/*
 * Which rows of a file an earlier import has stored already.
 *
 * Equal values prove nothing: a second run may take the same time. A row is a repeat if it also has the same start
 * time, to the digit. Rows with no start time, or one that a spreadsheet has rounded, are repeats only if the file is a
 * copy of the earlier one: three quarters of the shorter of the two are in the other.
 */
#ifndef TW_SERVICE_IMPORTS_REPEATS_H
#define TW_SERVICE_IMPORTS_REPEATS_H

#include "server/service/imports/staging.h"
#include "server/store/imports.h"

/* Widens the marks by which a later file finds this one. `text` is the row's moment, or NULL. */
void tw_import_marks_add(tw_import_marks *marks, const char *workload_id, const char *text);
/* The key that keeps a row's moment with its result; `serial` makes it unique. NULL when memory runs out. */
const char *tw_moment_key(tw_arena *arena, const char *text, const tw_import_row *import, size_t serial);
/* Whether the user gave the key, which then alone decides what is a duplicate. */
bool tw_is_users_key(const char *key);

/*
 * With the import lock held. Gives, for each staged result, the number of the stored one that it repeats, or 0; or NULL
 * if none does.
 */
tw_status tw_find_repeats(tw_service *service, const tw_import_row *import, tw_staging *staging, int64_t **out_repeated,
                          tw_error *err);

#endif
