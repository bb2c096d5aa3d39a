/* Options, verdicts and tilings as JSON. Each writes its fields into the open object. */
#ifndef TW_FORMATS_OPTION_JSON_H
#define TW_FORMATS_OPTION_JSON_H

#include "server/formats/json_write.h"
#include "tiling/kernel/python.h"

/* "config", and the same as PyPTO's "python" and "text". If no line builds it, "python" is null. */
void tw_put_config_forms(tw_bytes *out, const tw_config *config, const tw_python *python);
/* The same, with the Python that it has in this context. */
void tw_put_config_fields(tw_bytes *out, const tw_tiling_context *context, const tw_config *config);
/* "predicted_us" and all that explains it: range, basis, bound, pipes, roofline, buffers, the resolved schedule. */
void tw_put_prediction_fields(tw_bytes *out, const tw_option *option, const tw_target *target);
/* "buffers", each with "used" and "capacity". */
void tw_put_buffers(tw_bytes *out, const int64_t used_bytes[TW_BUFFER_COUNT], const tw_target *target);
/* An array of {"rule", "detail"}. */
void tw_put_findings(tw_bytes *out, const char *key, const tw_findings *findings);
/* "tiler", "tiling_key", "block_dim" aside, "workspace_sizes", "tiling_data" by name and in hex, launch arguments. */
void tw_put_tiling_fields(tw_bytes *out, const tw_workload *workload, const tw_tiler *tiler, const tw_tiling *tiling);

#endif
