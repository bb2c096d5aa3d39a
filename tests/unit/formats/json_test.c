#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>

#include "server/formats/json_write.h"
#include "tiling/core/random.h"

static const struct {
    const char *text, *cause;
} malformed[] = {
    {"", "ends too early"},
    {"{} x", "column 4"},
    {"{\n\"a\": NaN}", "line 2, column 6: JSON has no NaN"},
    {"\"a\\u0000b\"", "\\u0000"},
    {"\"a\\uZZZZ\"", "hexadecimal"},
    {"\"\xff\"", "not UTF-8"},
    {"\"a\\", "not closed"},
};

START_TEST(text_that_cjson_would_misread_is_refused)
{
    tw_error err;
    const cJSON *json;
    const char *text = malformed[_i].text;
    assert_fails(tw_json_parse(test_arena, text, strlen(text), &json, &err), TW_MALFORMED, malformed[_i].cause);
}
END_TEST

START_TEST(unknown_and_repeated_fields_are_named)
{
    tw_error err;
    assert_fails(tw_json_object(test_json("{'shpae': 1}"), TW_KEYS("shape"), &err), TW_INVALID, "mean \"shape\"");
    ck_assert_str_eq(err.path, "/shpae");
    assert_fails(tw_json_object(test_json("{'m': 1, 'm': 2}"), TW_KEYS("m"), &err), TW_INVALID, "twice");
}
END_TEST

START_TEST(an_integer_is_never_rounded)
{
    tw_error err;
    int64_t value;
    assert_fails(tw_json_int(test_json("1.9"), 0, 9, &value, &err), TW_INVALID, "not 1.9");
    assert_fails(tw_json_int(test_json("9007199254740993"), 0, INT64_MAX, &value, &err), TW_INVALID, "integer");
    assert_fails(tw_json_int(test_json("'128'"), 0, 999, &value, &err), TW_INVALID, "not a string");
}
END_TEST

START_TEST(doubles_read_back_unchanged)
{
    tw_random random = {1};
    for (int i = 0; i < 2000; i++) {
        double value = ldexp(tw_random_unit(&random) - 0.5, (int)tw_random_int(&random, -80, 80));
        value = i % 2 ? value : (double)tw_random_int(&random, 1, 100000000) / 1000;
        tw_bytes out = {0};
        tw_put_double(&out, NULL, value);
        ck_assert_double_eq(strtod(tw_bytes_finish(&out, test_arena), NULL), value);
    }
}
END_TEST

START_TEST(the_writer_sorts_trees_and_escapes_text)
{
    tw_bytes out = {0};
    tw_put_array(&out, NULL);
    tw_put_tree(&out, NULL, test_json("{'b': [1.0, null], 'a': true}"));
    tw_put_string(&out, NULL, "µ\"\t\xff");
    tw_put_time(&out, NULL, 1500);
    tw_end_array(&out);
    ck_assert_str_eq(tw_bytes_finish(&out, test_arena),
                     "[{\"a\":true,\"b\":[1,null]},\"µ\\\"\\u0009\\ufffd\",\"1970-01-01T00:00:01.500Z\"]");
}
END_TEST

TW_SUITE(json)
{
    tcase_add_loop_test(tests, text_that_cjson_would_misread_is_refused, 0, TW_COUNT(malformed));
    tcase_add_test(tests, unknown_and_repeated_fields_are_named);
    tcase_add_test(tests, an_integer_is_never_rounded);
    tcase_add_test(tests, doubles_read_back_unchanged);
    tcase_add_test(tests, the_writer_sorts_trees_and_escapes_text);
}
