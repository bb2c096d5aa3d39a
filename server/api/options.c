/*
 * A workload's options on a platform. The list has three parts in turn: measured options by median, the model's
 * best that have no result yet, and those that only failed or gave a wrong result.
 */
#include <string.h>

#include "server/api/call.h"
#include "server/api/routes.h"
#include "server/formats/config_json.h"
#include "server/formats/option_json.h"
#include "server/service/subject.h"
#include "server/store/choices.h"
#include "server/store/results.h"
#include "tiling/kernel/tiling.h"

enum { DEFAULT_PREDICTED = 20, MAX_PREDICTED = 1000, MAX_ENVIRONMENTS = 100, HISTORY_BUCKETS = 200 };

typedef struct {
    const char *config;
    const char *label;
    bool ever_wrong;
} prediction;

typedef struct {
    tw_subject subject;
    tw_series series;
    tw_choice choice;
    TW_LIST(prediction) predictions; /* All that the search gave, fastest first. */
    TW_LIST(size_t) unmeasured;      /* Indexes of those. */
    tw_map prediction_index;         /* By config. */
    bool cut_short;
} listing;

static tw_status open_series(tw_call *call, tw_subject *out_subject, tw_series *out_series, tw_error *err)
{
    const char *platform, *env;
    TW_TRY(tw_call_query_required(call, "platform", &platform, err));
    TW_TRY(tw_env_parse(&call->service.arena, tw_call_query(call, "env"), &env, err));
    TW_TRY(tw_subject_by_names(&call->service, call->params[0], platform, out_subject, err));
    return tw_series_find(call->service.db, &call->service.arena, out_subject->workload.row.number,
                          out_subject->platform.name, env, out_series, err);
}

static tw_status add_prediction(tw_call *call, listing *list, const tw_option *option, tw_error *err)
{
    const char *config = tw_config_text(&call->service.arena, &option->config);
    size_t *slot = config ? tw_map_slot(&list->prediction_index, &call->service.arena, config, strlen(config)) : NULL;
    prediction *added = slot ? TW_PUSH(&call->service.arena, &list->predictions) : NULL;
    if (!added)
        return tw_fail_memory(err);
    *slot = list->predictions.count - 1;
    tw_measured measured;
    TW_TRY(tw_options_find(call->service.db, &list->series, config, &measured, err));
    *added = (prediction){config, option->label, measured.ever_wrong};
    if (measured.config)
        return TW_OK;
    size_t *index = TW_PUSH(&call->service.arena, &list->unmeasured);
    if (!index)
        return tw_fail_memory(err);
    *index = *slot;
    return TW_OK;
}

static tw_status predict(tw_call *call, listing *list, tw_error *err)
{
    int64_t count = DEFAULT_PREDICTED;
    int is_survey = 0;
    TW_TRY(tw_call_query_int(call, "predicted", 0, MAX_PREDICTED, &count, err));
    TW_TRY(tw_call_query_word(call, "survey", TW_KEYS("false", "true"), &is_survey, err));
    if (list->subject.unpredictable || count == 0)
        return TW_OK;
    tw_options found;
    tw_status status = (is_survey ? tw_tiling_survey : tw_tiling_search)(&list->subject.context, &call->service.arena,
                                                                         (size_t)count, &found, err);
    if (status == TW_UNSUPPORTED || status == TW_INFEASIBLE) {
        list->subject.unpredictable = tw_arena_strdup(&call->service.arena, err->message);
        return list->subject.unpredictable ? TW_OK : tw_fail_memory(err);
    }
    TW_TRY(status);
    list->cut_short = found.cut_short;
    for (size_t i = 0; i < found.count; i++)
        TW_TRY(add_prediction(call, list, &found.items[i], err));
    return TW_OK;
}

static tw_status put_option(tw_call *call, const listing *list, tw_measured *measured, tw_error *err)
{
    tw_assessment assessment;
    TW_TRY(tw_subject_assess(&list->subject, measured->config, &assessment, err));
    size_t index = tw_map_get(&list->prediction_index, measured->config, strlen(measured->config));
    assessment.option.label = index == TW_NONE ? NULL : list->predictions.items[index].label;

    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    if (assessment.is_tile)
        tw_put_config_fields(out, &assessment.option.config);
    else
        tw_put_raw(out, "config", measured->config);
    if (assessment.is_predicted)
        tw_put_prediction_fields(out, &assessment.option, &list->subject.platform.target);
    else
        tw_put_null(out, "predicted_us");
    TW_TRY(tw_put_measured(&call->service, out, "measured", measured, err));
    tw_put_int(out, "failures", measured->summary.failure_count);
    tw_put_bool(out, "wrong_result", measured->ever_wrong);
    tw_put_bool(out, "approved", list->choice.proposal && strcmp(list->choice.config, measured->config) == 0);
    tw_put_findings(out, "violations", &assessment.verdict.violations);
    tw_put_findings(out, "warnings", &assessment.verdict.warnings);
    tw_end_object(out);
    return TW_OK;
}

/* Appends the stored options of one part that fall on the page, and adds the part's size to the total. */
static tw_status gather_stored(tw_call *call, const listing *list, bool ranked, int64_t first, tw_page *page,
                               tw_measured_list *options, tw_error *err)
{
    int64_t count, offset = tw_max(first - page->total, 0), room = page->limit - (int64_t)options->count;
    TW_TRY(tw_options_count(call->service.db, &list->series, ranked, &count, err));
    page->total += count;
    if (room == 0 || offset >= count)
        return TW_OK;
    return tw_options_list(call->service.db, &call->service.arena, &list->series, ranked, offset, room, options, err);
}

static tw_status gather(tw_call *call, const listing *list, tw_page *page, tw_measured_list *options, tw_error *err)
{
    int64_t first = page->before == INT64_MAX ? 0 : page->before; /* Here the cursor is a position. */
    TW_TRY(gather_stored(call, list, true, first, page, options, err));
    for (size_t i = 0; i < list->unmeasured.count; i++) {
        if (page->total++ < first || (int64_t)options->count == page->limit)
            continue;
        const prediction *predicted = &list->predictions.items[list->unmeasured.items[i]];
        tw_measured *option = TW_PUSH(&call->service.arena, options);
        if (!option)
            return tw_fail_memory(err);
        *option = (tw_measured){.config = predicted->config, .ever_wrong = predicted->ever_wrong};
    }
    TW_TRY(gather_stored(call, list, false, first, page, options, err));
    page->next = page->total - first > page->limit ? first + page->limit : 0;
    return TW_OK;
}

static tw_status put_setting(tw_call *call, const listing *list, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_put_string(out, "workload", list->subject.workload.row.id);
    tw_put_string(out, "platform", list->subject.platform.name);
    tw_put_raw(out, "env", list->series.env);
    tw_put_string(out, "why_no_predictions", list->subject.unpredictable);
    tw_put_bool(out, "cut_short", list->cut_short);
    tw_put_id(out, "choice", list->choice.proposal);

    tw_measured vendor;
    TW_TRY(tw_options_find(call->service.db, &list->series, TW_VENDOR_CONFIG, &vendor, err));
    TW_TRY(tw_put_measured(&call->service, out, "vendor", &vendor, err));
    tw_series_list all = {0};
    TW_TRY(tw_series_of_workload(call->service.db, &call->service.arena, list->series.workload, list->series.platform,
                                 MAX_ENVIRONMENTS, &all, err));
    tw_put_array(out, "environments");
    for (size_t i = 0; i < all.count; i++) {
        tw_put_object(out, NULL);
        tw_put_raw(out, "env", all.items[i].env);
        tw_put_int(out, "results", all.items[i].result_count);
        tw_end_object(out);
    }
    tw_end_array(out);
    return TW_OK;
}

static tw_status list_options(tw_call *call, tw_error *err)
{
    tw_page page;
    listing list = {0};
    tw_measured_list options = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(open_series(call, &list.subject, &list.series, err));
    TW_TRY(tw_choices_find(call->service.db, &call->service.arena, list.series.workload, list.series.platform,
                           &list.choice, err));
    TW_TRY(predict(call, &list, err));
    TW_TRY(gather(call, &list, &page, &options, err));

    tw_put_list(&call->out, "options");
    for (size_t i = 0; i < options.count; i++)
        TW_TRY(put_option(call, &list, &options.items[i], err));
    tw_end_list(&call->out, &page);
    TW_TRY(put_setting(call, &list, err));
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_history(tw_call *call, tw_error *err)
{
    tw_subject subject;
    tw_series series;
    TW_TRY(open_series(call, &subject, &series, err));
    int64_t bucket_size = tw_max(tw_ceil_div(series.result_count, HISTORY_BUCKETS), 1);
    tw_history_bucket buckets[HISTORY_BUCKETS] = {{0}};
    TW_TRY(tw_results_history(call->service.db, series.number, bucket_size, buckets, HISTORY_BUCKETS, err));

    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    tw_put_raw(out, "env", series.env);
    tw_put_array(out, "buckets");
    for (size_t i = 0; i < HISTORY_BUCKETS && buckets[i].count > 0; i++) {
        tw_put_object(out, NULL);
        tw_put_int(out, "results", buckets[i].count);
        tw_put_int(out, "failures", buckets[i].failure_count);
        tw_put_time(out, "until", buckets[i].last_ms);
        if (buckets[i].min_us > 0) {
            tw_put_double(out, "min_us", buckets[i].min_us);
            tw_put_double(out, "max_us", buckets[i].max_us);
        }
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_end_object(out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/workloads/{id}/options", TW_VIEWER, TW_READER, 0, list_options,
     "limit cursor platform env predicted survey"},
    {TW_GET, "/workloads/{id}/history", TW_VIEWER, TW_READER, 0, get_history, "platform env"},
    {0},
};

const tw_resource tw_options_resource = {.routes = routes};
