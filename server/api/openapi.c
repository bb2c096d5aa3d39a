/*
 * The OpenAPI document: the route table, joined with the files in server/api/openapi/. Each of those has "schemas",
 * and "routes" keyed like "GET /results", with these fields:
 *
 *   summary, description   for people
 *   query                  a description of each query parameter but `limit`, `cursor` and `offset`
 *   body, reply            JSON schemas; "#/components/schemas/NAME" refers to any file's schemas
 *   raw_body, raw_reply    other media types
 *   statuses               of success; [200] if left out
 */
#include <ctype.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>

#include "server/api/call.h"
#include "server/api/routes.h"
#include "server/formats/embedded.h"

typedef TW_LIST(const cJSON *) fragment_list;

static const cJSON *find_description(const fragment_list *fragments, const tw_route *route)
{
    char key[128];
    snprintf(key, sizeof key, "%s %s", tw_method_names[route->method], route->pattern);
    for (size_t i = 0; i < fragments->count; i++) {
        const cJSON *description = tw_json_get(tw_json_get(fragments->items[i], "routes"), key);
        if (description)
            return description;
    }
    return NULL;
}

static void put_parameter(tw_bytes *out, const char *start, size_t length, const char *place, const cJSON *descriptions)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, start);
    bool is_limit = strcmp(name, "limit") == 0;
    const char *description = cJSON_GetStringValue(tw_json_get(descriptions, name));
    if (!description && is_limit)
        description = "Items on a page: 100 unless given, and at most 1000.";
    if (!description && strcmp(name, "cursor") == 0)
        description = "The `next` of the page before.";
    if (!description && strcmp(name, "offset") == 0)
        description = "Items to pass over, where there is no `cursor`.";
    tw_put_object(out, NULL);
    tw_put_string(out, "name", name);
    tw_put_string(out, "in", place);
    tw_put_bool(out, "required", strcmp(place, "path") == 0);
    if (description)
        tw_put_string(out, "description", description);
    tw_put_raw(out, "schema", is_limit ? "{\"type\":\"integer\",\"minimum\":1}" : "{\"type\":\"string\"}");
    tw_end_object(out);
}

static void put_parameters(tw_bytes *out, const tw_route *route, const cJSON *description)
{
    tw_put_array(out, "parameters");
    for (const char *brace = route->pattern; (brace = strchr(brace, '{')); brace++)
        put_parameter(out, brace + 1, strcspn(brace + 1, "}"), "path", NULL);
    for (const char *word = route->query; word && *word;) {
        size_t length = strcspn(word, " ");
        put_parameter(out, word, length, "query", tw_json_get(description, "query"));
        word += length + (word[length] == ' ');
    }
    tw_end_array(out);
}

/* Some tools drop whatever stands beside a "$ref", so such a reference is written as "allOf". */
static void put_schema(tw_bytes *out, const char *key, const cJSON *schema)
{
    if (!schema->child) {
        tw_put_tree(out, key, schema);
        return;
    }
    bool is_object = cJSON_IsObject(schema);
    (is_object ? tw_put_object : tw_put_array)(out, key);
    const cJSON *member;
    cJSON_ArrayForEach(member, schema) {
        if (is_object && schema->child->next && strcmp(member->string, "$ref") == 0) {
            assert(!tw_json_get(schema, "allOf"));
            tw_put_array(out, "allOf");
            tw_put_object(out, NULL);
            tw_put_tree(out, "$ref", member);
            tw_end_object(out);
            tw_end_array(out);
        } else {
            put_schema(out, member->string, member);
        }
    }
    (is_object ? tw_end_object : tw_end_array)(out);
}

static void put_content(tw_bytes *out, const cJSON *schema, const cJSON *raw_types)
{
    if (!schema && !raw_types)
        return;
    tw_put_object(out, "content");
    if (schema) {
        tw_put_object(out, "application/json");
        put_schema(out, "schema", schema);
        tw_end_object(out);
    }
    const cJSON *type;
    cJSON_ArrayForEach(type, raw_types)
        tw_put_raw(out, type->valuestring, "{}");
    tw_end_object(out);
}

static void put_success(tw_bytes *out, unsigned status, const cJSON *description)
{
    char key[12];
    snprintf(key, sizeof key, "%u", status);
    tw_put_object(out, key);
    tw_put_string(out, "description", MHD_get_reason_phrase_for(status));
    put_content(out, tw_json_get(description, "reply"), tw_json_get(description, "raw_reply"));
    tw_end_object(out);
}

static void put_responses(tw_bytes *out, const cJSON *description)
{
    tw_put_object(out, "responses");
    const cJSON *statuses = tw_json_get(description, "statuses"), *status;
    if (!statuses)
        put_success(out, MHD_HTTP_OK, description);
    cJSON_ArrayForEach(status, statuses)
        put_success(out, (unsigned)status->valuedouble, description);
    tw_put_raw(out, "default", "{\"$ref\":\"#/components/responses/Problem\"}");
    tw_end_object(out);
}

static void put_operation(tw_bytes *out, const tw_route *route, const cJSON *description)
{
    char method[8] = "";
    for (size_t i = 0; tw_method_names[route->method][i]; i++)
        method[i] = (char)tolower(tw_method_names[route->method][i]);
    tw_put_object(out, method);
    for (const char *const *key = TW_KEYS("summary", "description"); *key; key++) {
        if (tw_json_get(description, *key))
            tw_put_tree(out, *key, tw_json_get(description, *key));
    }
    tw_put_string(out, "x-least-role", tw_role_names[route->least_role]);
    if (route->least_role == TW_ANYONE)
        tw_put_raw(out, "security", "[]");
    put_parameters(out, route, description);
    if (tw_json_get(description, "body") || tw_json_get(description, "raw_body")) {
        tw_put_object(out, "requestBody");
        tw_put_int(out, "x-max-bytes", route->body_limit);
        put_content(out, tw_json_get(description, "body"), tw_json_get(description, "raw_body"));
        tw_end_object(out);
    }
    put_responses(out, description);
    tw_end_object(out);
}

/* The routes of one pattern share a resource. The first of them writes them all. */
static void put_path(tw_call *call, const tw_resource *resource, const tw_route *first, const fragment_list *fragments)
{
    for (const tw_route *earlier = resource->routes; earlier < first; earlier++) {
        if (strcmp(earlier->pattern, first->pattern) == 0)
            return;
    }
    char path[128];
    snprintf(path, sizeof path, "%s%s", resource->is_at_root ? "" : TW_API_PREFIX, first->pattern);
    tw_put_object(&call->out, path);
    for (const tw_route *route = first; route->pattern; route++) {
        if (strcmp(route->pattern, first->pattern) == 0)
            put_operation(&call->out, route, find_description(fragments, route));
    }
    tw_end_object(&call->out);
}

static void put_components(tw_bytes *out, const fragment_list *fragments)
{
    tw_put_object(out, "components");
    tw_put_raw(out, "securitySchemes", "{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\"}}");
    tw_put_raw(out, "responses",
               "{\"Problem\":{\"description\":\"A problem document (RFC 9457).\",\"content\":{"
               "\"application/problem+json\":{\"schema\":{\"$ref\":\"#/components/schemas/Problem\"}}}}}");
    tw_put_object(out, "schemas");
    for (size_t i = 0; i < fragments->count; i++) {
        const cJSON *schemas = tw_json_get(fragments->items[i], "schemas"), *schema;
        cJSON_ArrayForEach(schema, schemas)
            put_schema(out, schema->string, schema);
    }
    tw_end_object(out);
    tw_end_object(out);
}

static tw_status get_openapi(tw_call *call, tw_error *err)
{
    fragment_list fragments = {0};
    for (const tw_embedded *file = NULL; (file = tw_embedded_next("server/api/openapi/", file));) {
        const cJSON **fragment = TW_PUSH(&call->service.arena, &fragments);
        if (!fragment)
            return tw_fail_memory(err);
        TW_TRY(tw_json_parse(&call->service.arena, file->data, tw_embedded_size(file), fragment, err));
    }
    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    tw_put_string(out, "openapi", "3.1.0");
    tw_put_raw(out, "info", "{\"title\":\"Tilewright\",\"version\":\"" TW_VERSION "\"}");
    tw_put_raw(out, "security", "[{\"token\":[]},{}]");
    tw_put_object(out, "paths");
    for (size_t i = 0; i < tw_resource_count; i++) {
        for (const tw_route *route = tw_resources[i]->routes; route->pattern; route++)
            put_path(call, tw_resources[i], route, &fragments);
    }
    tw_end_object(out);
    put_components(out, &fragments);
    tw_end_object(out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/openapi.json", TW_VIEWER, TW_READER, 0, get_openapi},
    {0},
};

const tw_resource tw_openapi_resource = {.routes = routes};
