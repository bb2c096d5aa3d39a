#include "server/cli/pypto/request.h"

#include <stdio.h>
#include <string.h>

/* A number if it is one, or else text. */
static void put_value(tw_arena *arena, tw_bytes *out, const char *key, const char *value, size_t length)
{
    const char *text = tw_arena_strndup(arena, value, length);
    const cJSON *json;
    tw_error ignored;
    out->failed |= !text;
    if (text && tw_json_parse(arena, text, length, &json, &ignored) == TW_OK && cJSON_IsNumber(json))
        tw_put_tree(out, key, json);
    else
        tw_put_string(out, key, text);
}

tw_status tw_request_parameters(tw_args *args, bool only_first, const cJSON **out_json, tw_error *err)
{
    tw_bytes out = {0};
    const char *given;
    tw_put_object(&out, NULL);
    for (size_t i = 0; (given = tw_args_nth(args, "param", i)); i++) {
        size_t length = strcspn(given, "=");
        const char *name = tw_arena_strndup(&args->arena, given, length), *value = given + length;
        if (!name || length == 0 || !*value || !value[1]) {
            tw_bytes_deinit(&out);
            return tw_fail(err, TW_INVALID, "--param takes NAME=VALUE,VALUE..., not \"%s\"", given);
        }
        if (only_first) {
            put_value(&args->arena, &out, name, value + 1, strcspn(value + 1, ","));
            continue;
        }
        tw_put_array(&out, name);
        for (; *value; value += 1 + strcspn(value + 1, ","))
            put_value(&args->arena, &out, NULL, value + 1, strcspn(value + 1, ","));
        tw_end_array(&out);
    }
    tw_end_object(&out);
    return tw_json_reread(&args->arena, &out, out_json, err);
}

/* A patch reaches only what lies under the working directory, and the Python names those files from it. */
static void put_pins(const tw_args *args, const tw_capture *capture, tw_bytes *out)
{
    const char *pin;
    tw_put_array(out, "pins");
    for (size_t i = 0; (pin = tw_args_nth(args, "pin", i)); i++)
        tw_put_string(out, NULL, pin);
    for (size_t i = 0; i < capture->sources.count && tw_args_get(args, "patch"); i++) {
        if (*(pin = capture->sources.items[i].name) != '/')
            continue;
        fprintf(stderr, "tilewright: warning: %s is outside the working directory, so it is left as it is\n", pin);
        tw_put_string(out, NULL, pin);
    }
    tw_end_array(out);
}

tw_status tw_request_program(tw_args *args, const tw_capture *capture, const cJSON **out_body, tw_error *err)
{
    const cJSON *parameters;
    TW_TRY(tw_request_parameters(args, false, &parameters, err));
    tw_bytes out = {0};
    tw_put_object(&out, NULL);
    tw_put_string(&out, "platform", tw_args_get(args, "platform"));
    tw_put_object(&out, "capture");
    for (const cJSON *member = capture->json->child; member; member = member->next)
        tw_put_tree(&out, member->string, member);
    tw_put_object(&out, "sources");
    for (size_t i = 0; i < capture->sources.count; i++)
        tw_put_string(&out, capture->sources.items[i].name, capture->sources.items[i].text);
    tw_end_object(&out);
    tw_end_object(&out);
    put_pins(args, capture, &out);
    tw_put_tree(&out, "parameters", parameters);
    tw_end_object(&out);
    return tw_json_reread(&args->arena, &out, out_body, err);
}
