/* The routes of PyPTO programs. */
#include <string.h>

#include "server/api/results.h"
#include "server/api/routes.h"
#include "server/formats/program/review.h"
#include "server/formats/program/trace.h"
#include "server/service/platforms.h"
#include "server/service/programs.h"

static void put_identity(tw_bytes *out, const tw_known_program *program)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "id", program->subject.workload.row.id);
    tw_put_string(out, "title", program->subject.workload.row.title);
    tw_put_id(out, "script", program->script);
    tw_put_string(out, "platform", program->subject.platform.name);
}

static tw_status add_program(tw_call *call, tw_error *err)
{
    const cJSON *body;
    tw_known_program program = {0};
    TW_TRY(tw_call_object(call, TW_KEYS("platform", "capture", "pins", "parameters"), &body, err));
    TW_TRY(tw_service_program_add(&call->service, body, &program, err));
    call->status = 201;
    put_identity(&call->out, &program);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status put_changes(tw_call *call, const tw_known_program *program, const char *config, tw_error *err)
{
    const cJSON *json;
    tw_script_choice choice;
    TW_TRY(tw_json_parse(&call->service.arena, config, strlen(config), &json, err));
    TW_TRY(tw_tunable_choice(&call->service.arena, &program->tunable, json, &choice, err));
    tw_put_script_changes(&call->out, "changes", &program->tunable.script, &choice);
    return TW_OK;
}

static tw_status put_option(tw_call *call, const char *key, const tw_known_program *program, const tw_trace_key *trace,
                            const tw_measured *measured, tw_error *err)
{
    const char *launches;
    if (!trace->config) {
        tw_put_null(&call->out, key);
        return TW_OK;
    }
    TW_TRY(tw_traces_find(call->service.db, &call->service.arena, trace, &launches, err));
    tw_put_object(&call->out, key);
    tw_put_raw(&call->out, "config", trace->config);
    TW_TRY(tw_put_measured(&call->service, &call->out, "measured", measured, err));
    TW_TRY(put_changes(call, program, trace->config, err));
    tw_put_raw(&call->out, "timelines", launches);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status put_evidence(tw_call *call, const tw_known_program *program, const tw_inquiry *inquiry, tw_error *err)
{
    tw_service *service = &call->service;
    tw_series series;
    tw_measured written, best;
    tw_trace_key key = {program->subject.workload.row.number, program->subject.platform.name, inquiry->is_simulated};
    TW_TRY(tw_service_series(service, key.workload, key.platform, inquiry, &series, err));
    TW_TRY(tw_options_find(service->db, &series, program->written, &written, err));
    TW_TRY(tw_service_program_best(service, program, &series, &best, err));
    tw_put_bool(&call->out, "simulated", key.is_simulated);
    key.config = program->written;
    TW_TRY(put_option(call, "written", program, &key, &written, err));
    key.config = best.config;
    return put_option(call, "best", program, &key, &best, err);
}

static tw_status get_program(tw_call *call, tw_error *err)
{
    const char *platform, *script = tw_call_query(call, "script");
    int64_t number = 0;
    tw_known_program program;
    tw_inquiry inquiry;
    tw_program_review review;
    TW_TRY(tw_call_query_required(call, "platform", &platform, err));
    TW_TRY(script ? tw_parse_id(script, "script", &number, err) : TW_OK);
    TW_TRY(tw_subject_by_names(&call->service, call->params[0], platform, &program.subject, err));
    TW_TRY(tw_service_program_load(&call->service, number, &program, err));
    TW_TRY(tw_api_inquiry(call, &inquiry, err));
    TW_TRY(tw_service_program_review(&call->service, &program, inquiry.is_simulated, &review, err));
    const tw_script *own = &program.tunable.script;
    put_identity(&call->out, &program);
    tw_put_program_review(&call->out, &own->program, &review);
    tw_put_object(&call->out, "sources");
    for (const cJSON *file = own->sources ? own->sources->child : NULL; file; file = file->next)
        tw_put_string(&call->out, file->string, file->valuestring);
    tw_end_object(&call->out);
    TW_TRY(put_evidence(call, &program, &inquiry, err));
    tw_end_object(&call->out);
    return TW_OK;
}

typedef struct {
    tw_trace_key key;
    const char *launches;
} trace;

static tw_status store_trace(tw_service *service, void *context, tw_error *err)
{
    const trace *added = context;
    return tw_traces_put(service->db, &added->key, added->launches, err);
}

static tw_status add_trace(tw_call *call, tw_error *err)
{
    tw_service *service = &call->service;
    const cJSON *body, *config, *timelines;
    tw_known_program program;
    trace added = {0};
    TW_TRY(tw_call_object(call, TW_KEYS("platform", "simulated", "config", "timelines"), &body, err));
    TW_TRY(tw_service_workload_by_id(service, call->params[0], &program.subject.workload, err));
    TW_TRY(tw_service_platform_field(service, body, "platform", &program.subject.platform, err));
    TW_TRY(tw_service_program_load(service, 0, &program, err));
    TW_TRY(tw_json_field_bool(body, "simulated", TW_OPTIONAL, &added.key.is_simulated, err));
    TW_TRY(tw_json_field(body, "config", &config, err));
    TW_TRY(tw_json_field(body, "timelines", &timelines, err));
    TW_TRY(tw_at_key(tw_timelines_read(&service->arena, timelines, &added.launches, err), "timelines", err));
    added.key.workload = program.subject.workload.row.number;
    added.key.platform = program.subject.platform.name;
    if (!(added.key.config = tw_json_text(&service->arena, config)))
        return tw_fail_memory(err);
    call->status = 204;
    return tw_service_write(service, store_trace, &added, err);
}

static const tw_route routes[] = {
    {TW_POST, "/programs", TW_TUNER, TW_WORKER, TW_MIB(32), add_program},
    {TW_GET, "/programs/{id}", TW_VIEWER, TW_WORKER, 0, get_program, "platform script env simulated"},
    {TW_POST, "/programs/{id}/timelines", TW_TUNER, TW_WORKER, TW_MIB(32), add_trace},
    {0},
};

const tw_resource tw_programs_resource = {routes};
