/* The bindings beside dimensions and type, as JSON: "inputs", "tp", "ep" and "quant". And what a plan says of a model.
 */
#ifndef TW_FORMATS_SETTINGS_JSON_H
#define TW_FORMATS_SETTINGS_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/model.h"

#define TW_SETTINGS_KEYS "inputs", "tp", "ep", "quant"

/* Puts the inputs in order of name, and one rank as none, so that equal requests give one plan. */
tw_status tw_settings_normalize(tw_arena *arena, tw_bindings *bindings, tw_error *err);
/* From the fields of a request or a lock file, normalised. */
tw_status tw_settings_read(tw_arena *arena, const cJSON *object, tw_bindings *bindings, tw_error *err);
/* Those that are set, into the open object. */
void tw_put_settings(tw_bytes *out, const tw_bindings *bindings);
bool tw_have_same_settings(const tw_bindings *a, const tw_bindings *b);

/* "parameters" and "model", into the open object. */
void tw_put_model_report(tw_bytes *out, const tw_model_report *report);

#endif
