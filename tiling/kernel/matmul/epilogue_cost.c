#include "tiling/kernel/matmul/epilogue_cost.h"

#include <assert.h>
#include <string.h>

/* No public measurement covers a kernel that uses both kinds of core. */
static void finish(const tw_matmul_run *run, const tw_timed_stage *stages, size_t count, tw_prediction *prediction)
{
    const tw_target *target = run->blocks.target;
    prediction->basis = TW_BASIS_UNVALIDATED;
    tw_prediction_finish(target, stages, count, tw_matmul_peak_us(run->blocks.matmul, target, prediction->flops),
                         prediction);
}

/* What the vector cores do with the memory system to themselves. */
static tw_timed_stage vector_side(const tw_timed_stage *tail, double share, double product_bytes)
{
    double loaded_bytes = tail->traffic.moved_bytes - tail->traffic.written_bytes;
    tw_timed_stage side = *tail;

    for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++)
        side.pipe_cycles[pipe] *= share;
    side.pipe_cycles[TW_PIPE_MTE2] *= 1 - product_bytes / tw_larger(loaded_bytes, product_bytes);
    side.steps *= share;
    side.traffic = (tw_traffic){0};
    return side;
}

tw_prediction tw_epilogue_predict_ub(const tw_matmul_run *run, const tw_timed_stage *tail, double share, int64_t copies)
{
    const tw_target *target = run->blocks.target;
    tw_prediction prediction = tw_matmul_predict(run);
    tw_timed_stage stages[2];

    (void)tw_matmul_stages(&run->blocks, &run->depths, stages);
    /* Both kinds of core share L2 and HBM, so their traffic is added up, less the product's way out and back in. */
    tw_traffic *traffic = &stages[0].traffic;
    double product_bytes = traffic->written_bytes;
    traffic->read_bytes += tw_larger(tail->traffic.read_bytes - product_bytes, 0);
    traffic->moved_bytes += tail->traffic.moved_bytes - 2 * product_bytes;
    traffic->written_bytes = tail->traffic.written_bytes;

    tw_timed_stage side = vector_side(tail, share, product_bytes);
    tw_matmul_append_vector_pipe(&stages[0], tw_stage_us(target, &side) * target->clock_mhz, (double)prediction.waves);
    /* With one buffer, they also wait while the FixPipe refills it. */
    if (copies == 1)
        stages[0].idle_cycles[TW_PIPE_VECTOR] += stages[0].pipe_cycles[TW_PIPE_FIXPIPE];
    finish(run, stages, 1, &prediction);
    prediction.pipe_us[TW_PIPE_VECTOR] = side.pipe_cycles[TW_PIPE_VECTOR] / target->clock_mhz;
    prediction.pipe_us[TW_PIPE_MTE3] = side.pipe_cycles[TW_PIPE_MTE3] / target->clock_mhz;
    return prediction;
}

tw_prediction tw_epilogue_predict_gm(const tw_matmul_run *run, const tw_timed_stage *tail, size_t tail_count)
{
    tw_prediction prediction = tw_matmul_predict(run);
    tw_timed_stage stages[2 + TW_MAX_TAIL_STAGES];
    size_t count = tw_matmul_stages(&run->blocks, &run->depths, stages);

    assert(tail_count <= TW_MAX_TAIL_STAGES);
    memcpy(stages + count, tail, tail_count * sizeof *tail);
    finish(run, stages, count + tail_count, &prediction);
    return prediction;
}
