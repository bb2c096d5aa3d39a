/* What the tests of tiles share. */
#ifndef TW_TESTS_TILE_SUPPORT_H
#define TW_TESTS_TILE_SUPPORT_H

#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/kernel/conv/rules.h"

/* The rule ids, with spaces between. */
static inline const char *test_rules(const tw_findings *findings)
{
    const char *text = "";
    for (size_t i = 0; i < findings->count; i++)
        text = tw_arena_printf(test_arena, "%s%s%s", text, i ? " " : "", findings->items[i].rule);
    return text;
}

static inline tw_conv_axis test_axis(int64_t input, int64_t kernel, int64_t stride, int64_t dilation, int64_t pad_begin,
                                     int64_t pad_end)
{
    int64_t output = (input + pad_begin + pad_end - (kernel - 1) * dilation - 1) / stride + 1;
    return (tw_conv_axis){input, kernel, output, stride, dilation, pad_begin, pad_end};
}

/* Of one pixel, until the caller sets its axes. */
static inline tw_conv test_conv(tw_dtype dtype, int64_t cin, int64_t cout, int64_t groups)
{
    tw_conv_axis point = test_axis(1, 1, 1, 1, 0, 0);
    return (tw_conv){1, groups, cin, cout, cin / groups, {point, point, point}, .dtype = dtype};
}

#endif
