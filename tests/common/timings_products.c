/* The vendor's quantised and grouped products, expert layers and collectives, as operators and graphs of ours. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "server/formats/graph_json.h"
#include "server/formats/workload_json.h"
#include "tests/common/timings_row.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/bind.h"
#include "tiling/plan/plan.h"

/* JSON in which ' stands for ", and {NAME} for the row's cell of that name. */
static tw_status parse(tw_arena *arena, const timings_row *row, const char *form, const cJSON **out_json, tw_error *err)
{
    tw_bytes json = {0};

    for (const char *c = form; *c; c++) {
        size_t length = *c == '{' ? strspn(c + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (length > 0)
            tw_bytes_puts(&json, timings_cell(row, tw_arena_strndup(arena, c + 1, length)));
        else
            tw_bytes_printf(&json, "%c", *c == '\'' ? '"' : *c);
        c += length > 0 ? length + 1 : 0;
    }
    const char *text = tw_bytes_finish(&json, arena);
    return tw_json_parse(arena, text, strlen(text), out_json, err);
}

static tw_status add_kernel(tw_arena *arena, const timings_row *row, const char *form, timing *out, tw_error *err)
{
    const cJSON *json;

    TW_TRY(parse(arena, row, form, &json, err));
    return tw_workload_read(arena, json, &out->kernels[out->kernel_count++], err);
}

#define TENSOR(shape, dtype) "{'shape':[" shape "],'dtype':'" dtype "'}"
#define WEIGHT(shape) TENSOR(shape, "{weight_dtype}")

static bool is(const timings_row *row, const char *column, const char *text)
{
    return strcmp(timings_cell(row, column), text) == 0;
}

/* The grid quantises a bfloat16 activation by token first. The other source leaves the scales open. */
tw_status timings_read_int8(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
#define INT8_PRODUCT                                                                                           \
    "{'op':'QuantMatMul','inputs':[" TENSOR("{m},{k}", "int8") "," TENSOR("{k},{n}", "int8") "," TENSOR("{n}", \
                                                                                                        "float32")
    out->kind = "int8";
    if (!strstr(timings_cell(row, "op"), "DynamicQuant+"))
        return add_kernel(arena, row, INT8_PRODUCT "]}", out, err);
    out->kind = "int8 with its quantising step";
    TW_TRY(
        add_kernel(arena, row, INT8_PRODUCT "," TENSOR("{m}", "float32") "],'outputs':[{'dtype':'bf16'}]}", out, err));
    return add_kernel(arena, row, "{'op':'DynamicQuant','inputs':[" TENSOR("{m},{k}", "bf16") "]}", out, err);
}

tw_status timings_read_weight_only(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    const char *channels = TENSOR("{n}", "{dtype}");

    out->kind = "W8A16";
    return add_kernel(
        arena, row,
        tw_arena_printf(
            arena,
            "{'op':'QuantMatMul','inputs':[" TENSOR("{m},{k}", "{dtype}") "," WEIGHT("{k},{n}") ",%s,null,%s,%s]}",
            channels, is(row, "bias", "1") ? channels : "null", is(row, "offset", "1") ? channels : "null"),
        out, err);
}

tw_status timings_read_grouped(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    bool has_swiglu = is(row, "fused", "swiglu_quant");
    char *sizes = tw_arena_strdup(arena, timings_cell(row, "group_sizes"));
    const char *further = has_swiglu ? "null," TENSOR("{groups},{n}", "float32") "," TENSOR("{m}", "float32")
                          : is(row, "fused", "bias") ? TENSOR("{groups},{n}", "{dtype}")
                                                     : "null";

    for (char *space; (space = strchr(sizes, ' '));)
        *space = ',';
    out->kind = has_swiglu ? "grouped, int8 with SwiGLU" : "grouped";
    return add_kernel(
        arena, row,
        tw_arena_printf(
            arena,
            "{'op':'GroupedMatMul','inputs':[" TENSOR(
                "{m},{k}", "{dtype}") ",%s,%s],'outputs':[{'dtype':'{out_dtype}'}],"
                                      "'attrs':{'transB':{transpose_b},'group_sizes':[%s],'activation':'%s'}}",
            is(row, "transpose_b", "1") ? WEIGHT("{groups},{n},{k}") : WEIGHT("{groups},{k},{n}"), further, sizes,
            has_swiglu ? "swiglu" : "none"),
        out, err);
}

/* clang-format off */
#define INPUT(name, shape, dtype) "{'name':'" name "','shape':[" shape "],'dtype':'" dtype "'}"
#define NODE(op, inputs, outputs, attrs) "{'op':'" op "','inputs':[" inputs "],'outputs':[" outputs "],'attrs':{" attrs "}}"
#define AS(name, dtype) "{'name':'" name "','dtype':'" dtype "'}"
#define ROUTED "'tokens':{tokens}"
static const char layer_inputs[] =
    INPUT("x", "'rows',{hidden}", "bf16") "," INPUT("up", "{local_experts},{hidden},'2*{intermediate}'", "{weight_dtype}") ","
    INPUT("down", "{local_experts},{intermediate},{hidden}", "{weight_dtype}") ","
    INPUT("up_scale", "{local_experts},'2*{intermediate}'", "float32") "," INPUT("down_scale", "{local_experts},{hidden}", "float32") ","
    INPUT("positions", "{tokens},{top_k}", "int32") "," INPUT("weights", "{tokens},{top_k}", "bf16");
static const char float_experts[] =
    NODE("GroupedMatMul", "'x','up'", "'h'", ROUTED) "," NODE("SwiGlu", "'h'", "'g'", "") "," NODE("GroupedMatMul", "'g','down'", "'e'", ROUTED);
static const char int8_experts[] =
    NODE("DynamicQuant", "'x'", "'q','s'", "") ","
    NODE("GroupedMatMul", "'q','up','','up_scale','s'", AS("g", "int8") ",'t'", ROUTED ",'activation':'swiglu'") ","
    NODE("GroupedMatMul", "'g','down','','down_scale','t'", AS("e", "bf16"), ROUTED);
static const char unpermute[] = NODE("MoeUnpermute", "'e','positions','weights'", "'y'", "");
/* clang-format on */

/* The layer is planned as a graph, with its routing unknown, and the row then holds the plan's kernels. */
tw_status timings_read_expert_layer(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    bool is_int8 = is(row, "weight_dtype", "int8");
    const char *form = tw_arena_printf(arena, "{'inputs':[%s],'nodes':[%s,%s],'outputs':['y']}", layer_inputs,
                                       is_int8 ? int8_experts : float_experts, unpermute);
    int64_t choices = timings_number(row, "tokens") * timings_number(row, "top_k");
    tw_dim_binding rows = {"rows", tw_ceil_div(choices, timings_number(row, "ep"))};
    tw_bound_graph *bound = TW_NEW(arena, tw_bound_graph, 1);
    const tw_graph *graph;
    const cJSON *json;
    tw_pin_refusal refusal;
    tw_plan plan;

    TW_TRY(parse(arena, row, form, &json, err));
    TW_TRY(tw_graph_read(arena, json, &graph, err));
    TW_TRY(tw_graph_bind(arena, graph, &(tw_bindings){&rows, 1}, bound, err));
    TW_TRY(tw_plan_graph(arena, &(tw_plan_request){bound, &out->target, .backend = TW_BACKEND_ASCENDC}, &plan, &refusal,
                         err));
    if (plan.unplanned.count > 0 || plan.kernels.count > TIMING_MAX_KERNELS)
        return tw_fail(err, TW_INTERNAL, "an expert layer was planned as %zu kernels, less %zu nodes",
                       plan.kernels.count, plan.unplanned.count);
    for (size_t i = 0; i < plan.kernels.count; i++)
        out->kernels[out->kernel_count++] = plan.groups.items[plan.kernels.items[i].group].workload;
    out->kind = is_int8 ? "expert layer, int8" : "expert layer, bfloat16";
    /* Layers of one size are held out together, whatever the model is called. */
    out->problem = tw_arena_printf(arena, "%s %s %s", timings_cell(row, "tokens"), timings_cell(row, "hidden"),
                                   timings_cell(row, "intermediate"));
    return TW_OK;
}

tw_status timings_read_collective(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    static const char *const names[][2] = {{"all_gather", "AllGather"},
                                           {"all_reduce", "AllReduce"},
                                           {"reduce_scatter", "ReduceScatter"},
                                           {"all_to_all", "AllToAll"}};
    enum { COLUMNS = 4096, MOST_RANKS = 16 };
    int64_t elements = timings_number(row, "bytes") / 2, columns = tw_min(elements / MOST_RANKS, COLUMNS);
    size_t op = 0;

    while (op + 1 < TW_COUNT(names) && !is(row, "op", names[op][0]))
        op++;
    out->kind = names[op][1];
    out->problem = tw_arena_printf(arena, "%s %s", timings_cell(row, "world_size"), timings_cell(row, "bytes"));
    out->time_us -= strtod(timings_cell(row, "added_us"), NULL);
    return add_kernel(arena, row,
                      tw_arena_printf(arena,
                                      "{'op':'%s','attrs':{'world_size':{world_size}},'inputs':[" TENSOR(
                                          "%" PRId64 ",%" PRId64, "fp16") "]}",
                                      out->kind, elements / columns, columns),
                      out, err);
}

/* Rows of llm-vector.csv that sort. */
tw_status timings_read_sort(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    const char *shapes = timings_cell(row, "input_shapes");
    char *shape = tw_arena_strndup(arena, shapes, strcspn(shapes, ";"));

    for (char *cross; (cross = strchr(shape, 'x'));)
        *cross = ',';
    out->kind = is(row, "op", "TopK") ? "TopK" : "MoeGating";
    return add_kernel(arena, row,
                      tw_arena_printf(arena, "{'op':'%s','attrs':{'k':%s},'inputs':[" TENSOR("%s", "{dtype}") "]}",
                                      out->kind, timings_attr(arena, row, "k"), shape),
                      out, err);
}
