/* Reads a Hugging Face config.json. */
#ifndef TW_FORMATS_MODEL_CONFIG_H
#define TW_FORMATS_MODEL_CONFIG_H

#include "server/formats/json_read.h"
#include "tiling/graph/model.h"

/* Whether the JSON is meant as one, and not as a graph. */
bool tw_is_model_config(const cJSON *json);
/* Refuses, by name, the JSON files that lie beside a config.json. */
tw_status tw_check_not_model_sidecar(const cJSON *json, tw_error *err);
/* Keys that do not bear on the work are ignored. An architecture that we lack is TW_INVALID, by name. */
tw_status tw_model_config_read(tw_arena *arena, const cJSON *json, const tw_language_model **out_model, tw_error *err);

#endif
