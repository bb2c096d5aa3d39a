#include "server/formats/option_json.h"

#include <sodium.h>
#include <stdlib.h>

#include "server/formats/config_json.h"
#include "tiling/config/text.h"
#include "tiling/kernel/launch.h"
#include "tiling/kernel/layout.h"

void tw_put_config_forms(tw_bytes *out, const tw_config *config, const tw_python *python)
{
    tw_bytes text = {0};
    tw_put_config(out, "config", config);
    tw_put_string(out, "python", python->text);
    if (python->why_not)
        tw_put_string(out, "why_no_python", python->why_not);
    tw_config_print(config, &text);
    tw_put_string(out, "text", text.data);
    out->failed |= text.failed;
    tw_bytes_deinit(&text);
}

void tw_put_config_fields(tw_bytes *out, const tw_tiling_context *context, const tw_config *config)
{
    tw_arena scratch = {0};
    tw_python python;
    tw_error err;
    out->failed |= tw_tiling_python(context, &scratch, config, &python, &err) != TW_OK;
    tw_put_config_forms(out, config, &python);
    tw_arena_deinit(&scratch);
}

void tw_put_buffers(tw_bytes *out, const int64_t used_bytes[TW_BUFFER_COUNT], const tw_target *target)
{
    tw_put_object(out, "buffers");
    for (tw_buffer buffer = 0; buffer < TW_BUFFER_COUNT; buffer++) {
        if (buffer > TW_L0C && used_bytes[buffer] == 0)
            continue;
        tw_put_object(out, tw_buffer_names[buffer]);
        tw_put_int(out, "used", used_bytes[buffer]);
        tw_put_int(out, "capacity", target->buffer_bytes[buffer]);
        tw_end_object(out);
    }
    tw_end_object(out);
}

void tw_put_prediction_fields(tw_bytes *out, const tw_option *option, const tw_target *target)
{
    const tw_prediction *prediction = &option->prediction;
    tw_put_rounded(out, "predicted_us", prediction->time_us);
    tw_put_rounded(out, "predicted_low_us", prediction->low_us);
    tw_put_rounded(out, "predicted_high_us", prediction->high_us);
    tw_put_string(out, "basis", tw_basis_names[prediction->basis]);
    if (prediction->assumption)
        tw_put_string(out, "assumption", prediction->assumption);
    tw_put_string(out, "bound", tw_bound_names[prediction->bound]);
    tw_put_rounded(out, "launch_us", prediction->launch_us);
    tw_put_object(out, "pipes_us");
    for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++) {
        if (prediction->pipe_us[pipe] > 0)
            tw_put_rounded(out, tw_pipe_names[pipe], prediction->pipe_us[pipe]);
    }
    tw_end_object(out);
    tw_put_rounded(out, "roofline_us", prediction->roofline_us);
    tw_put_rounded(out, "roofline_share", prediction->roofline_us / prediction->time_us);
    tw_put_double(out, "flops", prediction->flops);
    tw_put_double(out, "memory_bytes", prediction->memory_bytes);
    tw_put_int(out, "block_dim", prediction->block_dim);
    tw_put_int(out, "tile_count", prediction->tile_count);
    tw_put_int(out, "waves", prediction->waves);
    tw_put_buffers(out, prediction->buffer_bytes, target);
    tw_put_int(out, "workspace_bytes", prediction->workspace_bytes);
    tw_put_schedule_choice(out, "schedule", &option->schedule);
    if (option->label)
        tw_put_string(out, "label", option->label);
}

void tw_put_findings(tw_bytes *out, const char *key, const tw_findings *findings)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < findings->count; i++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "rule", findings->items[i].rule);
        tw_put_string(out, "detail", findings->items[i].detail);
        tw_end_object(out);
    }
    tw_end_array(out);
}

static void put_named_data(tw_bytes *out, const tw_tiling_layout *layout, const char *data)
{
    tw_put_object(out, "tiling_data");
    for (size_t f = 0; layout && f < layout->field_count; f++) {
        const tw_tiling_field *field = &layout->fields[f];
        if (field->count == 1) {
            tw_put_int(out, field->name, tw_field_read(field, data, 0));
        } else {
            tw_put_array(out, field->name);
            for (size_t i = 0; i < field->count; i++)
                tw_put_int(out, NULL, tw_field_read(field, data, i));
            tw_end_array(out);
        }
        data += tw_field_size(field);
    }
    tw_end_object(out);
}

static void put_hex_data(tw_bytes *out, const tw_tiling *tiling)
{
    size_t size = 2 * tiling->data_size + 1;
    char *hex = malloc(size);
    if (hex)
        tw_put_string(out, "tiling_data_hex", sodium_bin2hex(hex, size, tiling->data, tiling->data_size));
    else
        out->failed = true;
    free(hex);
}

static void put_argument(void *out, const tw_launch_argument *argument)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "kind", argument->kind);
    tw_put_int(out, "index", (int64_t)argument->index);
    tw_put_int(out, "offset", (int64_t)argument->offset);
    tw_put_int(out, "size", (int64_t)argument->size);
    tw_end_object(out);
}

void tw_put_tiling_fields(tw_bytes *out, const tw_workload *workload, const tw_tiler *tiler, const tw_tiling *tiling)
{
    tw_put_string(out, "tiler", tiler->name);
    tw_put_int(out, "tiling_key", (int64_t)tiling->tiling_key);
    tw_put_ints(out, "workspace_sizes", tiling->workspace_sizes, tiling->workspace_count);
    tw_put_int(out, "local_memory_size", tiling->local_memory_size);
    tw_put_int(out, "schedule_mode", tiling->schedule_mode);
    if (tiling->phase_count > 0) {
        tw_put_object(out, "phases_us");
        for (size_t i = 0; i < tiling->phase_count; i++)
            tw_put_rounded(out, tiling->phase_names[i], tiling->phase_us[i]);
        tw_end_object(out);
    }
    put_named_data(out, tiler->layout, tiling->data);
    put_hex_data(out, tiling);
    tw_put_array(out, "launch_arguments");
    size_t size = tw_launch_arguments(workload, tiler, tiling, put_argument, out);
    tw_end_array(out);
    tw_put_int(out, "launch_arguments_size", (int64_t)size);
}
