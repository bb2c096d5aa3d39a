#include "tiling/kernel/answer.h"

#include <string.h>

#include "tiling/kernel/registry.h"
#include "tiling/kernel/tiling.h"

const char *const tw_cache_status_names[] = {
    [TW_CACHE_DISABLED] = "disabled",
    [TW_CACHE_MISSED] = "missed",
    [TW_CACHE_HIT] = "hit",
};

/* A cached value is this, then the options, the warnings and the tiling data. */
typedef struct {
    tw_answer answer;
    size_t warning_count;
} cached;

static void append_counted(tw_bytes *key, const void *data, size_t size)
{
    tw_bytes_append(key, &size, sizeof size);
    if (size > 0)
        tw_bytes_append(key, data, size);
}

static void append_text(tw_bytes *key, const char *text)
{
    append_counted(key, text, text ? strlen(text) + 1 : 0);
}

/* Everything that affects the answer. CANN's key is only the shapes, as it keeps a cache for each node. */
static void make_key(const tw_tiling_context *context, const tw_question *question, tw_bytes *key)
{
    const uint64_t numbers[] = {question->alternatives, question->config != NULL, context->backend,
                                context->calibration ? context->calibration->version : 0};
    tw_bytes_append(key, numbers, sizeof numbers);
    tw_bytes_append(key, context->written_ranks, sizeof context->written_ranks);
    tw_bytes_append(key, context->target, sizeof *context->target);
    append_counted(key, context->workload->key, context->workload->key_size);
    append_text(key, context->compile_info);
    if (question->config)
        tw_config_key(question->config, key);
    for (const tw_registry *layer = context->registry; layer; layer = layer->base) {
        append_counted(key, (const void *)layer->tilers, layer->tiler_count * sizeof(const tw_tiler *));
        append_text(key, layer->only);
    }
}

static void remember(tw_lru *cache, const tw_bytes *key, const tw_answer *answer, const tw_findings *warnings)
{
    tw_bytes value = {0};
    tw_bytes_append(&value, &(cached){*answer, warnings->count}, sizeof(cached));
    tw_bytes_append(&value, answer->options.items, answer->options.count * sizeof(tw_option));
    tw_bytes_append(&value, warnings->items, warnings->count * sizeof(tw_finding));
    if (answer->tiling.data_size > 0)
        tw_bytes_append(&value, answer->tiling.data, answer->tiling.data_size);
    if (!value.failed)
        tw_lru_put(cache, key, &value);
    tw_bytes_deinit(&value);
}

static bool recall(tw_lru *cache, const tw_bytes *key, tw_arena *arena, tw_answer *out_answer,
                   tw_findings *out_warnings)
{
    cached *value = tw_lru_get(cache, key, arena);
    if (!value)
        return false;
    *out_answer = value->answer;
    out_answer->options.items = (tw_option *)(value + 1);
    const tw_finding *warnings = (const tw_finding *)(out_answer->options.items + out_answer->options.count);
    out_warnings->count = value->warning_count;
    memcpy(out_warnings->items, warnings, value->warning_count * sizeof *warnings);
    out_answer->tiling.data = warnings + value->warning_count;
    out_answer->cache = TW_CACHE_HIT;
    return true;
}

static tw_status compute(const tw_tiling_context *context, const tw_question *question, tw_arena *arena,
                         tw_answer *out_answer, tw_verdict *verdict, tw_error *err)
{
    *out_answer = (tw_answer){0};
    tw_options *options = &out_answer->options;
    TW_TRY(tw_tiling_select(context, &out_answer->tiler, err));
    if (question->config) {
        *options = (tw_options){.items = TW_NEW(arena, tw_option, 1), .count = 1};
        if (!options->items)
            return tw_fail_memory(err);
        TW_TRY(tw_tiling_evaluate(context, arena, question->config, options->items, verdict, err));
    } else {
        TW_TRY(tw_tiling_search(context, arena, 1 + question->alternatives, options, err));
        /* A search reports no warnings; a check of its winner does. An empty config has nothing to warn of. */
        tw_option checked;
        if (options->items->config.count > 0)
            TW_TRY(tw_tiling_evaluate(context, arena, &options->items->config, &checked, verdict, err));
    }
    return tw_tiling_emit(context, arena, options->items, &out_answer->tiling, err);
}

tw_status tw_tiling_answer(const tw_tiling_context *context, const tw_question *question, tw_arena *arena,
                           tw_answer *out_answer, tw_verdict *out_verdict, tw_error *err)
{
    out_verdict->violations.count = out_verdict->warnings.count = 0;
    tw_bytes key = {0};
    if (question->cache && context->target)
        make_key(context, question, &key);
    bool is_cached = key.size > 0 && key.size <= TW_MAX_CACHE_KEY && !key.failed;

    tw_status status = TW_OK;
    if (!is_cached || !recall(question->cache, &key, arena, out_answer, &out_verdict->warnings)) {
        status = compute(context, question, arena, out_answer, out_verdict, err);
        if (status == TW_OK && is_cached) {
            out_answer->cache = TW_CACHE_MISSED;
            remember(question->cache, &key, out_answer, &out_verdict->warnings);
        }
    }
    tw_bytes_deinit(&key);
    return status;
}
