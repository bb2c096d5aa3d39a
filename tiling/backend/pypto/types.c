#include "tiling/backend/pypto/types.h"

#include <stdio.h>

#include "tiling/backend/pypto/opcodes.h"

#define T(name) TW_PYPTO_TYPE(TW_##name)

static_assert(TW_DTYPE_COUNT <= 64, "a set has one bit a type");

static const struct {
    tw_pypto_types casts, more_casts_on_v2;
} types[TW_DTYPE_COUNT] = {
    [TW_INT4] = {T(FLOAT16)},
    [TW_INT8] = {T(FLOAT16), T(INT16) | T(INT32)},
    [TW_UINT8] = {T(FLOAT16), T(UINT16)},
    [TW_INT16] = {T(FLOAT16) | T(FLOAT32), T(UINT8) | T(INT32) | T(UINT32)},
    [TW_INT32] = {T(FLOAT16) | T(FLOAT32) | T(INT16) | T(INT64), T(UINT8) | T(UINT16)},
    [TW_UINT32] = {0, T(UINT8) | T(INT16) | T(UINT16)},
    [TW_INT64] = {T(FLOAT32) | T(INT32)},
    [TW_FLOAT16] = {T(FLOAT32) | T(INT4) | T(INT8) | T(UINT8) | T(INT16) | T(INT32)},
    [TW_BFLOAT16] = {T(FLOAT32) | T(INT32), T(FLOAT16)},
    [TW_FLOAT32] = {T(FLOAT16) | T(BFLOAT16) | T(INT16) | T(INT32) | T(INT64), T(FLOAT8_E4M3FN) | T(FLOAT8_E5M2)},
    [TW_FLOAT8_E4M3FN] = {0, T(FLOAT32)},
    [TW_FLOAT8_E5M2] = {0, T(FLOAT32)},
};

tw_pypto_types_string tw_pypto_types_text(tw_pypto_types set)
{
    tw_pypto_types_string string = {"no type"};
    size_t length = 0;
    for (tw_dtype dtype = 0; dtype < TW_DTYPE_COUNT && length < sizeof string.text; dtype++) {
        if (!(set & TW_PYPTO_TYPE(dtype)))
            continue;
        set &= ~TW_PYPTO_TYPE(dtype);
        const char *joint = length == 0 ? "" : set ? ", " : " or ";
        length +=
            (size_t)snprintf(string.text + length, sizeof string.text - length, "%s%s", joint, tw_dtype_name(dtype));
    }
    return string;
}

tw_pypto_types tw_pypto_cast_targets(tw_dtype from, const tw_target *target)
{
    if (!tw_pypto_is_v2(target))
        return types[from].casts;
    /* The 950 has no 4-bit integers. */
    return from == TW_INT4 ? 0 : (types[from].casts | types[from].more_casts_on_v2) & ~T(INT4);
}

tw_dtype tw_pypto_cast_choice(tw_dtype from, tw_pypto_types wanted, const tw_target *target)
{
    static const tw_dtype preferred[] = {TW_FLOAT32, TW_INT32, TW_FLOAT16, TW_INT16};
    tw_pypto_types reached = tw_pypto_cast_targets(from, target) & wanted;
    for (size_t i = 0; i < sizeof preferred / sizeof preferred[0]; i++) {
        if (reached & TW_PYPTO_TYPE(preferred[i]))
            return preferred[i];
    }
    return TW_DTYPE_UNSET;
}
