/* CPU time of the exact matmul search, over shapes from one element to 2^31 a side. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "platform/catalogue.h"
#include "tiling/core/arithmetic.h"
#include "tiling/core/random.h"
#include "tiling/evidence/accuracy.h"
#include "tiling/kernel/matmul/options.h"

#define SHAPES 1000

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static tw_matmul random_product(tw_random *random)
{
    static const tw_dtype types[][2] = {{TW_FLOAT16, TW_FLOAT16}, {TW_FLOAT32, TW_FLOAT32}, {TW_INT8, TW_INT32}};
    const tw_dtype *type = types[tw_random_int(random, 0, TW_COUNT(types) - 1)];
    double most = tw_random_int(random, 0, 9) ? 65535 : INT32_MAX;
    tw_matmul matmul = {.batch = 1, .a_batch = 1, .b_batch = 1, .rank = 2, .dtype = type[0], .out_dtype = type[1]};

    matmul.m = (int64_t)pow(most, tw_random_unit(random));
    matmul.k = (int64_t)pow(most, tw_random_unit(random));
    matmul.n = (int64_t)pow(most, tw_random_unit(random));
    matmul.transpose_b = tw_random_int(random, 0, 1);
    return matmul;
}

/* The least of three runs, which leaves out what other processes did to the caches. */
static tw_status time_search(const tw_matmul *matmul, const tw_target *target, size_t limit, double *out_us,
                             tw_error *err)
{
    *out_us = INFINITY;
    for (int run = 0; run < 3; run++) {
        tw_arena arena = {0};
        tw_options options;
        double start_us = cpu_us();
        tw_status status = tw_matmul_search_options(matmul, target, &arena, limit, &options, err);
        *out_us = fmin(*out_us, cpu_us() - start_us);
        tw_arena_deinit(&arena);
        TW_TRY(status);
    }
    return TW_OK;
}

static tw_status report(const char *name, size_t limit, tw_error *err)
{
    tw_platform platform;
    tw_random random = {0};
    tw_matmul slowest = {0};
    double times_us[SHAPES], most_us = 0;

    TW_TRY(tw_catalogue_find(name, &platform, err));
    for (size_t i = 0; i < SHAPES; i++) {
        tw_matmul matmul = random_product(&random);
        TW_TRY(time_search(&matmul, &platform.target, limit, &times_us[i], err));
        if (times_us[i] > most_us) {
            most_us = times_us[i];
            slowest = matmul;
        }
    }
    printf("%-17s best %2zu: median %4.0f us, 99th percentile %4.0f us, slowest %4.0f us (%" PRId64 " x %" PRId64
           " x %" PRId64 " %s)\n",
           name, limit, tw_quantile(times_us, SHAPES, 0.5), tw_quantile(times_us, SHAPES, 0.99), most_us, slowest.m,
           slowest.k, slowest.n, tw_dtype_name(slowest.dtype));
    return TW_OK;
}

int main(void)
{
    static const char *const names[] = {"Ascend910B1", "Ascend950PR_9579"};
    tw_error err;

    for (size_t i = 0; i < TW_COUNT(names); i++) {
        if (report(names[i], 1, &err) != TW_OK || report(names[i], 10, &err) != TW_OK) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
    }
    return 0;
}
