#include "tiling/core/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

tw_status tw_shape_check(const tw_shape *shape, tw_error *err)
{
    assert(shape->rank <= TW_MAX_RANK);
    int64_t elements = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->dims[axis];
        if (extent < 0 || extent > TW_MAX_EXTENT)
            return tw_fail(err, TW_INVALID, "axis %zu of shape %s must be from 0 to 2^40", axis,
                           tw_shape_text(shape).text);
        elements = tw_saturating_mul(elements, tw_max(extent, 1));
    }
    if (elements > TW_MAX_ELEMENTS)
        return tw_fail(err, TW_INVALID, "shape %s is past the limit of 2^48 elements", tw_shape_text(shape).text);
    return TW_OK;
}

bool tw_shape_equal(const tw_shape *a, const tw_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

tw_shape_string tw_shape_text(const tw_shape *shape)
{
    tw_shape_string string = {"["};
    size_t length = 1;
    for (size_t axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(string.text + length, sizeof string.text - length, "%s%" PRId64, axis ? ", " : "",
                                   shape->dims[axis]);
    string.text[length] = ']';
    return string;
}

int64_t tw_shape_product(const tw_shape *shape, size_t first_axis, size_t end_axis)
{
    int64_t product = 1;
    for (size_t axis = first_axis; axis < end_axis; axis++)
        product *= shape->dims[axis];
    return product;
}

int64_t tw_shape_elements(const tw_shape *shape)
{
    return tw_shape_product(shape, 0, shape->rank);
}

int64_t tw_tensor_bytes(const tw_tensor *tensor)
{
    return tw_ceil_div(tw_shape_elements(&tensor->shape) * tw_dtypes[tensor->dtype].bits, 8);
}
