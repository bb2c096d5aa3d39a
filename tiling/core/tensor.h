/* Shapes, and tensors as descriptions without data. */
#ifndef TW_CORE_TENSOR_H
#define TW_CORE_TENSOR_H

#include "tiling/core/dtype.h"

#define TW_MAX_RANK 8
#define TW_MAX_EXTENT (INT64_C(1) << 40)
/* Low enough that a tensor's bytes are exact in a double, and so in JSON. */
#define TW_MAX_ELEMENTS (INT64_C(1) << 48)

typedef struct {
    size_t rank;
    int64_t dims[TW_MAX_RANK]; /* Each may be 0. */
} tw_shape;

/* How a tensor lies in device memory: row-major, or in the cube unit's fractal blocks. */
typedef enum { TW_FORMAT_ND, TW_FORMAT_NZ } tw_format;

typedef struct {
    tw_shape shape;
    tw_dtype dtype;
    tw_format format;
} tw_tensor;

/* A shape spelt "[2, 3]", by value so that it can stand in an argument list: `tw_shape_text(&shape).text`. */
typedef struct {
    char text[TW_MAX_RANK * 22 + 3];
} tw_shape_string;

/* TW_INVALID unless the extents and their product (zeros left out) are within the limits above. */
tw_status tw_shape_check(const tw_shape *shape, tw_error *err);
bool tw_shape_equal(const tw_shape *a, const tw_shape *b);
tw_shape_string tw_shape_text(const tw_shape *shape);

/* These need a shape that passed `tw_shape_check`, and then cannot overflow. */
int64_t tw_shape_product(const tw_shape *shape, size_t first_axis, size_t end_axis);
int64_t tw_shape_elements(const tw_shape *shape);
int64_t tw_tensor_bytes(const tw_tensor *tensor);

#endif
