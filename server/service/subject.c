#include "server/service/subject.h"

#include <math.h>
#include <string.h>

#include "server/formats/config_json.h"
#include "server/formats/program/choice.h"
#include "server/formats/space_json.h"
#include "server/service/platforms.h"
#include "tiling/kernel/canonical.h"
#include "tiling/kernel/tiling.h"

enum { MAX_ENTRIES = 256, MAX_CONFIG_BYTES = 16 << 10, MAX_ENV_BYTES = 2048 };

tw_status tw_subject_prepare(tw_service *service, tw_subject *subject, tw_error *err)
{
    subject->unpredictable = NULL;
    subject->context = (tw_tiling_context){0};
    tw_status status =
        tw_service_tiling_context(service, &subject->workload, &subject->platform, &subject->context, err);
    if (status != TW_UNSUPPORTED)
        return status;
    subject->unpredictable = tw_arena_strdup(&service->arena, err->message);
    return subject->unpredictable ? TW_OK : tw_fail_memory(err);
}

tw_backend tw_subject_use(tw_subject *subject, tw_backend backend)
{
    if (subject->unpredictable)
        return backend;
    return subject->context.backend = backend == TW_NO_BACKEND ? tw_tiling_backend(&subject->context, NULL) : backend;
}

tw_status tw_subject_by_names(tw_service *service, const char *workload_id, const char *platform,
                              tw_subject *out_subject, tw_error *err)
{
    TW_TRY(tw_service_workload_by_id(service, workload_id, &out_subject->workload, err));
    TW_TRY(tw_service_platform(service, platform, &out_subject->platform, err));
    return tw_subject_prepare(service, out_subject, err);
}

tw_status tw_subject_read(tw_service *service, const cJSON *object, tw_subject *out_subject, tw_error *err)
{
    const cJSON *workload;
    const char *platform;
    TW_TRY(tw_json_field(object, "workload", &workload, err));
    TW_TRY(tw_json_field_string(object, "platform", TW_REQUIRED, SIZE_MAX, &platform, err));
    TW_TRY(tw_at_key(tw_service_workload(service, workload, &out_subject->workload, err), "workload", err));
    TW_TRY(tw_at_key(tw_service_platform(service, platform, &out_subject->platform, err), "platform", err));
    return tw_subject_prepare(service, out_subject, err);
}

static tw_status check_flat(tw_arena *arena, const cJSON *json, bool may_be_program, tw_error *err)
{
    size_t count;
    TW_TRY(tw_json_dictionary(arena, json, MAX_ENTRIES, &count, err));
    const cJSON *value;
    cJSON_ArrayForEach(value, json) {
        if (may_be_program && cJSON_IsObject(value) && tw_is_program_member(value->string))
            continue;
        if (!cJSON_IsString(value) && !cJSON_IsBool(value) && !(cJSON_IsNumber(value) && isfinite(value->valuedouble)))
            return tw_at_key(tw_fail(err, TW_INVALID, "expected a number, a string or a boolean"), value->string, err);
    }
    return TW_OK;
}

/* `text` is NULL if memory ran out. */
static tw_status take_text(const char *text, size_t max_bytes, const char **out_text, tw_error *err)
{
    if (!(*out_text = text))
        return tw_fail_memory(err);
    return strlen(text) <= max_bytes ? TW_OK
                                     : tw_fail(err, TW_INVALID, "longer than the limit of %zu bytes", max_bytes);
}

/* Filing it without its choices would put the time under something that did not run. */
static tw_status check_backend(const tw_tiling_context *context, const tw_config *tile, tw_error *err)
{
    tw_verdict verdict = {0};
    return tw_tiling_check_backend(context, tile, &verdict)
               ? TW_OK
               : tw_fail(err, TW_INVALID, "%s", verdict.violations.items[0].detail);
}

tw_status tw_subject_file(tw_service *service, const tw_subject *subject, const tw_config *tile, tw_backend *backend,
                          const char **out_text, double *out_predicted_us, tw_error *err)
{
    *out_predicted_us = 0;
    tw_config canonical = *tile;
    if (!subject->unpredictable) {
        tw_tiling_context context = subject->context;
        tw_backend usual = *backend == TW_BACKEND_ASCENDC ? *backend : tw_tiling_backend(&context, tile);
        *backend = *backend == TW_NO_BACKEND ? usual : *backend;
        context.backend = *backend;
        if (usual != *backend)
            TW_TRY(check_backend(&context, tile, err));
        /* Where we have no PyPTO tiler, ascendc's still knows which spellings are one. */
        context.backend = usual;
        double predicted_us = tw_tiling_canonical(&context, tile, &canonical);
        *out_predicted_us = usual == *backend ? predicted_us : 0;
    }
    return take_text(tw_config_text(&service->arena, &canonical), MAX_CONFIG_BYTES, out_text, err);
}

tw_status tw_subject_config(tw_service *service, const tw_subject *subject, const cJSON *json, tw_backend *backend,
                            const char **out_text, tw_error *err)
{
    const tw_known_workload *workload = &subject->workload;
    if (cJSON_IsNull(json)) {
        *backend = TW_BACKEND_ASCENDC;
        *out_text = TW_VENDOR_CONFIG;
        return TW_OK;
    }
    if (workload->planned) {
        tw_config config;
        TW_TRY(tw_config_read(json, &config, err));
        double predicted_us;
        return tw_subject_file(service, subject, &config, backend, out_text, &predicted_us, err);
    }
    tw_point point;
    tw_status status = workload->space ? tw_point_read(workload->space, json, &point, err)
                                       : check_flat(&service->arena, json, true, err);
    if (status != TW_OK && status != TW_INFEASIBLE)
        return status;
    return take_text(tw_json_text(&service->arena, json), MAX_CONFIG_BYTES, out_text, err);
}

static tw_status assess(const tw_subject *subject, tw_arena *arena, const char *text, tw_backend backend,
                        tw_assessment *assessment, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    if (subject->workload.space) {
        tw_point point;
        if (tw_point_read(subject->workload.space, json, &point, err) != TW_OK)
            tw_verdict_violate(&assessment->verdict, "space.member", "%s", err->message);
        return TW_OK;
    }
    tw_config config;
    TW_TRY(tw_config_read(json, &config, err));
    tw_tiling_context context = subject->context;
    if (!subject->unpredictable)
        context.backend = backend == TW_NO_BACKEND ? tw_tiling_backend(&context, &config) : backend;
    tw_status status = subject->unpredictable ? TW_UNSUPPORTED
                                              : tw_tiling_evaluate(&context, arena, &config, &assessment->option,
                                                                   &assessment->verdict, err);
    assessment->is_tile = true;
    assessment->context = subject->unpredictable ? (tw_tiling_context){0} : context;
    assessment->is_predicted = status == TW_OK;
    assessment->option.config = config;
    if ((status == TW_INFEASIBLE || status == TW_INVALID) && assessment->verdict.violations.count == 0)
        tw_verdict_violate(&assessment->verdict, "config.applies", "%s", err->message);
    return status == TW_INTERNAL ? status : TW_OK;
}

tw_status tw_subject_assess(const tw_subject *subject, const char *config_text, tw_backend backend,
                            tw_assessment *out_assessment, tw_error *err)
{
    out_assessment->is_tile = out_assessment->is_predicted = false;
    out_assessment->verdict.violations.count = out_assessment->verdict.warnings.count = 0;
    if (tw_is_vendor_config(config_text) || (!subject->workload.planned && !subject->workload.space))
        return TW_OK;
    tw_arena scratch = {0};
    tw_status status = assess(subject, &scratch, config_text, backend, out_assessment, err);
    tw_arena_deinit(&scratch);
    return status;
}

tw_status tw_env_read(tw_arena *arena, const cJSON *json, const char **out_env, tw_error *err)
{
    *out_env = TW_NO_ENV;
    if (!json || cJSON_IsNull(json) ||
        (cJSON_IsString(json) ? !*json->valuestring : cJSON_IsObject(json) && !json->child))
        return TW_OK;
    if (!cJSON_IsString(json) && !cJSON_IsObject(json))
        return tw_fail(err, TW_INVALID,
                       "expected a string such as \"CANN 8.3\", or an object such as {\"cann\": \"8.3\"}");
    if (cJSON_IsObject(json))
        TW_TRY(check_flat(arena, json, false, err));
    return take_text(tw_json_text(arena, json), MAX_ENV_BYTES, out_env, err);
}

tw_status tw_env_parse(tw_arena *arena, const char *text, const char **out_env, tw_error *err)
{
    *out_env = NULL;
    if (!text)
        return TW_OK;
    const cJSON bare = {.type = cJSON_String, .valuestring = (char *)text}, *json = &bare;
    if (*text == '{' || *text == '"' || strcmp(text, TW_NO_ENV) == 0)
        TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    return tw_env_read(arena, json, out_env, err);
}

tw_status tw_service_figures(tw_service *service, const tw_measured *measured, tw_measured_figures *out_figures,
                             tw_error *err)
{
    const tw_summary *summary = &measured->summary;
    *out_figures = (tw_measured_figures){summary->median_us, summary->sample_count, tw_summary_timed_count(summary)};
    int64_t rank = tw_judge_interval_rank(summary->sample_count);
    return rank < 0 ? TW_OK
                    : tw_summary_range(service->db, summary, rank, &out_figures->low_us, &out_figures->high_us, err);
}

tw_status tw_put_measured(tw_service *service, tw_bytes *out, const char *key, const tw_measured *measured,
                          tw_error *err)
{
    tw_measured_figures figures;
    TW_TRY(tw_service_figures(service, measured, &figures, err));
    tw_put_measured_figures(out, key, &figures);
    return TW_OK;
}
