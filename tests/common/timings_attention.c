/* The vendor's fused attention, as an operator of ours. */
#include <string.h>

#include "server/formats/workload_json.h"
#include "tests/common/timings_row.h"

tw_status timings_attention_workload(tw_arena *arena, const timings_row *row, tw_workload *out_workload, tw_error *err)
{
    static const char *const axes[][3] = {
        {"q_heads", "q_len", "head_dim"}, {"kv_heads", "kv_len", "head_dim"}, {"kv_heads", "kv_len", "v_head_dim"}};
    tw_bytes json = {0};

    tw_bytes_printf(&json, "{\"op\":\"Attention\",\"attrs\":{\"is_causal\":%s,\"block_size\":%s},\"inputs\":[",
                    timings_cell(row, "causal"), timings_cell(row, "paged_block"));
    for (size_t i = 0; i < 3; i++)
        tw_bytes_printf(&json, "{\"shape\":[%s,%s,%s,%s],\"dtype\":\"%s\"}%s", timings_cell(row, "batch"),
                        timings_cell(row, axes[i][0]), timings_cell(row, axes[i][1]), timings_cell(row, axes[i][2]),
                        tw_dtype_name(timings_dtype(timings_cell(row, "dtype"))), i < 2 ? "," : "]}");
    const char *text = tw_bytes_finish(&json, arena);
    const cJSON *parsed;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &parsed, err));
    return tw_workload_read(arena, parsed, out_workload, err);
}
