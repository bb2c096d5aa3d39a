#include "tiling/kernel/matmul/pypto_epilogue.h"

#include <math.h>

#include "tiling/backend/pypto/nodes.h"
#include "tiling/backend/pypto/vec_rules.h"
#include "tiling/backend/pypto/vec_work.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/matmul/epilogue.h"
#include "tiling/kernel/matmul/pypto_cost.h"

/* The workload with the matmul, and the views that only it needs, moved to the front. Gives where the rest starts. */
static tw_status put_matmul_first(tw_arena *arena, const tw_workload *workload, tw_bound_graph *out_graph,
                                  size_t *out_first, tw_error *err)
{
    const tw_bound_graph *graph = &workload->graph;
    const bool *is_tail = tw_epilogue_tail_nodes(arena, workload);
    tw_node *nodes = TW_NEW(arena, tw_node, graph->node_count);
    tw_value *values = tw_arena_copy(arena, graph->values, graph->value_count, sizeof *values);
    size_t count = 0;

    if (!is_tail || !nodes || !values)
        return tw_fail_memory(err);
    for (int turn = 0; turn < 2; turn++) {
        *out_first = count;
        for (size_t n = 0; n < graph->node_count; n++) {
            if (is_tail[n] != turn)
                continue;
            values[graph->nodes[n].outputs[0]].producer = count;
            nodes[count++] = graph->nodes[n];
        }
    }
    *out_graph = *graph;
    out_graph->nodes = nodes;
    out_graph->values = values;
    return TW_OK;
}

tw_status tw_pypto_epilogue_of(const tw_tiling_context *context, tw_arena *arena, tw_pypto_epilogue *out_epilogue,
                               tw_error *err)
{
    tw_bound_graph graph;
    size_t first;

    (void)tw_workload_matmul(context->workload, &out_epilogue->matmul);
    TW_TRY(put_matmul_first(arena, context->workload, &graph, &first, err));
    return tw_pypto_chain_of_nodes(&out_epilogue->chain, arena, context->target, &graph, first, graph.node_count, err);
}

/* Along one axis, the blocks that a tile lies in, on average. */
static double blocks_under(int64_t tile, int64_t block, int64_t extent)
{
    bool is_aligned = tile % block == 0 || block % tile == 0 || tile >= extent;
    double ratio = (double)tw_min(tile, extent) / (double)block;

    return tw_smaller(is_aligned ? ceil(ratio) : ratio + 1, (double)tw_ceil_div(extent, block));
}

/* Makes the first vector tasks wait for the blocks that they read. PyPTO merges those that read the same ones. */
static void follow_blocks(const tw_pypto_epilogue *epilogue, const tw_cube_tile *cube, const tw_vec_tile *vec,
                          double block_tasks, tw_pypto_tasks *tasks)
{
    const tw_matmul *matmul = &epilogue->matmul;
    const tw_shape *extents = &epilogue->chain.extents;
    int64_t rows = 1, columns = vec->shape.dims[extents->rank - 1];

    for (size_t axis = 0; axis + 1 < extents->rank; axis++)
        rows *= tw_min(vec->shape.dims[axis], extents->dims[axis]);
    tasks->awaited =
        blocks_under(rows, cube->m_l0, matmul->batch * matmul->m) * blocks_under(columns, cube->n_l0, matmul->n);

    double a_core = floor(tasks->count / (double)epilogue->chain.target->vector_cores);
    double merged = tw_larger(tw_smaller(a_core, floor(tasks->count * tasks->awaited / block_tasks)), 1);
    tasks->count = ceil(tasks->count / merged);
    tasks->steps = merged * tw_larger(tasks->steps, 1);
    for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++)
        tasks->pipe_cycles[pipe] *= merged;
}

tw_prediction tw_pypto_epilogue_predict(const tw_pypto_epilogue *epilogue, const tw_cube_tile *cube,
                                        const tw_vec_tile *vec, bool *out_spills)
{
    const tw_matmul *matmul = &epilogue->matmul;
    const tw_target *target = epilogue->chain.target;
    tw_pypto_tasks sets[TW_PYPTO_MATMUL_SETS + TW_PYPTO_MAX_PASSES];
    size_t count = tw_pypto_matmul_tasks(matmul, target, cube, &(tw_pypto_matmul_setting){0}, sets);
    tw_pypto_tasks *writer = &sets[count - 1], *reader = &sets[count];
    double product_bytes = tw_matmul_total_rows(matmul) * (double)(matmul->n * tw_dtype_bytes(matmul->out_dtype));
    tw_pypto_vec_work work;

    tw_pypto_vec_work_of(&epilogue->chain, vec, &work);
    for (size_t pass = 0; pass < work.pass_count; pass++)
        sets[count++] = work.passes[pass];
    follow_blocks(epilogue, cube, vec, writer->count, reader);
    /* Each part of the product is read soon after it is written, while L2 still holds it. */
    reader->traffic.moved_bytes =
        tw_larger(reader->traffic.moved_bytes, reader->traffic.read_bytes + reader->traffic.written_bytes);
    reader->traffic.read_bytes = tw_larger(reader->traffic.read_bytes - product_bytes, 0);
    reader->traffic.fresh_bytes = tw_smaller(reader->traffic.fresh_bytes, reader->traffic.read_bytes);

    tw_prediction prediction = tw_pypto_matmul_predict(matmul, target, cube, sets, count);
    prediction.flops += work.flops;
    prediction.buffer_bytes[TW_UB] = tw_min(work.live_bytes, target->buffer_bytes[TW_UB]);
    prediction.workspace_bytes =
        tw_saturated((double)prediction.workspace_bytes + product_bytes + work.workspace_bytes);
    *out_spills = tw_pypto_vec_spills(&epilogue->chain, &work);
    return prediction;
}

tw_vec_tile tw_pypto_epilogue_tile_of_block(const tw_pypto_epilogue *epilogue, const tw_cube_tile *cube, int64_t pieces)
{
    int64_t columns = tw_round_up(tw_min(cube->n_l0, epilogue->matmul.n), tw_pypto_vec_row_step(&epilogue->chain));
    return (tw_vec_tile){tw_epilogue_slab(&epilogue->chain.extents, tw_ceil_div(cube->m_l0, pieces), columns)};
}
