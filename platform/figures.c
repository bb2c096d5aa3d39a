#include "platform/figures.h"

#include <math.h>

#include "platform/generation.h"

typedef struct {
    const char *name; /* Buffers have theirs in `tw_buffer_names`. */
    size_t offset;
    bool is_whole;
    bool is_needed;
    double max; /* Far above any real chip, and low enough to keep searches short and sizes from overflowing. */
} figure_info;

#define FIELD(name) #name, offsetof(tw_target, name)
#define BUFFER(buffer) NULL, offsetof(tw_target, buffer_bytes[buffer]), true

/* A smaller rate would make a predicted time overflow. */
static const double least_real = 0.001;

static const figure_info figures[TW_FIGURE_COUNT] = {
    [TW_FIGURE_ARCH] = {FIELD(arch), true, true, 999999},
    [TW_FIGURE_CUBE_CORES] = {FIELD(cube_cores), true, true, 4096},
    [TW_FIGURE_VECTOR_CORES] = {FIELD(vector_cores), true, true, 4096},
    [TW_FIGURE_MEMORY] = {FIELD(memory_bytes), true, false, 0x1p48},
    [TW_FIGURE_CLOCK] = {FIELD(clock_mhz), false, true, 1e5},
    [TW_FIGURE_HBM_BANDWIDTH] = {FIELD(hbm_gb_per_s), false, true, 1e9},
    [TW_FIGURE_L2_BANDWIDTH] = {FIELD(l2_gb_per_s), false, true, 1e9},
    [TW_FIGURE_L0A_RATE] = {FIELD(l1_to_l0a_bytes_per_cycle), false, true, 1e6},
    [TW_FIGURE_L0B_RATE] = {FIELD(l1_to_l0b_bytes_per_cycle), false, true, 1e6},
    [TW_FIGURE_LINK_BANDWIDTH] = {FIELD(link_gb_per_s), false, true, 1e9},
    [TW_FIGURE_LINK_LATENCY] = {FIELD(link_latency_us), false, false, 1e6},
    [TW_FIGURE_SWITCH_BANDWIDTH] = {FIELD(switch_gb_per_s), false, false, 1e9},
    [TW_FIGURE_BUFFERS + TW_UB] = {BUFFER(TW_UB), true, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_L1] = {BUFFER(TW_L1), true, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_L0A] = {BUFFER(TW_L0A), true, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_L0B] = {BUFFER(TW_L0B), true, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_L0C] = {BUFFER(TW_L0C), true, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_BT] = {BUFFER(TW_BT), false, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_FB] = {BUFFER(TW_FB), false, 0x1p30},
    [TW_FIGURE_BUFFERS + TW_L2] = {BUFFER(TW_L2), false, 0x1p40},
};

const char *tw_figure_name(tw_figure figure)
{
    return figure >= TW_FIGURE_BUFFERS ? tw_buffer_names[figure - TW_FIGURE_BUFFERS] : figures[figure].name;
}

bool tw_figure_is_needed(tw_figure figure)
{
    return figures[figure].is_needed;
}

double tw_figure_get(const tw_target *target, tw_figure figure)
{
    const void *field = (const char *)target + figures[figure].offset;
    return figures[figure].is_whole ? (double)*(const int64_t *)field : *(const double *)field;
}

tw_status tw_figure_set(tw_target *target, tw_figure figure, double value, tw_error *err)
{
    const figure_info *info = &figures[figure];
    double least = info->is_whole ? 1 : least_real;
    bool is_in_range = value == 0 || (value >= least && value <= info->max);
    if (!is_in_range || (info->is_whole && value != floor(value)))
        return tw_fail(err, TW_INVALID, "%s must be a %snumber from %g to %.0f, not %.15g", tw_figure_name(figure),
                       info->is_whole ? "whole " : "", least, info->max, value);
    void *field = (char *)target + info->offset;
    if (info->is_whole)
        *(int64_t *)field = (int64_t)value;
    else
        *(double *)field = fabs(value); /* Not -0. */
    target->generation = tw_generation_of_arch(target->arch);
    return TW_OK;
}

tw_figure tw_figures_compare(const tw_target *a, const tw_target *b)
{
    tw_figure figure = 0;
    while (figure < TW_FIGURE_COUNT && tw_figure_get(a, figure) == tw_figure_get(b, figure))
        figure++;
    return figure;
}
