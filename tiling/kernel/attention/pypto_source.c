/*
 * Writes an attention in PyPTO. Each step takes the softmax of its own block, and only the update weighs that against
 * the blocks before, so that the steps of one block of queries can run at once.
 */
#include <math.h>

#include "tiling/config/text.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/attention/pypto.h"

#define NEVER "-1e30"

typedef struct {
    tw_pypto_source *source;
    tw_arena arena;
    const tw_bound_graph *graph;
    const tw_node *node;
    const tw_attention *a;
    const tw_attention_run *run;
    tw_row_order order;
    int64_t q, kv, first_key;     /* The blocks; and the keys that a window hides from every query. */
    const char *q_left, *kv_left; /* Python for the rows of this turn's blocks. */
    const char *token;            /* Python for the first token of this turn's queries. */
} writer;

#define LINE(...) tw_pypto_line(w->source, __VA_ARGS__)
#define TEXT(...) checked(w, tw_arena_printf(&w->arena, __VA_ARGS__))
#define N "%" PRId64

static const char *checked(writer *w, const char *text)
{
    w->source->text.failed |= !text;
    return text ? text : "";
}

static const char *left_of(writer *w, int64_t whole, int64_t block, const char *index)
{
    return whole % block ? TEXT("(" N " - %s * " N ").min(" N ")", whole, index, block, block) : TEXT(N, block);
}

static void write_tile(writer *w, const tw_stage *stage)
{
    tw_bytes line = {0};
    if (stage->name[0])
        LINE(TW_TEXT_STAGE_COMMENT "%s", stage->name);
    tw_stage_print_python(stage, &line);
    LINE("%s", checked(w, tw_bytes_finish(&line, &w->arena)));
}

static const char *input_name(writer *w, size_t index)
{
    return TEXT("%s", tw_pypto_load_name(w->graph, w->node->inputs[index]).text);
}

/* A tensor as a matrix, and where this turn's block of it starts. */
typedef struct {
    const char *name;
    const char *offset;
} matrix;

static matrix flatten(writer *w, const char *name, const char *from, const tw_tensor *tensor, int64_t columns,
                      const char *offset)
{
    LINE("%s = pypto.reshape(%s, [" N ", " N "], inplace=True)", name, from,
         tw_shape_elements(&tensor->shape) / columns, columns);
    return (matrix){name, offset};
}

/* Of an operand whose head `head`, counted through the batch, starts this turn at `token`. */
static matrix by_head(writer *w, const char *name, const char *from, const tw_tensor *tensor, int64_t heads,
                      const char *head, const char *token)
{
    const int64_t *dims = tensor->shape.dims;
    if (tensor->shape.rank == 4 || dims[1] == 1) {
        int64_t tokens = tensor->shape.rank == 4 ? dims[2] : 1,
                size = tensor->shape.rank == 4 ? dims[3] : dims[2] / heads;
        return flatten(w, name, from, tensor, size, TEXT("%s * " N " + %s, 0", head, tokens, token));
    }
    return flatten(
        w, name, from, tensor, dims[2],
        TEXT("%s // " N " * " N " + %s, %s %% " N " * " N, head, heads, dims[1], token, head, heads, dims[2] / heads));
}

/* `h` counts the sets of rows, and `i` the blocks of one. */
static matrix queries(writer *w)
{
    const tw_attention *a = w->a;
    const tw_tensor *tensor = tw_node_input(w->graph, w->node, TW_INPUT_Q);
    const char *from = input_name(w, TW_INPUT_Q), *row = TEXT("i * " N, w->q);
    int64_t group = a->q_heads / a->kv_heads, columns = a->q_len * a->head_dim;
    if (a->op == TW_OP_ATTENTION_INDEXER)
        return flatten(w, "queries", from, tensor, columns, TEXT("h * " N ", i * " N, group, a->head_dim));
    if (w->order == TW_ROWS_OF_ONE_HEAD)
        return by_head(w, "queries", from, tensor, a->q_heads, "h", row);
    if (tensor->shape.rank == 4)
        return flatten(w, "queries", from, tensor, columns,
                       TEXT("h // " N " * " N " + %s, %s * " N, a->q_len, group, row, w->token, a->head_dim));
    int64_t sets = a->kv_heads * a->q_len;
    return flatten(w, "queries", from, tensor, a->head_dim,
                   TEXT("(h // " N " * " N " + %s) * " N " + h %% " N " // " N " * " N " + %s, 0", sets, a->q_len,
                        w->token, a->q_heads, sets, a->q_len, group, row));
}

static matrix keys(writer *w, const char *name, size_t index)
{
    const tw_attention *a = w->a;
    int64_t sharing = w->order == TW_ROWS_OF_ONE_TOKEN  ? a->q_len
                      : w->order == TW_ROWS_OF_ONE_HEAD ? a->q_heads / a->kv_heads
                                                        : 1;
    const char *token = a->top_k       ? "0"
                        : w->first_key ? TEXT("j * " N " + " N, w->kv, w->first_key)
                                       : TEXT("j * " N, w->kv);
    return by_head(w, name, input_name(w, index), tw_node_input(w->graph, w->node, index), a->kv_heads,
                   sharing > 1 ? TEXT("h // " N, sharing) : "h", token);
}

static const char *view(writer *w, const matrix *of, int64_t rows, int64_t columns, const char *valid_rows,
                        const char *valid_columns)
{
    return TEXT("pypto.view(%s, [" N ", " N "], [%s], valid_shape=[%s, %s])", of->name, rows, columns, of->offset,
                valid_rows ? valid_rows : TEXT(N, rows), valid_columns ? valid_columns : TEXT(N, columns));
}

/* The mask's axes are the last of [batch, head, query, key], and any but the last may be broadcast. */
static matrix mask(writer *w)
{
    const tw_shape *shape = &w->a->mask->shape;
    int64_t dims[3], heads = w->order == TW_ROWS_OF_ONE_TOKEN ? w->a->kv_heads * w->a->q_len : w->a->q_heads;
    for (size_t axis = 0; axis < 3; axis++)
        dims[axis] = axis + shape->rank >= 4 ? shape->dims[axis + shape->rank - 4] : 1;
    const char *row =
        TEXT("%s%s%s", dims[0] > 1 ? TEXT("h // " N " * " N " + ", heads, dims[1] * dims[2]) : "",
             dims[1] > 1 ? TEXT("h %% " N " * " N " + ", heads, dims[2]) : "", dims[2] > 1 ? w->token : "0");
    return flatten(w, "masks", input_name(w, TW_INPUT_MASK), w->a->mask, w->a->kv_len,
                   TEXT("%s, j * " N " + " N, row, w->kv, w->first_key));
}

static void open_loop(writer *w, const char *index, const char *range)
{
    LINE("for %s in pypto.loop(%s, name=\"%s\", idx_name=\"%s\"):", index, range, index, index);
    w->source->depth++;
}

static bool skips_blocks(const writer *w)
{
    return tw_pypto_attention_has_diagonal(w->a) && w->order == TW_ROWS_OF_ONE_HEAD;
}

/* The first block of keys that any query of block `i` sees; NULL if that is the first of all. */
static const char *first_step(writer *w)
{
    const tw_attention *a = w->a;
    if (!skips_blocks(w) || !a->window)
        return NULL;
    return TEXT("(i * " N " + " N ").max(0) // " N, w->q, a->kv_len - a->q_len + 1 - a->window, w->kv);
}

static const char *end_step(writer *w)
{
    const tw_attention *a = w->a;
    int64_t all = tw_ceil_div(w->run->cut.keys - w->first_key, w->kv);
    if (!skips_blocks(w))
        return TEXT(N, all);
    return TEXT("((i * " N " + " N ").max(" N ") // " N ").min(" N ")", w->q, w->q + a->kv_len - a->q_len + w->kv - 1,
                w->kv, w->kv, all);
}

static void write_masks(writer *w, const matrix *masks)
{
    const tw_attention *a = w->a;
    bool are_tokens = w->order == TW_ROWS_OF_ONE_HEAD;
    if (a->mask) {
        const tw_shape *shape = &a->mask->shape;
        bool has_rows = are_tokens && shape->rank > 1 && shape->dims[shape->rank - 2] > 1;
        LINE("mask = %s", view(w, masks, has_rows ? w->q : 1, w->kv, has_rows ? w->q_left : NULL, w->kv_left));
        LINE(a->mask->dtype == TW_BOOL      ? "s = pypto.where(mask, s, " NEVER ")"
             : a->mask->dtype == TW_FLOAT32 ? "s = pypto.add(s, mask)"
                                            : "s = pypto.add(s, pypto.cast(mask, pypto.DT_FP32))");
    }
    if (!tw_pypto_attention_has_diagonal(a))
        return;
    int64_t last = a->kv_len - a->q_len - w->first_key;
    LINE("never = pypto.full([" N ", " N "], " NEVER ", pypto.DT_FP32, valid_shape=[%s, %s])", are_tokens ? w->q : 1,
         w->kv, are_tokens ? w->q_left : "1", w->kv_left);
    LINE("s = pypto.add(s, pypto.triu(never, %s - j * " N " + " N "))", w->token, w->kv, last + 1);
    if (a->window)
        LINE("s = pypto.add(s, pypto.tril(never, %s - j * " N " + " N "))", w->token, w->kv, last - a->window);
}

static void write_softmax(writer *w, const matrix *masks)
{
    double scale = tw_node_float(w->node, "scale", 1 / sqrt((double)w->a->head_dim)),
           cap = tw_node_float(w->node, "softcap", 0);
    if (w->a->has_softcap)
        LINE("s = pypto.mul(pypto.tanh(pypto.mul(s, %.9e)), %.9e)", scale / cap, cap);
    else
        LINE("s = pypto.mul(s, %.9e)", scale);
    write_masks(w, masks);
    LINE("peak = pypto.amax(s, -1, True)");
    LINE("p = pypto.exp(pypto.sub(s, peak))");
    LINE("mass = pypto.sum(p, -1, True)");
    if (w->a->dtype != TW_FLOAT32)
        LINE("p = pypto.cast(p, %s)", tw_pypto_dtype_name(w->a->dtype));
}

/* PyPTO loses what is written to a reshaped output, so the block takes the output's axes. */
static void write_store(writer *w, const char *indent, const char *block, const char *shape, const char *valid,
                        const char *offset)
{
    LINE("%sy = pypto.reshape(%s, [%s], valid_shape=[%s])", indent, block, shape, valid);
    LINE("%spypto.assemble(y, [%s], out)", indent, offset);
}

/* The output's axes for `rows` rows of a block. */
static const char *result_shape(writer *w, const char *rows)
{
    bool has_head_axis = tw_node_output(w->graph, w->node, 0)->shape.rank == 4;
    if (w->order == TW_ROWS_OF_ONE_HEAD)
        return TEXT("1, %s%s, " N, has_head_axis ? "1, " : "", rows, w->a->v_dim);
    return has_head_axis ? TEXT("1, %s, 1, " N, rows, w->a->v_dim) : TEXT("1, 1, %s * " N, rows, w->a->v_dim);
}

static const char *result_offset(writer *w)
{
    const tw_attention *a = w->a;
    bool is_one_head = w->order == TW_ROWS_OF_ONE_HEAD;
    int64_t sets = is_one_head ? a->q_heads : a->kv_heads * a->q_len;
    const char *row = TEXT("i * " N, w->q);
    const char *head = is_one_head
                           ? TEXT("h %% " N, sets)
                           : TEXT("(h %% " N " // " N " * " N " + %s)", sets, a->q_len, a->q_heads / a->kv_heads, row);
    if (tw_node_output(w->graph, w->node, 0)->shape.rank == 4)
        return TEXT("h // " N ", %s, %s, 0", sets, head, w->token);
    return TEXT("h // " N ", %s, %s * " N, sets, w->token, head, a->v_dim);
}

/* A running figure, without the rows that the last block of queries lacks. */
static const char *running(writer *w, const char *name, int64_t columns)
{
    return w->run->cut.rows % w->q ? view(w, &(matrix){name, "0, 0"}, w->q, columns, w->q_left, NULL) : name;
}

static void write_update(writer *w)
{
    const char *top = running(w, "top", 1), *total = running(w, "total", 1),
               *result = running(w, "result", w->a->v_dim);
    LINE("if pypto.is_loop_begin(step):");
    LINE("    top[:] = peak");
    LINE("    total[:] = mass");
    LINE("    result[:] = o");
    LINE("else:");
    LINE("    both = pypto.maximum(%s, peak)", top);
    LINE("    old = pypto.exp(pypto.sub(%s, both))", top);
    LINE("    new = pypto.exp(pypto.sub(peak, both))");
    LINE("    total[:] = pypto.add(pypto.mul(%s, old), pypto.mul(mass, new))", total);
    LINE("    result[:] = pypto.add(pypto.mul(%s, old), pypto.mul(o, new))", result);
    LINE("    top[:] = both");
    LINE("if pypto.is_loop_end(step):");
    const char *y = TEXT("pypto.div(%s, %s)", result, total);
    y = w->a->dtype == TW_FLOAT32 ? y : TEXT("pypto.cast(%s, %s)", y, tw_pypto_dtype_name(w->a->dtype));
    write_store(w, "    ", y, result_shape(w, TEXT(N, w->q)), result_shape(w, w->q_left), result_offset(w));
}

/* This turn's keys or values: a view of them, or the rows that the indices pick. */
static void write_rows(writer *w, const char *name, const matrix *from, int64_t columns)
{
    if (w->a->top_k)
        LINE("%s = pypto.index_select(%s, 0, picked)", name, view(w, from, w->a->kv_len, columns, NULL, NULL));
    else
        LINE("%s = %s", name, view(w, from, w->kv, columns, w->kv_left, NULL));
}

static void write_scores(writer *w, const matrix *q, const matrix *k)
{
    LINE("q = %s", view(w, q, w->q, w->a->head_dim, w->q_left, NULL));
    write_rows(w, "k", k, w->a->head_dim);
    write_tile(w, &w->run->tiles[TW_C1]);
    LINE("s = pypto.matmul(q, k, pypto.DT_FP32, b_trans=True)");
    write_tile(w, &w->run->tiles[TW_V1]);
}

static void open_query_loops(writer *w)
{
    open_loop(w, "h", TEXT("%.0f", w->run->cut.row_sets));
    open_loop(w, "i", TEXT(N, tw_ceil_div(w->run->cut.rows, w->q)));
}

static void write_indexer(writer *w, const matrix *q, const matrix *k)
{
    enum { WEIGHTS = 2 };
    const tw_attention *a = w->a;
    const tw_tensor *given = tw_node_input(w->graph, w->node, WEIGHTS);
    matrix weights =
        flatten(w, "weights", input_name(w, WEIGHTS), given, 1, TEXT("(h * " N " + i) * " N ", 0", a->q_len, w->q));
    open_query_loops(w);
    open_loop(w, "j", end_step(w));
    write_scores(w, q, k);
    LINE("weight = %s", view(w, &weights, w->q, 1, NULL, NULL));
    if (given->dtype != TW_FLOAT32)
        LINE("weight = pypto.cast(weight, pypto.DT_FP32)");
    write_store(w, "", "pypto.sum(pypto.mul(pypto.relu(s), weight), 0, True)", TEXT("1, 1, " N, w->kv),
                TEXT("1, 1, %s", w->kv_left), TEXT("h, i, j * " N, w->kv));
}

static void write_attention(writer *w, const matrix *q, const matrix *k)
{
    const tw_attention *a = w->a;
    matrix v = keys(w, "values", TW_INPUT_V);
    matrix masks = a->mask ? mask(w) : (matrix){0};
    if (a->top_k)
        LINE("indices = pypto.reshape(%s, [" N "], inplace=True)", input_name(w, TW_INPUT_MASK),
             a->batch * a->q_len * a->top_k);
    open_query_loops(w);
    LINE("top = pypto.tensor([" N ", 1], pypto.DT_FP32, \"top\")", w->q);
    LINE("total = pypto.tensor([" N ", 1], pypto.DT_FP32, \"total\")", w->q);
    LINE("result = pypto.tensor([" N ", " N "], pypto.DT_FP32, \"result\")", w->q, a->v_dim);
    const char *first = first_step(w);
    open_loop(w, "step", first ? TEXT("%s - %s", end_step(w), first) : end_step(w));
    LINE("j = %s", first ? TEXT("%s + step", first) : "step");
    if (a->top_k) {
        write_tile(w, &w->run->tiles[TW_V2]);
        LINE("picked = pypto.view(indices, [" N "], [(h // " N " * " N " + h %% " N ") * " N " + j * " N
             "], valid_shape=[%s])",
             w->kv, a->kv_heads * a->q_len, a->q_len, a->q_len, a->top_k, w->kv, w->kv_left);
    }
    write_rows(w, "v", &v, a->v_dim);
    write_scores(w, q, k);
    write_softmax(w, &masks);
    write_tile(w, &w->run->tiles[TW_C2]);
    LINE("o = pypto.matmul(p, v, pypto.DT_FP32)");
    write_tile(w, &w->run->tiles[TW_V2]);
    write_update(w);
}

void tw_pypto_attention_write(const tw_workload *workload, const tw_attention_problem *problem,
                              const tw_attention_run *run, tw_pypto_source *source)
{
    const tw_attention *a = &problem->attention;
    writer *w = &(writer){source,
                          {0},
                          &workload->graph,
                          tw_workload_lead(workload),
                          a,
                          run,
                          problem->order,
                          run->cut.blocks.q,
                          run->cut.blocks.kv};
    w->first_key = a->window && !skips_blocks(w) ? tw_max(a->kv_len - a->q_len + 1 - a->window, 0) : 0;
    w->token = w->order == TW_ROWS_OF_ONE_TOKEN ? TEXT("h %% " N, a->q_len) : TEXT("i * " N, w->q);
    w->q_left = left_of(w, run->cut.rows, w->q, "i");
    w->kv_left = left_of(w, run->cut.keys - w->first_key, w->kv, "j");
    source->needs_loop = true;
    write_tile(w, &(tw_stage){.kind = TW_TILE_BLOCKS, .blocks = run->cut.blocks});
    matrix q = queries(w);
    matrix k = keys(w, "keys", TW_INPUT_K);
    (a->op == TW_OP_ATTENTION_INDEXER ? write_indexer : write_attention)(w, &q, &k);
    tw_arena_deinit(&w->arena);
}
