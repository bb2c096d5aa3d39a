/* A cache-blocked float32 matmul that times itself. Usage: matmul SIZE BLOCK_M BLOCK_K BLOCK_N */
#define _POSIX_C_SOURCE 200809L /* NOLINT: the standard's own way to ask for clock_gettime. */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TIMED_RUNS = 3, MAX_SIZE = 8192 };

typedef struct {
    long size, block_m, block_k, block_n;
    float *a, *b, *c;
} problem;

static long least(long a, long b)
{
    return a < b ? a : b;
}

static void add_scaled_row(float *restrict sum, const float *restrict row, float scale, long length)
{
    for (long j = 0; j < length; j++)
        sum[j] += scale * row[j];
}

/* One block of B is read by every row of the block of A, so it pays for that to stay in a cache. */
static void multiply_block(const problem *p, long m0, long k0, long n0)
{
    long size = p->size, width = least(p->block_n, size - n0);
    for (long m = m0; m < least(m0 + p->block_m, size); m++) {
        for (long k = k0; k < least(k0 + p->block_k, size); k++)
            add_scaled_row(p->c + m * size + n0, p->b + k * size + n0, p->a[m * size + k], width);
    }
}

static void multiply(const problem *p)
{
    memset(p->c, 0, (size_t)(p->size * p->size) * sizeof *p->c);
    for (long m0 = 0; m0 < p->size; m0 += p->block_m) {
        for (long k0 = 0; k0 < p->size; k0 += p->block_k) {
            for (long n0 = 0; n0 < p->size; n0 += p->block_n)
                multiply_block(p, m0, k0, n0);
        }
    }
}

/* Checks one element in each row and column. The inputs are small integers, so the sums are exact. */
static bool is_right(const problem *p)
{
    for (long i = 0; i < p->size; i++) {
        float expected = 0;
        for (long k = 0; k < p->size; k++)
            expected += p->a[i * p->size + k] * p->b[k * p->size + i];
        if (p->c[i * p->size + i] != expected)
            return false;
    }
    return true;
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void measure(const problem *p)
{
    for (long i = 0; i < p->size * p->size; i++) {
        p->a[i] = (float)(i % 7 - 3);
        p->b[i] = (float)(i % 5 - 2);
    }
    multiply(p); /* Also warms up. */
    if (!is_right(p)) {
        puts("status: wrong_result");
        return;
    }
    for (int run = 0; run < TIMED_RUNS; run++) {
        double start_us = now_us();
        multiply(p);
        printf("time_us: %.3f\n", now_us() - start_us);
    }
}

int main(int argc, char **argv)
{
    long numbers[4] = {0};
    for (int i = 0; i < 4; i++) {
        numbers[i] = argc == 5 ? strtol(argv[i + 1], NULL, 10) : 0;
        if (numbers[i] < 1 || numbers[i] > MAX_SIZE) {
            fprintf(stderr, "usage: matmul SIZE BLOCK_M BLOCK_K BLOCK_N, each from 1 to %d\n", MAX_SIZE);
            return EXIT_FAILURE;
        }
    }
    size_t elements = (size_t)(numbers[0] * numbers[0]);
    float *memory = calloc(3 * elements, sizeof *memory);
    if (!memory) {
        perror("matmul");
        return EXIT_FAILURE;
    }
    measure(
        &(problem){numbers[0], numbers[1], numbers[2], numbers[3], memory, memory + elements, memory + 2 * elements});
    free(memory);
    return EXIT_SUCCESS;
}
