#include "server/service/tilings.h"

#include <string.h>

#include "platform/figures.h"
#include "server/formats/compile_info.h"
#include "server/service/calibration.h"
#include "server/service/memo.h"
#include "tiling/kernel/canonical.h"
#include "tiling/kernel/tiling.h"

typedef struct {
    const char *text;
    const tw_platform *platform; /* NULL if the request names none. */
} chip_text;

static tw_status parse_compile_info(tw_service *service, void *context, tw_arena *arena, const void **out_platform,
                                    tw_error *err)
{
    const chip_text *info = context;
    tw_platform *platform = TW_NEW(arena, tw_platform, 1);
    if (!platform)
        return tw_fail_memory(err);
    *out_platform = platform;
    const cJSON *json;
    /* The body parsed, so text inside it that does not is a wrong field. */
    if (tw_json_parse(&service->arena, info->text, strlen(info->text), &json, err) != TW_OK)
        return err->status = TW_INVALID;
    return tw_compile_info_read(json, info->platform, platform, err);
}

/* Parses it once for each text and platform, whatever the operator. A platform never changes, so its name will do. */
static tw_status apply_compile_info(tw_service *service, chip_text *info, tw_platform *out_platform, tw_error *err)
{
    const char *key = tw_arena_printf(&service->arena, "%s/%s", info->platform ? info->platform->name : "", info->text);
    if (!key)
        return tw_fail_memory(err);
    const void *parsed;
    TW_TRY(tw_memo_get(service->shared->compile_infos, service, key, parse_compile_info, info, &parsed, err));
    *out_platform = *(const tw_platform *)parsed;
    return TW_OK;
}

tw_status tw_service_tiling_chip(tw_service *service, const tw_platform *named, const char *compile_info,
                                 tw_tiling_request *request, tw_error *err)
{
    tw_platform *platform = &request->platform;
    if (compile_info)
        TW_TRY(tw_at_key(apply_compile_info(service, &(chip_text){compile_info, named}, platform, err), "compile_info",
                         err));
    else
        *platform = *named;
    TW_TRY(tw_at_key(tw_platform_check_plannable(platform, err), named ? "platform" : "compile_info", err));
    request->context.workload = &request->workload;
    request->context.target = &platform->target;
    request->context.registry = &request->registry;
    request->context.compile_info = compile_info;
    /* A platform's results say nothing of a chip with other figures. */
    if (named && tw_figures_compare(&named->target, &platform->target) == TW_FIGURE_COUNT)
        return tw_service_calibration(service, named, &request->context.calibration, err);
    return TW_OK;
}

static void settle_backend(tw_tiling_request *request, const tw_config *config)
{
    request->context.backend =
        request->backend == TW_NO_BACKEND ? tw_tiling_backend(&request->context, config) : request->backend;
}

static void find_nearest(tw_service *service, const tw_tiling_context *context, const tw_config *config,
                         tw_tiling_review *review)
{
    tw_config nearest;
    tw_error ignored;
    review->option.config = *config;
    review->has_nearest =
        tw_tiling_nearest(context, &service->arena, config, &nearest) &&
        tw_tiling_evaluate(context, &service->arena, &nearest, &review->nearest, NULL, &ignored) == TW_OK;
}

tw_status tw_service_tiling(tw_service *service, tw_tiling_request *request, const tw_question *question,
                            bool is_cached, tw_answer *out_answer, tw_tiling_review *out_review, tw_error *err)
{
    tw_question asked = *question;
    asked.cache = is_cached ? service->shared->answers : NULL;
    out_review->has_nearest = false;
    out_review->verdict.violations.count = out_review->verdict.warnings.count = 0;
    settle_backend(request, question->config);
    tw_status status =
        !asked.config || tw_tiling_check_backend(&request->context, asked.config, &out_review->verdict)
            ? tw_tiling_answer(&request->context, &asked, &service->arena, out_answer, &out_review->verdict, err)
            : tw_verdict_fail(&out_review->verdict, err);
    if (status == TW_INFEASIBLE && question->config)
        find_nearest(service, &request->context, question->config, out_review);
    return status;
}

tw_status tw_service_check_tiling(tw_service *service, tw_tiling_request *request, const tw_config *config,
                                  tw_tiling_review *out_review, tw_error *err)
{
    *out_review = (tw_tiling_review){0};
    settle_backend(request, config);
    if (!config)
        return TW_OK;
    tw_status status = tw_tiling_check_backend(&request->context, config, &out_review->verdict)
                           ? tw_tiling_evaluate(&request->context, &service->arena, config, &out_review->option,
                                                &out_review->verdict, err)
                           : TW_INFEASIBLE;
    if (status != TW_INFEASIBLE || out_review->verdict.violations.count == 0)
        return status;
    find_nearest(service, &request->context, config, out_review);
    return TW_OK;
}
