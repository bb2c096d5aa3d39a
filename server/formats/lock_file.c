#include "server/formats/lock_file.h"

#include "server/formats/config_json.h"
#include "server/formats/settings_json.h"

enum { VERSION = 1, MAX_CHOICES = TW_MAX_NODES };

static tw_status read_choice(const cJSON *json, tw_locked_choice *out_choice, tw_error *err)
{
    const cJSON *config;
    TW_TRY(tw_json_object(json, TW_KEYS("workload", "title", "backend", "config"), err));
    TW_TRY(tw_backend_field(json, &out_choice->backend, err));
    TW_TRY(tw_json_field_string(json, "workload", TW_REQUIRED, TW_MAX_NAME_BYTES, &out_choice->workload, err));
    TW_TRY(tw_json_field_string(json, "title", TW_OPTIONAL, SIZE_MAX, &out_choice->title, err));
    TW_TRY(tw_json_field(json, "config", &config, err));
    return tw_at_key(tw_config_read(config, &out_choice->config, err), "config", err);
}

static tw_status read_choices(tw_arena *arena, const cJSON *json, tw_lock_file *lock, tw_error *err)
{
    size_t count;
    TW_TRY(tw_json_array(json, MAX_CHOICES, &count, err));
    const cJSON *item;
    cJSON_ArrayForEach(item, json) {
        tw_locked_choice *choice = TW_PUSH(arena, &lock->choices);
        TW_TRY(choice ? tw_at_index(read_choice(item, choice, err), lock->choices.count - 1, err)
                      : tw_fail_memory(err));
    }
    return TW_OK;
}

tw_status tw_lock_file_read(tw_arena *arena, const cJSON *json, tw_lock_file *out_lock, tw_error *err)
{
    double version = tw_json_number(json, "tilewright_lock");
    if (version > VERSION)
        return tw_fail(err, TW_UNSUPPORTED, "it has lock version %g, and this release reads version %d", version,
                       VERSION);
    if (version != VERSION)
        return tw_fail(err, TW_INVALID, "not a Tilewright lock file");
    const cJSON *choices;
    *out_lock = (tw_lock_file){.graph_name = ""};
    TW_TRY(tw_json_field_string(json, "graph", TW_REQUIRED, TW_MAX_NAME_BYTES, &out_lock->graph, err));
    TW_TRY(tw_json_field_string(json, "graph_name", TW_OPTIONAL, TW_MAX_NAME_BYTES, &out_lock->graph_name, err));
    TW_TRY(tw_json_field_string(json, "platform", TW_REQUIRED, TW_MAX_NAME_BYTES, &out_lock->platform, err));
    TW_TRY(tw_plan_terms_read(arena, json, &out_lock->terms, err));
    TW_TRY(tw_json_field(json, "choices", &choices, err));
    return tw_at_key(read_choices(arena, choices, out_lock, err), "choices", err);
}

void tw_put_locked_choice(tw_bytes *out, const char *key, const tw_locked_choice *choice)
{
    tw_put_object(out, key);
    tw_put_string(out, "workload", choice->workload);
    tw_put_string(out, "title", choice->title);
    if (choice->backend != TW_NO_BACKEND)
        tw_put_string(out, "backend", tw_backend_names[choice->backend]);
    tw_put_config(out, "config", &choice->config);
    tw_end_object(out);
}

static tw_bytes *next_line(tw_bytes *out)
{
    tw_bytes_puts(out, ",\n");
    return out;
}

void tw_put_lock_file(tw_bytes *out, const tw_lock_file *lock)
{
    tw_bytes_puts(out, "{\n");
    tw_put_int(out, "tilewright_lock", VERSION);
    tw_put_string(next_line(out), "graph", lock->graph);
    tw_put_string(next_line(out), "graph_name", lock->graph_name);
    tw_put_string(next_line(out), "platform", lock->platform);
    tw_put_dims(next_line(out), &lock->terms.bindings);
    tw_put_dtype(next_line(out), &lock->terms.bindings);
    if (!tw_have_same_settings(&lock->terms.bindings, &(tw_bindings){0}))
        tw_put_settings(next_line(out), &lock->terms.bindings);
    if (lock->terms.has_backend)
        tw_put_string(next_line(out), "backend", tw_backend_names[lock->terms.backend]);
    tw_put_array(next_line(out), "choices");
    for (size_t i = 0; i < lock->choices.count; i++) {
        tw_bytes_puts(out, i > 0 ? ",\n" : "\n");
        tw_put_locked_choice(out, NULL, &lock->choices.items[i]);
    }
    tw_bytes_puts(out, "\n]}\n");
}
