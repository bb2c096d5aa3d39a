/* The figures of a target, by name. Overrides, comparison, the store and the API all walk this table. */
#ifndef TW_PLATFORM_FIGURES_H
#define TW_PLATFORM_FIGURES_H

#include "tiling/core/error.h"
#include "tiling/core/target.h"

typedef enum {
    TW_FIGURE_ARCH,
    TW_FIGURE_CUBE_CORES,
    TW_FIGURE_VECTOR_CORES,
    TW_FIGURE_MEMORY,
    TW_FIGURE_CLOCK,
    TW_FIGURE_HBM_BANDWIDTH,
    TW_FIGURE_L2_BANDWIDTH,
    TW_FIGURE_L0A_RATE,
    TW_FIGURE_L0B_RATE,
    TW_FIGURE_LINK_BANDWIDTH,
    TW_FIGURE_LINK_LATENCY,
    TW_FIGURE_SWITCH_BANDWIDTH,
    TW_FIGURE_BUFFERS, /* Plus a `tw_buffer`. */
    TW_FIGURE_COUNT = TW_FIGURE_BUFFERS + TW_BUFFER_COUNT,
} tw_figure;

const char *tw_figure_name(tw_figure figure);
/* Whether planning needs it to be above 0. */
bool tw_figure_is_needed(tw_figure figure);
/* Every whole figure is small enough to be exact in a double. */
double tw_figure_get(const tw_target *target, tw_figure figure);
/* TW_INVALID for a value outside the figure's range. Keeps the generation in step with the arch. */
tw_status tw_figure_set(tw_target *target, tw_figure figure, double value, tw_error *err);
/* The first figure in which they differ, or TW_FIGURE_COUNT. */
tw_figure tw_figures_compare(const tw_target *a, const tw_target *b);

#endif
