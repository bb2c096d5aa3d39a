/* How a kernel's pipes add up to its time. Every tiler ends its costing here. */
#ifndef TW_COST_PIPELINE_H
#define TW_COST_PIPELINE_H

#include "tiling/core/dtype.h"
#include "tiling/cost/memory.h"
#include "tiling/cost/prediction.h"

/* One pass of the cores over their tiles. Most kernels are one stage; all cores meet between two. */
typedef struct {
    tw_unit unit;
    double pipe_cycles[TW_PIPE_COUNT]; /* Busy time on the busiest core; for copies, from `tw_copy_cycles`. */
    bool is_serial[TW_PIPE_COUNT];     /* The pipe has no second buffer to work on, so the others wait for it. */
    double idle_cycles[TW_PIPE_COUNT]; /* Its wait before its first step and after its last, if `steps` is infinite. */
    double steps;                      /* That the pipes hand on; one of them fills and drains the pipeline. */
    tw_traffic traffic;
} tw_timed_stage;

/* Multiply-adds that one cube core does in a cycle at its peak. */
double tw_cube_macs_per_cycle(const tw_target *target, tw_dtype dtype);
/* The time of `flops` at the peak of all cube cores. */
double tw_cube_peak_us(const tw_target *target, tw_dtype dtype, double flops);
/* To pass that many bytes of A and of B from L1 to L0. */
double tw_cube_l0_cycles(const tw_target *target, double a_bytes, double b_bytes);

double tw_launch_us(const tw_target *target, tw_unit unit, int64_t cores);
/* Without the launch. Never falls as a pipe or the traffic grows, nor rises with `steps`. */
double tw_stage_us(const tw_target *target, const tw_timed_stage *stage);

/*
 * Fills in time, range, bound, launch, pipes, roofline and memory_bytes. The caller has set `basis` and `block_dim`,
 * and owns the other fields. `peak_compute_us` is the arithmetic at the chip's peak, or 0. The time is the launch on
 * the first stage's unit, plus each `tw_stage_us`, plus the barriers, and never less than the roofline.
 */
void tw_prediction_finish(const tw_target *target, const tw_timed_stage *stages, size_t stage_count,
                          double peak_compute_us, tw_prediction *prediction);
/* From its time and basis. The spread is that of the measurements, if there are any. */
void tw_prediction_set_range(tw_prediction *prediction, double fitted_spread);
/* Adds a start-up that is the same for every config of a workload, and so can follow their ranking. */
void tw_prediction_delay(tw_prediction *prediction, double setup_us);

#endif
