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

static tw_status put_option(tw_call *call, const char *key, const tw_known_program *program,
                            const tw_program_option *option, tw_error *err)
{
    if (!option->config) {
        tw_put_null(&call->out, key);
        return TW_OK;
    }
    tw_put_object(&call->out, key);
    tw_put_raw(&call->out, "config", option->config);
    TW_TRY(tw_put_measured(&call->service, &call->out, "measured", &option->measured, err));
    TW_TRY(put_changes(call, program, option->config, err));
    tw_put_raw(&call->out, "timelines", option->timelines);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status put_evidence(tw_call *call, const tw_known_program *program, const tw_inquiry *inquiry, tw_error *err)
{
    tw_program_standing standing;
    TW_TRY(tw_service_program_standing(&call->service, program, inquiry, &standing, err));
    tw_put_bool(&call->out, "simulated", inquiry->is_simulated);
    tw_put_bool(&call->out, "gain", standing.is_gain);
    TW_TRY(put_option(call, "written", program, &standing.written, err));
    return put_option(call, "best", program, &standing.best, err);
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

static tw_status add_trace(tw_call *call, tw_error *err)
{
    tw_service *service = &call->service;
    const cJSON *body, *config, *timelines;
    tw_known_program program;
    tw_trace_key key = {0};
    const char *launches;
    TW_TRY(tw_call_object(call, TW_KEYS("platform", "simulated", "config", "timelines"), &body, err));
    TW_TRY(tw_service_workload_by_id(service, call->params[0], &program.subject.workload, err));
    TW_TRY(tw_service_platform_field(service, body, "platform", &program.subject.platform, err));
    TW_TRY(tw_service_program_load(service, 0, &program, err));
    TW_TRY(tw_json_field_bool(body, "simulated", TW_OPTIONAL, &key.is_simulated, err));
    TW_TRY(tw_json_field(body, "config", &config, err));
    TW_TRY(tw_json_field(body, "timelines", &timelines, err));
    TW_TRY(tw_at_key(tw_timelines_read(&service->arena, timelines, &launches, err), "timelines", err));
    key.workload = program.subject.workload.row.number;
    key.platform = program.subject.platform.name;
    if (!(key.config = tw_json_text(&service->arena, config)))
        return tw_fail_memory(err);
    call->status = 204;
    return tw_service_program_keep_trace(service, &key, launches, err);
}

static const tw_route routes[] = {
    {TW_POST, "/programs", TW_TUNER, TW_WORKER, TW_MIB(32), add_program},
    {TW_GET, "/programs/{id}", TW_VIEWER, TW_WORKER, 0, get_program, "platform script env simulated"},
    {TW_POST, "/programs/{id}/timelines", TW_TUNER, TW_WORKER, TW_MIB(32), add_trace},
    {0},
};

const tw_resource tw_programs_resource = {routes};
