#include "server/formats/onnx.h"

#include "server/formats/graph_file.h"
#include "server/formats/graph_json.h"
#include "server/formats/workload_json.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/graph/bind.h"

static const char *const models[] = {"bert-base", "llama-7b-2layers", "resnet50", "vit-b16"};

static const char *model_path(const char *model, const char *suffix)
{
    return test_data_path(tw_arena_printf(test_arena, "models/%s%s", model, suffix));
}

static const cJSON *parse(tw_bytes *text)
{
    tw_error err;
    const cJSON *json;
    const char *copy = tw_bytes_finish(text, test_arena);
    assert_ok(tw_json_parse(test_arena, copy, strlen(copy), &json, &err));
    return json;
}

static tw_status sift(const char *data, size_t size, size_t chunk, const tw_graph **out_graph, tw_error *err)
{
    tw_onnx_sieve *sieve = tw_onnx_open();
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < size; i += chunk)
        status = tw_onnx_feed(sieve, data + i, chunk < size - i ? chunk : size - i, err);
    if (status == TW_OK)
        status = tw_onnx_finish(sieve, test_arena, out_graph, err);
    tw_onnx_close(sieve);
    return status;
}

static void assert_workload_reads_back(const tw_bound_graph *bound, size_t index)
{
    tw_error err;
    tw_workload workload, again;
    tw_bytes text = {0};
    const tw_node *node = &bound->nodes[index];
    if (node->op == TW_OP_RESHAPE)
        return;
    assert_ok(tw_workload_extract(test_arena, bound, &(tw_subgraph){&index, 1, node->outputs, node->output_count},
                                  &workload, &err));
    tw_put_workload(&text, NULL, &workload);
    assert_ok(tw_workload_read(test_arena, parse(&text), &again, &err));
    ck_assert_msg(again.key_size == workload.key_size && memcmp(again.key, workload.key, again.key_size) == 0, "%s",
                  node->name);
}

START_TEST(a_stored_model_has_the_runtimes_shapes_and_work)
{
    const char *path = model_path(models[_i], ".onnx");
    if (!path)
        return;
    size_t size;
    const cJSON *expected = test_json("%s", test_read_file(model_path(models[_i], ".expected.json"), &size)), *item;
    tw_dim_binding dims[2];
    tw_bindings bindings = {dims, 0, TW_FLOAT16};
    cJSON_ArrayForEach(item, tw_json_get(expected, "dims"))
        dims[bindings.dim_count++] = (tw_dim_binding){item->string, (int64_t)item->valuedouble};

    tw_error err;
    const tw_graph *graph;
    tw_bytes text = {0};
    tw_bound_graph bound;
    assert_ok(tw_graph_file_read(test_arena, path, &graph, &err));
    tw_put_graph(&text, NULL, graph);
    assert_ok(tw_graph_read(test_arena, parse(&text), &graph, &err));
    assert_ok(tw_graph_check(graph, &err));
    assert_fails(tw_graph_bind(test_arena, graph, NULL, &bound, &err), TW_INVALID, "--dim batch=N");
    assert_ok(tw_graph_bind(test_arena, graph, &bindings, &bound, &err));

    double macs = 0;
    for (size_t i = 0; i < bound.node_count; i++) {
        ck_assert_pstr_eq(bound.nodes[i].unplannable, NULL);
        macs += tw_node_macs(&bound, &bound.nodes[i]);
        assert_workload_reads_back(&bound, i);
    }
    ck_assert_double_eq(macs, tw_json_get(expected, "macs")->valuedouble);
    tw_shape shape = {0};
    cJSON_ArrayForEach(item, tw_json_get(expected, "output_shape"))
        shape.dims[shape.rank++] = (int64_t)item->valuedouble;
    ck_assert(tw_shape_equal(&shape, &bound.values[bound.outputs[0]].tensor.shape));
    ck_assert_int_eq(bound.values[bound.outputs[0]].tensor.dtype, TW_FLOAT16);
}

START_TEST(a_damaged_model_is_refused_or_read_whatever_the_chunks)
{
    const char *path = model_path("llama-7b-2layers", ".onnx");
    if (!path)
        return;
    size_t size;
    const char *model = test_read_file(path, &size);
    tw_error err;
    const tw_graph *graph;
    assert_fails(sift(model, size / 2, 1, &graph, &err), TW_MALFORMED, "truncated");
    tw_random random = {1};
    for (int round = 0; round < 150; round++) {
        char *copy = tw_arena_copy(test_arena, model, size, 1);
        copy[tw_random_int(&random, 0, (int64_t)size - 1)] = (char)tw_random_next(&random);
        tw_status status = sift(copy, size, size, &graph, &err);
        ck_assert_int_eq(sift(copy, size, tw_random_int(&random, 1, 99), &graph, &err), status);
        ck_assert_int_ne(status == TW_OK ? tw_graph_check(graph, &err) : status, TW_INTERNAL);
    }
}

START_TEST(other_files_are_refused)
{
    tw_error err;
    const tw_graph *graph;
    assert_fails(sift("", 0, 1, &graph, &err), TW_MALFORMED, "empty");
    assert_fails(sift("\x08\x07", 2, 1, &graph, &err), TW_MALFORMED, "no graph");
    assert_fails(sift("\x89PNG\r\n\x1a\n", 8, 1, &graph, &err), TW_MALFORMED, "not a valid ONNX model");

    /* A graph, then nodes whose attributes are graphs; each length takes two bytes. */
    enum { MESSAGES = 3000 };
    char nested[3 * MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        int rest = 3 * (MESSAGES - 1 - i);
        nested[3 * i] = (char)(i == 0 ? '\x3a' : "\x32\x0a\x2a"[i % 3]);
        nested[3 * i + 1] = (char)(rest | 0x80);
        nested[3 * i + 2] = (char)(rest >> 7);
    }
    assert_fails(sift(nested, sizeof nested, 64, &graph, &err), TW_MALFORMED, "nested too deeply");
}

TW_SUITE(onnx)
{
    tcase_add_loop_test(tests, a_stored_model_has_the_runtimes_shapes_and_work, 0, TW_COUNT(models));
    tcase_add_test(tests, a_damaged_model_is_refused_or_read_whatever_the_chunks);
    tcase_add_test(tests, other_files_are_refused);
}
