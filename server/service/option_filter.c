#include "server/service/option_filter.h"

#include <string.h>

#include "server/formats/config_json.h"

#include "tiling/kernel/tiling.h"

/* Where neither a tiler nor a space says what a config has, the names come from this many stored ones. */
enum { SAMPLED_CONFIGS = 256 };

static tw_status declare_stored(tw_where *where, tw_arena *arena, bool is_planned, const char *text, tw_error *err)
{
    if (tw_is_vendor_config(text))
        return TW_OK;
    if (is_planned) {
        tw_config config;
        TW_TRY(tw_config_of_text(arena, text, &config, err));
        return tw_where_declare_config(where, arena, &config, err);
    }
    const cJSON *json, *item;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    cJSON_ArrayForEach(item, json)
        TW_TRY(tw_where_declare(where, arena, item->string, err));
    return TW_OK;
}

static tw_status declare_names(tw_service *service, const tw_subject *subject, const tw_series *series, tw_where *where,
                               tw_error *err)
{
    tw_arena *arena = &service->arena;
    const tw_space *space = subject->workload.space;
    tw_options best;
    for (size_t i = 0; space && i < space->parameter_count; i++)
        TW_TRY(tw_where_declare(where, arena, space->parameters[i].name, err));
    TW_TRY(tw_where_declare(where, arena, "measured", err));

    /* Either backend's, since measured options of both may be listed, and one may have no tiler. */
    tw_tiling_context context = subject->context;
    for (context.backend = 0; !subject->unpredictable && context.backend < TW_BACKEND_COUNT; context.backend++) {
        if (tw_tiling_search(&context, arena, 1, &best, err) == TW_OK)
            TW_TRY(tw_where_declare_config(where, arena, &best.items[0].config, err));
    }
    for (int is_unranked = 0; is_unranked < 2 && !space; is_unranked++) {
        tw_measured option;
        tw_rows rows = tw_options_scan(service->db, series, &(tw_option_scan){is_unranked});
        for (size_t i = 0; i < SAMPLED_CONFIGS && tw_options_next(&rows, &option); i++)
            TW_TRY(declare_stored(where, arena, subject->workload.planned, option.config, err));
        TW_TRY(tw_rows_end(&rows, err));
    }
    return TW_OK;
}

tw_status tw_option_filter_open(tw_service *service, const tw_subject *subject, const tw_series *series,
                                const char *text, tw_where **out_where, tw_error *err)
{
    if (!(*out_where = TW_NEW(&service->arena, tw_where, 1)))
        return tw_fail_memory(err);
    TW_TRY(declare_names(service, subject, series, *out_where, err));
    if (tw_where_parse(*out_where, &service->arena, text, err) == TW_OK)
        return TW_OK;
    tw_error_prefix(err, "\"where\"");
    return err->status;
}

static void add_median(tw_where *where, const tw_summary *summary)
{
    if (summary->sample_count > 0)
        tw_where_set(where, "measured", (tw_setting){TW_SETTING_NUMBER, summary->median_us});
}

/* A parameter named like one of ours keeps its own meaning. */
static tw_status test_parameters(tw_where *where, tw_arena *scratch, const tw_measured *option, bool *out_is_kept,
                                 tw_error *err)
{
    const cJSON *json, *item;
    TW_TRY(tw_json_parse(scratch, option->config, strlen(option->config), &json, err));
    where->known = 0;
    add_median(where, &option->summary);
    cJSON_ArrayForEach(item, json) {
        if (cJSON_IsString(item))
            tw_where_set(where, item->string, (tw_setting){TW_SETTING_TEXT, .text = item->valuestring});
        else if (cJSON_IsNumber(item) || cJSON_IsBool(item))
            tw_where_set(where, item->string,
                         (tw_setting){TW_SETTING_NUMBER, cJSON_IsTrue(item) ? 1 : item->valuedouble});
    }
    *out_is_kept = tw_where_holds(where);
    return TW_OK;
}

tw_status tw_option_filter_test(tw_where *where, const tw_subject *subject, const tw_measured *option,
                                bool *out_is_kept, tw_error *err)
{
    if (!subject->workload.planned || tw_is_vendor_config(option->config)) {
        tw_arena scratch = {0};
        tw_status status = test_parameters(where, &scratch, option, out_is_kept, err);
        tw_arena_deinit(&scratch);
        return status;
    }
    tw_assessment assessment;
    TW_TRY(tw_subject_assess(subject, option->config, option->backend, &assessment, err));
    tw_where_take(where, &assessment.option.config, assessment.is_predicted ? &assessment.option : NULL);
    add_median(where, &option->summary);
    *out_is_kept = tw_where_holds(where);
    return TW_OK;
}
