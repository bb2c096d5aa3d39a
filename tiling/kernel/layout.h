/* Tiling data by its layout: from numbers to bytes, back again, and as a C header. */
#ifndef TW_KERNEL_LAYOUT_H
#define TW_KERNEL_LAYOUT_H

#include "tiling/core/bytes.h"
#include "tiling/kernel/tiler.h"

typedef struct {
    const char *c_name;
    size_t size;
    int64_t min, max;
} tw_field_type_info;

/* By `tw_field_type`. */
extern const tw_field_type_info tw_field_types[];

static inline size_t tw_field_size(const tw_tiling_field *field)
{
    return field->count * tw_field_types[field->type].size;
}

size_t tw_layout_size(const tw_tiling_layout *layout);

/*
 * Sets the tiling's data from one number for each element of each field, in order. TW_UNSUPPORTED if a number does
 * not fit its field.
 *
 *     const int64_t values[] = {m, n, k};
 *     return tw_layout_pack(arena, &layout, values, TW_COUNT(values), out_tiling, err);
 */
tw_status tw_layout_pack(tw_arena *arena, const tw_tiling_layout *layout, const int64_t *values, size_t value_count,
                         tw_tiling *tiling, tw_error *err);
/* Element `index` of the field whose bytes start at `field_data`. */
int64_t tw_field_read(const tw_tiling_field *field, const void *field_data, size_t index);
/* Element `index` of the field of that name, which must exist. */
int64_t tw_layout_read(const tw_tiling_layout *layout, const tw_tiling *tiling, const char *name, size_t index);
/* A header, for C or C++, that declares the struct. */
void tw_layout_print_header(const tw_tiling_layout *layout, tw_bytes *out);

#endif
