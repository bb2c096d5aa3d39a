/* The CPU time of an exact search of each distinct convolution of ResNet-50. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "platform/catalogue.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/conv/search.h"

#define REPEATS 5

typedef struct {
    int64_t cin, cout, side, kernel, stride;
} layer;

static const layer resnet50[] = {
    {3, 64, 224, 7, 2},     {64, 64, 56, 1, 1},   {64, 64, 56, 3, 1},    {64, 256, 56, 1, 1},   {256, 64, 56, 1, 1},
    {256, 128, 56, 1, 1},   {128, 128, 56, 3, 2}, {128, 512, 28, 1, 1},  {256, 512, 56, 1, 2},  {512, 128, 28, 1, 1},
    {128, 128, 28, 3, 1},   {512, 256, 28, 1, 1}, {256, 256, 28, 3, 2},  {256, 1024, 14, 1, 1}, {512, 1024, 28, 1, 2},
    {1024, 256, 14, 1, 1},  {256, 256, 14, 3, 1}, {1024, 512, 14, 1, 1}, {512, 512, 14, 3, 2},  {512, 2048, 7, 1, 1},
    {1024, 2048, 14, 1, 2}, {2048, 512, 7, 1, 1}, {512, 512, 7, 3, 1},
};

static tw_conv conv_of(const layer *l, int64_t batch, tw_dtype dtype)
{
    tw_conv_axis axis = {l->side, l->kernel, l->side / l->stride, l->stride, 1, l->kernel / 2, l->kernel / 2};
    return (tw_conv){batch, 1, l->cin, l->cout, l->cin, {{1, 1, 1, 1, 1, 0, 0}, axis, axis}, dtype, true};
}

/* The least of several runs; infinite if the search fails or is cut short. */
static double search_ms(const tw_conv *conv, const tw_target *target, size_t limit)
{
    double least_ms = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        tw_arena arena = {0};
        tw_options options;
        tw_error err;
        clock_t start = clock();
        tw_conv_model model = tw_conv_ascendc_model(conv, target);
        if (tw_conv_search(&model, &arena, limit, &options, &err) == TW_OK && !options.cut_short)
            least_ms = fmin(least_ms, (double)(clock() - start) * 1e3 / CLOCKS_PER_SEC);
        tw_arena_deinit(&arena);
    }
    return least_ms;
}

static void report(const char *chip, const tw_target *target, tw_dtype dtype, int64_t batch, size_t limit)
{
    double total_ms = 0, worst_ms = 0;
    for (size_t i = 0; i < TW_COUNT(resnet50); i++) {
        tw_conv conv = conv_of(&resnet50[i], batch, dtype);
        double ms = search_ms(&conv, target, limit);
        total_ms += ms;
        worst_ms = fmax(worst_ms, ms);
    }
    printf("%-17s %-8s %5" PRId64 " %7zu %10.2f %9.2f\n", chip, tw_dtype_name(dtype), batch, limit, worst_ms, total_ms);
}

int main(void)
{
    static const char *const chips[] = {"Ascend910B1", "Ascend950PR_9579"};
    printf("%-17s %-8s %5s %7s %10s %9s\n", "platform", "type", "batch", "options", "slowest ms", "all 23 ms");
    for (size_t i = 0; i < TW_COUNT(chips); i++) {
        tw_platform platform;
        tw_error err;
        if (tw_catalogue_find(chips[i], &platform, &err) != TW_OK) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
        for (int variant = 0; variant < 8; variant++)
            report(chips[i], &platform.target, variant & 4 ? TW_FLOAT32 : TW_FLOAT16, variant & 2 ? 32 : 1,
                   variant & 1 ? 10 : 1);
    }
    return 0;
}
