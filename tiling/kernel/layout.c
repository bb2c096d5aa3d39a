#include "tiling/kernel/layout.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

const tw_field_type_info tw_field_types[] = {
    [TW_FIELD_U16] = {"uint16_t", 2, 0, UINT16_MAX},
    [TW_FIELD_U32] = {"uint32_t", 4, 0, UINT32_MAX},
    [TW_FIELD_I64] = {"int64_t", 8, INT64_MIN, INT64_MAX},
};

size_t tw_layout_size(const tw_tiling_layout *layout)
{
    size_t size = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        size += tw_field_size(&layout->fields[i]);
    return size;
}

tw_status tw_layout_pack(tw_arena *arena, const tw_tiling_layout *layout, const int64_t *values, size_t value_count,
                         tw_tiling *tiling, tw_error *err)
{
    /* Each number is stored as a whole word, whose high bytes the next overwrites; hence the slack. */
    size_t size = tw_layout_size(layout);
    char *next = tw_arena_alloc(arena, size + sizeof(uint64_t), 1);
    if (!next)
        return tw_fail_memory(err);
    tiling->data = next;
    tiling->data_size = size;

    const int64_t *end = values + value_count;
    for (const tw_tiling_field *field = layout->fields; field < layout->fields + layout->field_count; field++) {
        const tw_field_type_info type = tw_field_types[field->type];
        assert(field->count <= (size_t)(end - values));
        for (const int64_t *last = values + field->count; values < last; values++, next += type.size) {
            if (*values < type.min || *values > type.max)
                return tw_fail(err, TW_UNSUPPORTED, "%s.%s is a %s, and cannot hold %" PRId64, layout->struct_name,
                               field->name, type.c_name, *values);
            uint64_t word = htole64((uint64_t)*values);
            memcpy(next, &word, sizeof word);
        }
    }
    assert(values == end);
    return TW_OK;
}

int64_t tw_field_read(const tw_tiling_field *field, const void *field_data, size_t index)
{
    assert(index < field->count);
    size_t size = tw_field_types[field->type].size;
    uint64_t word = 0;
    memcpy(&word, (const char *)field_data + index * size, size);
    return (int64_t)le64toh(word);
}

int64_t tw_layout_read(const tw_tiling_layout *layout, const tw_tiling *tiling, const char *name, size_t index)
{
    const char *data = tiling->data;
    for (size_t i = 0;; i++) {
        assert(i < layout->field_count);
        if (strcmp(layout->fields[i].name, name) == 0)
            return tw_field_read(&layout->fields[i], data, index);
        data += tw_field_size(&layout->fields[i]);
    }
}

void tw_layout_print_header(const tw_tiling_layout *layout, tw_bytes *out)
{
    const char *name = layout->struct_name;
    tw_bytes_printf(out, "/* Little-endian tiling data. The tiling key: %s */\n", layout->key_meaning);
    tw_bytes_puts(out, "#pragma once\n\n#include <assert.h>\n#include <stdint.h>\n\n#pragma pack(push, 1)\n");
    tw_bytes_printf(out, "typedef struct %s {\n", name);
    for (const tw_tiling_field *field = layout->fields; field < layout->fields + layout->field_count; field++) {
        tw_bytes_printf(out, "    %s %s", tw_field_types[field->type].c_name, field->name);
        if (field->count > 1)
            tw_bytes_printf(out, "[%zu]", field->count);
        if (field->meaning)
            tw_bytes_printf(out, "; /* %s */\n", field->meaning);
        else
            tw_bytes_puts(out, ";\n");
    }
    tw_bytes_printf(out, "} %s;\n#pragma pack(pop)\n\n", name);
    tw_bytes_printf(out, "static_assert(sizeof(%s) == %zu, \"host and kernel must agree\");\n", name,
                    tw_layout_size(layout));
}
