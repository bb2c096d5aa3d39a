#include "server/formats/space_json.h"
#include "tests/unit/support/test.h"

static tw_space read_space(const char *json)
{
    tw_error err;
    tw_space space;
    assert_ok(tw_space_read(test_arena, test_json("%s", json), &space, &err));
    return space;
}

static const char *canonical(const char *json)
{
    tw_space space = read_space(json);
    tw_bytes out = {0};
    tw_put_space(&out, NULL, &space);
    return tw_bytes_finish(&out, test_arena);
}

/* Workload ids are digests of the right-hand texts. */
static const struct {
    const char *given, *canonical;
} forms[] = {
    {"{'constraints': ['n > m', 'm > 1', 'n > m'], 'parameters': {'n': [64.0, 8, 8], 'm': ['b', 2.5, true, 'a', 1]}}",
     "{\"parameters\":{\"m\":[true,1,2.5,\"a\",\"b\"],\"n\":[8,64]},\"constraints\":[\"m > 1\",\"n > m\"]}"},
    {"{'parameters': {'m': [-0.0]}}", "{\"parameters\":{\"m\":[0]},\"constraints\":[]}"},
    {"{'rows': [[2, 'x'], [10, 'w'], [1, 'x'], [2, 'x']], 'columns': ['n', 'm']}",
     "{\"columns\":[\"m\",\"n\"],\"rows\":[[\"w\",10],[\"x\",1],[\"x\",2]]}"},
};

START_TEST(writes_one_text_whatever_the_order)
{
    ck_assert_str_eq(canonical(forms[_i].given), forms[_i].canonical);
    ck_assert_str_eq(canonical(forms[_i].canonical), forms[_i].canonical);
}

typedef struct {
    const char *json, *path, *message;
    tw_status status;
} refusal;

static const refusal bad_spaces[] = {
    {"{}", "", "either parameters"},
    {"{'parameters': {'a': [1]}, 'rows': [[1]]}", "", "either parameters"},
    {"{'parameters': {}}", "/parameters", "1 to 64 parameters"},
    {"{'parameters': {'a': []}}", "/parameters/a", "at least one value"},
    {"{'parameters': {'a': 4}}", "/parameters/a", "array"},
    {"{'parameters': {'': [1]}}", "/parameters/", "name"},
    {"{'parameters': {'a': [1, {}]}}", "/parameters/a/1", "a boolean, a list or null"},
    {"{'parameters': {'a': [1]}, 'constraints': ['a > 0', 'a >']}", "/constraints/1", "column 4"},
    {"{'parameters': {'a': [1]}, 'constraints': [1]}", "/constraints/0", "string"},
    {"{'columns': ['a', 'a'], 'rows': [[1, 2]]}", "/columns", "a is given twice"},
    {"{'columns': [], 'rows': [[]]}", "/columns", "at least one column"},
    {"{'columns': ['a'], 'rows': []}", "/rows", "at least one row"},
    {"{'columns': ['a', 'b'], 'rows': [[1, 2], [1]]}", "/rows/1", "2 values"},
    {"{'columns': ['a', 'b'], 'rows': [[1, {}]]}", "/rows/0/1", "a boolean, a list or null"},
};

START_TEST(refuses_a_bad_space_and_says_where)
{
    tw_error err;
    tw_space space;
    assert_fails(tw_space_read(test_arena, test_json("%s", bad_spaces[_i].json), &space, &err), TW_INVALID,
                 bad_spaces[_i].message);
    ck_assert_str_eq(err.path, bad_spaces[_i].path);
}

START_TEST(refuses_constraints_too_long_to_check_quickly)
{
    char sum[8000] = "a";
    for (size_t i = 1; i + 2 < sizeof sum; i += 2)
        memcpy(sum + i, "+a", 3);
    tw_error err;
    tw_space space;
    const tw_parameter parameter = {"a", &(tw_setting){TW_SETTING_NUMBER, 1}, 1};
    const char *const constraints[] = {sum, sum, sum, sum, sum};
    assert_ok(tw_space_from_parameters(test_arena, &parameter, 1, constraints, 4, &space, &err));
    assert_fails(tw_space_from_parameters(test_arena, &parameter, 1, constraints, 5, &space, &err), TW_INVALID,
                 "terms in all");
}

static const char constrained[] = "{'parameters': {'m': [32, 64], 'n': [64, 128], 'Pad': [false, true]},"
                                  " 'constraints': ['m * n <= 4096']}";

static const refusal bad_configs[] = {
    {"[32]", "", "expected an object", TW_INVALID},
    {"{'m': 32, 'n': 64}", "/Pad", "needs a value for Pad", TW_INVALID},
    {"{'m': 32, 'n': 64, 'pad': true}", "/pad", "nearest name is Pad", TW_INVALID},
    {"{'m': 32, 'm': 32, 'n': 64, 'Pad': true}", "/m", "twice", TW_INVALID},
    {"{'m': 33, 'n': {}, 'Pad': true}", "/n", "a boolean, a list or null", TW_INVALID},
    {"{'m': 33, 'n': 64, 'Pad': true}", "/m", "33 is not a value of m, which takes 32,64", TW_INFEASIBLE},
    {"{'m': 64, 'n': 128, 'Pad': true}", "", "breaks the constraint m * n <= 4096", TW_INFEASIBLE},
};

START_TEST(tells_a_malformed_config_from_one_outside_the_space)
{
    tw_error err;
    tw_point point;
    tw_space space = read_space(constrained);
    assert_fails(tw_point_read(&space, test_json("%s", bad_configs[_i].json), &point, &err), bad_configs[_i].status,
                 bad_configs[_i].message);
    ck_assert_str_eq(err.path, bad_configs[_i].path);
}

START_TEST(a_table_holds_only_its_rows)
{
    tw_error err;
    tw_point point;
    tw_space space = read_space("{'columns': ['m', 'n'], 'rows': [[1, 2], [3, 4]]}");
    assert_ok(tw_point_read(&space, test_json("{'n': 4, 'm': 3}"), &point, &err));
    assert_fails(tw_point_read(&space, test_json("{'m': 1, 'n': 4}"), &point, &err), TW_INFEASIBLE, "no row");
}

START_TEST(writes_a_point_as_its_canonical_config)
{
    tw_error err;
    tw_point point;
    tw_space space = read_space(constrained);
    const cJSON *config = test_json("{'n': 128.0, 'Pad': true, 'm': 32}");
    assert_ok(tw_point_read(&space, config, &point, &err));
    tw_bytes from_point = {0}, from_tree = {0};
    tw_put_point(&from_point, NULL, &space, &point);
    tw_put_tree(&from_tree, NULL, config);
    const char *text = tw_bytes_finish(&from_point, test_arena), *expected = tw_bytes_finish(&from_tree, test_arena);
    ck_assert_str_eq(text, expected);
}

START_TEST(a_space_outlives_its_json)
{
    tw_error err;
    tw_arena scratch = {0};
    const cJSON *json;
    tw_space space;
    assert_ok(tw_json_parse(&scratch, forms[_i].canonical, strlen(forms[_i].canonical), &json, &err));
    assert_ok(tw_space_read(test_arena, json, &space, &err));
    tw_arena_deinit(&scratch);
    tw_bytes out = {0};
    tw_put_space(&out, NULL, &space);
    const char *text = tw_bytes_finish(&out, test_arena);
    ck_assert_str_eq(text, forms[_i].canonical);
}

TW_SUITE(space_json)
{
    tcase_add_loop_test(tests, a_space_outlives_its_json, 0, TW_COUNT(forms));
    tcase_add_loop_test(tests, writes_one_text_whatever_the_order, 0, TW_COUNT(forms));
    tcase_add_loop_test(tests, refuses_a_bad_space_and_says_where, 0, TW_COUNT(bad_spaces));
    tcase_add_loop_test(tests, tells_a_malformed_config_from_one_outside_the_space, 0, TW_COUNT(bad_configs));
    tcase_add_test(tests, refuses_constraints_too_long_to_check_quickly);
    tcase_add_test(tests, a_table_holds_only_its_rows);
    tcase_add_test(tests, writes_a_point_as_its_canonical_config);
}
