/* Sets of element types, and the casts that PyPTO has between them. */
#ifndef TW_BACKEND_PYPTO_TYPES_H
#define TW_BACKEND_PYPTO_TYPES_H

#include "tiling/core/dtype.h"
#include "tiling/core/target.h"

typedef uint64_t tw_pypto_types;

#define TW_PYPTO_TYPE(dtype) ((tw_pypto_types)1 << (dtype))

typedef struct {
    char text[200];
} tw_pypto_types_string;

/* "float16, bfloat16 or float32", by value so that it can stand in an argument list. */
tw_pypto_types_string tw_pypto_types_text(tw_pypto_types set);

/* The other types that one `pypto.cast` reaches. */
tw_pypto_types tw_pypto_cast_targets(tw_dtype from, const tw_target *target);
/* A type of `wanted` that one cast reaches from `from`, float32 before others; TW_DTYPE_UNSET if there is none. */
tw_dtype tw_pypto_cast_choice(tw_dtype from, tw_pypto_types wanted, const tw_target *target);

#endif
