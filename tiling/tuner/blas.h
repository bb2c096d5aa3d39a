/*
 * The few BLAS and LAPACK routines that the search needs. OpenBLAS is loaded when a search is first prepared, so a
 * server that runs none pays neither its start-up time nor its memory.
 */
#ifndef TW_TUNER_BLAS_H
#define TW_TUNER_BLAS_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

#define TW_BLAS_LIBRARY "libopenblas.so.0"

/* One row after another, `stride` apart. */
typedef struct {
    float *cells;
    size_t rows, columns, stride;
} tw_matrix;

static inline float *tw_matrix_row(tw_matrix matrix, size_t row)
{
    return matrix.cells + row * matrix.stride;
}

/* A view of `rows` rows from `first_row`, cut to their first `columns`. */
static inline tw_matrix tw_matrix_slice(tw_matrix matrix, size_t first_row, size_t rows, size_t columns)
{
    return (tw_matrix){tw_matrix_row(matrix, first_row), rows, columns, matrix.stride};
}

/* Zeroed. False when memory runs out. */
static inline bool tw_matrix_init(tw_matrix *matrix, tw_arena *arena, size_t rows, size_t columns)
{
    *matrix = (tw_matrix){tw_arena_alloc(arena, rows, columns * sizeof(float)), rows, columns, columns};
    return matrix->cells != NULL;
}

/* Any thread may use it. */
typedef struct {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float *a,
                  int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*strmm)(int order, int side, int triangle, int transpose, int diagonal, int m, int n, float alpha,
                  const float *a, int lda, float *b, int ldb);
    void (*sgemv)(int order, int transpose, int m, int n, float alpha, const float *a, int lda, const float *x,
                  int x_step, float beta, float *y, int y_step);
    void (*spotrf)(const char *triangle, const int *n, float *a, const int *lda, int *info, size_t triangle_length);
    void (*strtri)(const char *triangle, const char *diagonal, const int *n, float *a, const int *lda, int *info,
                   size_t triangle_length, size_t diagonal_length);
} tw_blas;

/* The library stays loaded for the life of the process. */
tw_status tw_blas_load(const char *library, tw_blas *out_blas, tw_error *err);

typedef enum { TW_AS_IS, TW_TRANSPOSED } tw_orientation;

/* out = scale * a * b + keep * out */
void tw_blas_multiply(const tw_blas *blas, float scale, tw_matrix a, tw_orientation a_is, tw_matrix b,
                      tw_orientation b_is, float keep, tw_matrix out);
/* out = scale * a * x + keep * out */
void tw_blas_apply(const tw_blas *blas, float scale, tw_matrix a, tw_orientation a_is, const float *x, float keep,
                   float *out);
/*
 * Turns a symmetric matrix, of which it reads the lower triangle, into the lower triangular W for which the inverse
 * is W'W. False if the matrix is not positive definite.
 */
bool tw_blas_whitener(const tw_blas *blas, tw_matrix matrix);
/* Replaces each row r by W r. */
void tw_blas_whiten(const tw_blas *blas, tw_matrix whitener, tw_matrix rows);

#endif
