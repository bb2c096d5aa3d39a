/* How a config.json says that its checkpoint is quantised. */
#ifndef TW_FORMATS_MODEL_QUANT_H
#define TW_FORMATS_MODEL_QUANT_H

#include <cjson/cJSON.h>

#include "tiling/graph/graph.h"

/* The name of the method, and in `out_scheme` ours of the same types, or TW_UNQUANTIZED. NULL if it names none. */
const char *tw_model_quant_read(const cJSON *config, tw_quant_scheme *out_scheme);

#endif
