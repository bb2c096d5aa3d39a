#include <math.h>

#include "server/formats/config_json.h"
#include "tests/unit/kernel/support.h"
#include "tiling/config/nearest.h"
#include "tiling/config/scope.h"
#include "tiling/config/text.h"
#include "tiling/kernel/collective/rules.h"
#include "tiling/kernel/matmul/rules.h"
#include "tiling/kernel/vector/rules.h"

static int64_t number(const cJSON *object, const char *key)
{
    return (int64_t)tw_json_get(object, key)->valuedouble;
}

static int64_t item(const cJSON *object, const char *key, int index)
{
    return (int64_t)cJSON_GetArrayItem(tw_json_get(object, key), index)->valuedouble;
}

static tw_dtype dtype_of(const cJSON *object, const char *key)
{
    tw_error err;
    tw_dtype dtype;
    assert_ok(tw_dtype_parse(tw_json_get(object, key)->valuestring, &dtype, &err));
    return dtype;
}

static tw_matmul matmul_of(const cJSON *op)
{
    return (tw_matmul){.m = number(op, "m"),
                       .k = number(op, "k"),
                       .n = number(op, "n"),
                       .rank = 2,
                       .dtype = dtype_of(op, "dtype"),
                       .out_dtype = dtype_of(op, "out_dtype"),
                       .transpose_a = cJSON_IsTrue(tw_json_get(op, "transpose_a")),
                       .transpose_b = cJSON_IsTrue(tw_json_get(op, "transpose_b")),
                       .has_bias = cJSON_IsTrue(tw_json_get(op, "bias"))};
}

static tw_vec_problem vec_of(const cJSON *op)
{
    tw_vec_problem problem = {.dtype = dtype_of(op, "dtype"), .buffer_count = 3};
    for (int i = 0; i < cJSON_GetArraySize(tw_json_get(op, "shape")); i++)
        problem.shape.dims[problem.shape.rank++] = item(op, "shape", i);
    return problem;
}

static tw_conv conv_of(const cJSON *op)
{
    tw_conv conv = test_conv(dtype_of(op, "dtype"), item(op, "input", 1), item(op, "weight", 0), number(op, "groups"));
    for (int i = 0; i < 2; i++)
        conv.axes[TW_CONV_H + i] =
            test_axis(item(op, "input", 2 + i), item(op, "weight", 2 + i), item(op, "strides", i),
                      item(op, "dilations", i), item(op, "pads", 2 * i), item(op, "pads", 2 * i + 1));
    return conv;
}

/* Checks the one tile of `config`, and replaces it with the nearest valid one. */
static bool check_and_mend(const cJSON *op, const tw_target *target, tw_config *config, tw_verdict *verdict)
{
    tw_stage *stage = config->stages;
    bool valid;
    if (stage->kind == TW_TILE_CUBE) {
        tw_matmul matmul = matmul_of(op);
        valid = tw_cube_check(&matmul, target, &stage->cube, verdict);
        ck_assert(tw_cube_nearest(&matmul, target, &stage->cube, &stage->cube));
    } else if (stage->kind == TW_TILE_VEC) {
        tw_vec_problem problem = vec_of(op);
        valid = tw_vec_check(&problem, target, &stage->vec, verdict);
        ck_assert(tw_vec_nearest(&problem, target, &stage->vec, &stage->vec));
    } else if (stage->kind == TW_TILE_CONV) {
        tw_conv conv = conv_of(op);
        valid = tw_conv_check(&conv, target, &stage->conv, verdict);
        ck_assert(tw_conv_nearest(&conv, target, &stage->conv, &stage->conv));
    } else {
        tw_collective collective = {TW_ALL_REDUCE, 100, 320, 4, TW_FLOAT16};
        valid = tw_dist_check(&collective, target, &stage->dist, verdict);
        stage->dist = tw_dist_nearest(&collective, &stage->dist);
    }
    return valid;
}

START_TEST(labelled_cases_get_their_verdicts)
{
    tw_error err;
    size_t size;
    const char *text = test_read_file("tests/cases/tile-validity.json", &size);
    const cJSON *cases, *c;
    assert_ok(tw_json_parse(test_arena, text, size, &cases, &err));
    ck_assert_int_gt(cJSON_GetArraySize(cases), 0);
    cJSON_ArrayForEach(c, cases) {
        tw_bytes json = {0};
        tw_put_tree(&json, tw_json_get(c, "kind")->valuestring, tw_json_get(c, "tile"));
        tw_config config;
        assert_ok(tw_config_read(test_json("{%s}", tw_bytes_finish(&json, test_arena)), &config, &err));
        const char *name = tw_json_get(c, "name")->valuestring;
        const cJSON *rule = tw_json_get(c, "rule"), *op = tw_json_get(c, "op");
        tw_target target = *test_target(tw_json_get(c, "soc")->valuestring);
        tw_verdict verdict = {0};
        bool valid = check_and_mend(op, &target, &config, &verdict);
        ck_assert_msg(valid == !rule && verdict.violations.count == !valid, "%s: %zu violations", name,
                      verdict.violations.count);
        if (rule)
            ck_assert_str_eq(verdict.violations.items[0].rule, rule->valuestring);
        ck_assert_msg(check_and_mend(op, &target, &config, NULL), "%s: the nearest tile is not valid", name);
    }
}

static tw_config parsed(const char *text)
{
    tw_error err;
    tw_config config;
    assert_ok(tw_config_parse(text, &config, &err));
    return config;
}

#define SQUARE .m = 4096, .k = 4096, .n = 4096
#define HALF .dtype = TW_FLOAT16, .out_dtype = TW_FLOAT32
#define USUAL "[128,128],[64,256],[128,128]"

static const struct {
    tw_matmul matmul;
    const char *tile, *rules;
} cube_cases[] = {
    {{SQUARE, HALF, .a_format = TW_FORMAT_NZ}, "[8,8],[64,256],[128,128]", "cube.nz-align"},
    {{SQUARE, HALF, .b_format = TW_FORMAT_NZ}, "[8,8],[64,256],[128,128]", ""},
    {{.m = 64, .k = 64, .n = 72, HALF, .b_format = TW_FORMAT_NZ}, USUAL, "cube.nz-shape"},
    {{SQUARE, .dtype = TW_FLOAT32, .out_dtype = TW_FLOAT32, .b_format = TW_FORMAT_NZ}, USUAL, "cube.nz-dtype"},
    {{SQUARE, HALF, .is_scaled_mm = true}, "[128,128],[32,256],[128,128]", "cube.mx-k-align"},
    {{SQUARE, HALF, .has_channel_scale = true}, "[16,16],[16,16],[272,272]", "cube.fixpipe-capacity"},
    {{SQUARE, HALF, .rank = 5}, USUAL ",True", "cube.split-k-rank"},
    {{SQUARE, HALF, .rank = 2, .has_relu = true}, USUAL ",True", "cube.split-k-fusion"},
    {{SQUARE, HALF, .rank = 2}, "[128,128],[64,4096,256],[128,128],True", ""},
    {{.m = 1, .k = 64, .n = 65536, HALF}, USUAL, "cube.inner-axis"},
    {{.m = 1, .k = 64, .n = 65536, HALF, .transpose_b = true}, USUAL, ""},
    {{SQUARE, .dtype = TW_INT8, .out_dtype = TW_FLOAT16}, USUAL, "cube.dtype"},
    {{SQUARE, .dtype = TW_INT8, .out_dtype = TW_FLOAT16, .has_scale = true}, USUAL, ""},
    {{SQUARE, HALF},
     "[1024,1024],[1024,1024],[1024,1024]",
     "cube.l0a-capacity cube.l0b-capacity cube.l0c-capacity cube.l1-capacity"},
};

START_TEST(cube_rules_beyond_the_labelled_cases)
{
    tw_target target = *test_target("Ascend910B1");
    tw_config config = parsed(cube_cases[_i].tile);
    tw_verdict verdict = {0};
    bool valid = tw_cube_check(&cube_cases[_i].matmul, &target, tw_config_cube(&config), &verdict);
    ck_assert_str_eq(test_rules(&verdict.violations), cube_cases[_i].rules);
    ck_assert(valid == !*cube_cases[_i].rules);
}

START_TEST(a_refusal_gives_the_bytes_needed_and_the_bytes_there)
{
    tw_target target = *test_target("Ascend910B1");
    tw_config config = parsed("[256,256],[256,256],[64,64]");
    tw_verdict verdict = {0};
    tw_cube_check(&(tw_matmul){SQUARE, HALF}, &target, tw_config_cube(&config), &verdict);
    ck_assert_str_eq(verdict.violations.items[0].detail, "the block of A needs 131072 bytes of L0A, which holds 65536");
}

START_TEST(batched_nz_operands_need_a_matrix_size)
{
    tw_matmul matmul = {.m = 16, .k = 32, .n = 48, HALF, .rank = 2, .b_format = TW_FORMAT_NZ};
    tw_config config = {0};
    tw_verdict verdict = {0};
    tw_cube_add_matrix_size(&matmul, &config);
    ck_assert(!tw_config_has(&config, TW_TILE_MATRIX_SIZE));
    matmul.rank = 3;
    tw_cube_check_matrix_size(&matmul, &config, &verdict);
    tw_cube_add_matrix_size(&matmul, &config);
    tw_cube_check_matrix_size(&matmul, &config, &verdict);
    ck_assert_str_eq(test_rules(&verdict.warnings), "cube.matrix-size");
    tw_config expected = parsed("set_matrix_size([16, 32, 48])");
    ck_assert_int_eq(tw_config_compare(&config, &expected), 0);
}

#define MATRIX .shape = {2, {4096, 4096}}, .dtype = TW_FLOAT32

static const struct {
    tw_vec_problem problem;
    const char *tile, *rules, *warnings;
} vec_cases[] = {
    {{MATRIX, .buffer_count = 1}, "8, 4096", "", ""},
    {{MATRIX, .buffer_count = 2}, "8, 4096", "vec.ub-capacity", ""},
    {{MATRIX, .buffer_count = 2}, "4096, 1", "vec.ub-capacity", "vec.tail-align"},
    {{MATRIX, .is_sum_or_max = true}, "8, 4096", "", "vec.reduce-size"},
    {{MATRIX, .input_count = 1}, "32, 32", "", "vec.tile-count"},
    {{MATRIX}, "64, 64, 1, 1, 1", "", "vec.max-rank"},
    {{MATRIX, .needs_exact_rank = true}, "64, 64, 1", "vec.rank", ""},
    {{MATRIX, .whole_axes = 2}, "64, 64", "vec.whole-axis", ""},
    {{.dtype = TW_FLOAT32}, "8", "", ""},
};

START_TEST(vec_rules_and_warnings)
{
    tw_target target = *test_target("Ascend910B1");
    tw_config config = parsed(vec_cases[_i].tile);
    tw_verdict verdict = {0};
    tw_vec_check(&vec_cases[_i].problem, &target, tw_config_vec(&config), &verdict);
    ck_assert_str_eq(test_rules(&verdict.violations), vec_cases[_i].rules);
    ck_assert_str_eq(test_rules(&verdict.warnings), vec_cases[_i].warnings);
}

static const struct {
    const char *tile, *nearest;
} repairs[] = {
    {"[0,128],[64,256],[128,128]", USUAL},
    {"[128,128],[64,250,256],[128,128]", USUAL},
    {"[128,128],[60,256],[128,128]", USUAL},
    {"[128,128],[64,2048],[256,256]", "[128,128],[64,1024,512],[256,256]"},
    {"[256,256],[256,256],[64,64]", "[256,256],[128,256],[64,64]"},
    {"1024, 1024", "48, 1024"},
    {"512", "1, 512"},
};

START_TEST(the_nearest_tile_changes_little)
{
    tw_target target = *test_target("Ascend910B1");
    tw_config config = parsed(repairs[_i].tile), expected = parsed(repairs[_i].nearest);
    tw_stage *stage = config.stages;
    if (stage->kind == TW_TILE_CUBE)
        ck_assert(tw_cube_nearest(&(tw_matmul){SQUARE, HALF}, &target, &stage->cube, &stage->cube));
    else
        ck_assert(tw_vec_nearest(&(tw_vec_problem){MATRIX}, &target, &stage->vec, &stage->vec));
    tw_bytes text = {0};
    tw_config_print(&config, &text);
    const char *found = tw_bytes_finish(&text, test_arena);
    ck_assert_msg(tw_config_compare(&config, &expected) == 0, "found %s", found);
}

START_TEST(no_valid_vec_tile_is_nearer_than_the_nearest)
{
    tw_target target = {.buffer_bytes[TW_UB] = 2048};
    tw_vec_problem problem = {MATRIX};
    tw_random random = {3};
    for (int round = 0; round < 50; round++) {
        int64_t rows = tw_random_int(&random, 1, 63), columns = tw_random_int(&random, 0, 31) * 2 + 1;
        tw_vec_tile nearest;
        ck_assert(tw_vec_nearest(&problem, &target, &(tw_vec_tile){{2, {rows, columns}}}, &nearest));
        double least = INFINITY;
        for (int64_t i = 0; i < 64 * 64; i++) {
            tw_vec_tile tile = {{2, {1 + i / 64, 1 + i % 64}}};
            if (tw_vec_check(&problem, &target, &tile, NULL))
                least = fmin(least, tw_nearest_distance(rows, 1 + i / 64) + tw_nearest_distance(columns, 1 + i % 64));
        }
        ck_assert_double_eq_tol(tw_nearest_distance(rows, nearest.shape.dims[0]) +
                                    tw_nearest_distance(columns, nearest.shape.dims[1]),
                                least, 1e-6);
    }
}

/* Mostly of a likely size; sometimes zero, negative or as large as a reader lets through. */
static int64_t wild(tw_random *random)
{
    int64_t bits = tw_random_int(random, 0, 19) ? tw_random_int(random, 3, 9) : 40;
    return tw_random_int(random, -1, INT64_C(1) << bits);
}

START_TEST(the_nearest_tile_to_any_numbers_is_valid)
{
    static const char *const ops[] = {
        "{'m':300,'k':5000,'n':70,'dtype':'int8','out_dtype':'int32','transpose_a':true,'bias':true}",
        "{'shape':[7,900,33,4000],'dtype':'float16'}",
        ("{'input':[1,96,64,64],'weight':[200,48,3,5],'strides':[1,2],'pads':[1,0,2,2],'dilations':[2,1],'groups':2,"
         "'dtype':'float32'}"),
        "{}",
    };
    tw_target target = *test_target("Ascend910B1");
    const cJSON *op = test_json("%s", ops[_i]);
    tw_random r = {4};
    for (int round = 0; round < 12; round++) {
        tw_cube_tile cube = {wild(&r), wild(&r), wild(&r), wild(&r), wild(&r), wild(&r), wild(&r), round % 2};
        tw_vec_tile vec = {0};
        for (int i = 0; i < round % 7; i++)
            vec.shape.dims[vec.shape.rank++] = wild(&r);
        tw_conv_tile conv = {.has_l0 = round % 4};
        for (size_t i = 0; i < TW_COUNT(tw_conv_fields); i++)
            tw_conv_field_set(&conv, i, wild(&r));
        tw_dist_tile dist = {{wild(&r), wild(&r), wild(&r)}, {wild(&r), wild(&r), wild(&r)}, {0}, wild(&r)};
        tw_config c =
            (tw_config[]){tw_cube_config(&cube), tw_vec_config(&vec), tw_conv_config(&conv), tw_dist_config(&dist)}[_i];
        tw_verdict verdict = {0};
        check_and_mend(op, &target, &c, &verdict);
        ck_assert(check_and_mend(op, &target, &c, NULL));
    }
}

START_TEST(each_part_comes_from_the_nearest_scope_that_sets_it)
{
    tw_error err;
    tw_scopes scopes = {0};
    tw_config root = parsed("set_vec_tile_shapes(8); set_cube_tile_shapes(" USUAL ")"), inner = parsed("16, 16");
    assert_ok(tw_scopes_add(&scopes, test_arena, "", &root, &err));
    assert_ok(tw_scopes_add(&scopes, test_arena, "ffn/up", &inner, &err));
    assert_fails(tw_scopes_add(&scopes, test_arena, "/ffn/up/", &inner, &err), TW_INVALID, "given twice");

    const tw_scope *vec = tw_scopes_find(&scopes, "/ffn/up/bias", TW_UNNAMED(TW_TILE_VEC));
    ck_assert_str_eq(vec->path, "ffn/up");
    ck_assert_int_eq(tw_config_compare(&vec->config, &inner), 0);
    ck_assert_str_eq(tw_scopes_find(&scopes, "/ffn/up/bias", TW_UNNAMED(TW_TILE_CUBE))->path, "");
    ck_assert_ptr_null(tw_scopes_find(&scopes, "/ffn/up/bias", TW_UNNAMED(TW_TILE_CONV)));
    ck_assert_str_eq(tw_scopes_find(&scopes, "ffn/upper", TW_UNNAMED(TW_TILE_VEC))->path, "");
}

TW_SUITE(tile_rules)
{
    tcase_add_test(tests, labelled_cases_get_their_verdicts);
    tcase_add_loop_test(tests, cube_rules_beyond_the_labelled_cases, 0, TW_COUNT(cube_cases));
    tcase_add_test(tests, a_refusal_gives_the_bytes_needed_and_the_bytes_there);
    tcase_add_test(tests, batched_nz_operands_need_a_matrix_size);
    tcase_add_loop_test(tests, vec_rules_and_warnings, 0, TW_COUNT(vec_cases));
    tcase_add_loop_test(tests, the_nearest_tile_changes_little, 0, TW_COUNT(repairs));
    tcase_add_test(tests, no_valid_vec_tile_is_nearer_than_the_nearest);
    tcase_add_loop_test(tests, the_nearest_tile_to_any_numbers_is_valid, 0, 4);
    tcase_add_test(tests, each_part_comes_from_the_nearest_scope_that_sets_it);
}
