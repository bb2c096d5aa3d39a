#include "tests/unit/support/graphs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/formats/graph_json.h"
#include "server/formats/workload_json.h"
#include "tests/unit/support/test.h"
#include "tiling/graph/bind.h"

__attribute__((format(printf, 1, 0))) static const cJSON *parse(const char *format, va_list arguments)
{
    char *text;
    ck_assert_int_ge(vasprintf(&text, format, arguments), 0);
    const cJSON *json = test_json("%s", text);
    free(text);
    return json;
}

static const tw_graph *read_graph(const cJSON *json)
{
    tw_error err;
    const tw_graph *graph;
    assert_ok(tw_graph_read(test_arena, json, &graph, &err));
    return graph;
}

const tw_graph *test_graph(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const cJSON *json = parse(format, arguments);
    va_end(arguments);
    return read_graph(json);
}

const tw_bound_graph *test_bound_graph(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const cJSON *json = parse(format, arguments);
    va_end(arguments);
    tw_error err;
    tw_bound_graph *bound = TW_NEW(test_arena, tw_bound_graph, 1);
    assert_ok(tw_graph_bind(test_arena, read_graph(json), NULL, bound, &err));
    return bound;
}

const tw_workload *test_workload(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const cJSON *json = parse(format, arguments);
    va_end(arguments);
    tw_error err;
    tw_workload *workload = TW_NEW(test_arena, tw_workload, 1);
    assert_ok(tw_workload_read(test_arena, json, workload, &err));
    return workload;
}
