#include "tiling/tuner/blas.h"

#include <dlfcn.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, TRANSPOSE = 112, LOWER = 122, NOT_UNIT = 131, RIGHT = 142 };

tw_status tw_blas_load(const char *library, tw_blas *out_blas, tw_error *err)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return tw_fail(err, TW_INTERNAL, "tuning needs OpenBLAS (on Debian, the package libopenblas0): %s", dlerror());
    void (*set_thread_count)(int);
    const struct {
        const char *name;
        void *destination;
    } routines[] = {
        {"cblas_sgemm", &out_blas->sgemm}, {"cblas_strmm", &out_blas->strmm},
        {"cblas_sgemv", &out_blas->sgemv}, {"spotrf_", &out_blas->spotrf},
        {"strtri_", &out_blas->strtri},    {"openblas_set_num_threads", &set_thread_count},
    };
    for (size_t i = 0; i < TW_COUNT(routines); i++) {
        void *address = dlsym(handle, routines[i].name);
        if (!address) {
            dlclose(handle);
            return tw_fail(err, TW_INTERNAL, "tuning needs OpenBLAS, but %s has no %s", library, routines[i].name);
        }
        memcpy(routines[i].destination, &address, sizeof address);
    }
    /* The matrices are small, the server has threads of its own, and one thread always sums in the same order. */
    set_thread_count(1);
    return TW_OK;
}

static int transposition(tw_orientation orientation)
{
    return orientation == TW_TRANSPOSED ? TRANSPOSE : NO_TRANSPOSE;
}

void tw_blas_multiply(const tw_blas *blas, float scale, tw_matrix a, tw_orientation a_is, tw_matrix b,
                      tw_orientation b_is, float keep, tw_matrix out)
{
    blas->sgemm(ROW_MAJOR, transposition(a_is), transposition(b_is), (int)out.rows, (int)out.columns,
                (int)(a_is == TW_TRANSPOSED ? a.rows : a.columns), scale, a.cells, (int)a.stride, b.cells,
                (int)b.stride, keep, out.cells, (int)out.stride);
}

void tw_blas_apply(const tw_blas *blas, float scale, tw_matrix a, tw_orientation a_is, const float *x, float keep,
                   float *out)
{
    blas->sgemv(ROW_MAJOR, transposition(a_is), (int)a.rows, (int)a.columns, scale, a.cells, (int)a.stride, x, 1, keep,
                out, 1);
}

bool tw_blas_whitener(const tw_blas *blas, tw_matrix matrix)
{
    /* LAPACK reads by columns, so our lower triangle is its upper one. */
    int size = (int)matrix.rows, stride = (int)matrix.stride, info;
    blas->spotrf("U", &size, matrix.cells, &stride, &info, 1);
    if (info == 0)
        blas->strtri("U", "N", &size, matrix.cells, &stride, &info, 1, 1);
    for (size_t i = 0; i < matrix.rows; i++)
        memset(tw_matrix_row(matrix, i) + i + 1, 0, (matrix.rows - i - 1) * sizeof(float));
    return info == 0;
}

void tw_blas_whiten(const tw_blas *blas, tw_matrix whitener, tw_matrix rows)
{
    blas->strmm(ROW_MAJOR, RIGHT, LOWER, TRANSPOSE, NOT_UNIT, (int)rows.rows, (int)rows.columns, 1, whitener.cells,
                (int)whitener.stride, rows.cells, (int)rows.stride);
}
