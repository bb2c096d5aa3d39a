#include "tests/unit/support/graphs.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"

#include "server/formats/config_json.h"
#include "tests/unit/kernel/vector/random_graph.h"
#include "tiling/kernel/canonical.h"
#include "tiling/kernel/family.h"
#include "tiling/kernel/tiling.h"
#include "tiling/kernel/title.h"

#define HALF(shape) "{'shape': " shape ", 'dtype': 'float16'}"
#define MATMUL(a, b) "{'op': 'MatMul', 'inputs': [" HALF(a) ", " HALF(b) "]}"
#define SQUARE MATMUL("[1024, 1024]", "[1024, 1024]")
#define USUAL "'cube': {'m': [128, 128], 'k': [64, 256], 'n': [256, 256]}"
#define EXP "{'op': 'Exp', 'inputs': [" HALF("[2048, 1000]") "]}"

START_TEST(every_operator_leads_just_one_family)
{
    for (tw_op op = 0; op < TW_OP_COUNT; op++) {
        int count = 0;
        for (size_t i = 0; i < TW_FAMILY_COUNT; i++)
            count += (tw_families[i]->op_classes & TW_CLASS_BIT(tw_op_class_of(op))) != 0;
        ck_assert_msg(count == 1, "%s leads %d families", tw_op_name(op), count);
    }
}

START_TEST(a_descriptor_has_no_gaps)
{
    const tw_family *family = tw_families[_i];
    ck_assert(family->name && family->pinned_stages && family->describe && family->profile && family->tilers[0]);
    for (const tw_tiler *const *tiler = family->tilers; *tiler; tiler++) {
        ck_assert_msg((*tiler)->stages, "%s does not say which stages it reads", (*tiler)->name);
        for (const char *const *op = (*tiler)->ops; op && *op; op++)
            ck_assert_ptr_eq(tw_family_of_op(tw_op_find(*op)), family);
    }
}

START_TEST(workloads_are_kin_by_their_operators_and_not_their_sizes)
{
    const char *square = tw_workload_kin(test_arena, test_workload(SQUARE));
    ck_assert_str_eq(square, tw_workload_kin(test_arena, test_workload(MATMUL("[4, 16, 32]", "[4, 32, 8]"))));
    ck_assert_str_ne(square, tw_workload_kin(test_arena, test_workload(EXP)));
}

static const char *canonical_text(const tw_tiling_context *context, const char *json)
{
    tw_error err;
    tw_config config;
    assert_ok(tw_config_read(test_json("%s", json), &config, &err));
    tw_tiling_canonical(context, &config, &config);
    return tw_config_text(test_arena, &config);
}

static const struct {
    const char *workload, *a, *b;
    bool are_twins;
} spellings[] = {
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'vec': {'shape': [8, 8]}}", true},
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'schedule': {'buffer_depth': 2}}", true},
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'schedule': {'block_dim': 24, 'template': 'none'}}", true},
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'matrix_size': [1024, 1024, 1024]}", true},
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'schedule': {'buffer_depth': 1}}", false},
    {SQUARE, "{" USUAL "}", "{" USUAL ", 'schedule': {'block_dim': 5}}", false},
    {SQUARE, "'[128, 128], [7, 256], [256, 256]'", "'VecTile: {4}; SetCubeTile({128, 128}, {7, 256}, {256, 256})'",
     true},
    {MATMUL("[48, 64]", "[64, 512]"), "'[48, 48], [64, 64], [64, 64]'", "'[128, 128], [64, 256], [64, 64]'", true},
    {EXP, "'8, 1008'", "'8, 4096, 3'", true},
    {EXP, "'8, 1008'", "{'vec': {'shape': [8, 1008]}, 'schedule': {'buffer_depth': 2, 'block_order': 3}}", true},
    {EXP, "'8, 1008'", "{'vec': {'shape': [8, 1008]}, 'schedule': {'buffer_depth': 3}}", false},
    {EXP, "'8, 1008'", "'8, 512'", false},
};

START_TEST(spellings_of_one_kernel_are_one_config)
{
    tw_tiling_context context = {test_workload("%s", spellings[_i].workload), test_target("Ascend910B1")};
    const char *a = canonical_text(&context, spellings[_i].a), *b = canonical_text(&context, spellings[_i].b);
    ck_assert_msg((strcmp(a, b) == 0) == spellings[_i].are_twins, "%s and %s", a, b);
    ck_assert_str_eq(canonical_text(&context, b), b);
}

static void assert_options_are_canonical(const tw_workload *workload)
{
    static const char *const chips[] = {"Ascend910B2", "Ascend950PR_9579"};
    for (int round = 0; round < 8; round++) {
        tw_tiling_context context = {workload, test_target(chips[round & 1]), .backend = (tw_backend)(round >> 1 & 1)};
        tw_options options;
        tw_error err;
        if ((round & 4 ? tw_tiling_survey : tw_tiling_search)(&context, test_arena, 12, &options, &err) != TW_OK)
            continue;
        for (size_t i = 0; i < options.count; i++) {
            const char *text = tw_config_text(test_arena, &options.items[i].config);
            const char *canonical = canonical_text(&context, text);
            ck_assert_msg(strcmp(text, canonical) == 0, "%s under %s: %s is %s",
                          tw_workload_title(test_arena, workload), tw_backend_names[context.backend], text, canonical);
        }
    }
}

static const char *const searched[] = {
    SQUARE,
    EXP,
    MATMUL("[3, 7, 100]", "[100, 70000]"),
    MATMUL("[1, 49152]", "[49152, 40]"),
    MATMUL("[333, 777]", "[777, 129]"),
    "{'op': 'RMSNormalization', 'inputs': [" HALF("[2048, 4096]") ", " HALF("[4096]") "]}",
    "{'op': 'Transpose', 'attrs': {'perm': [0, 3, 1, 2]}, 'inputs': [" HALF("[2, 113, 112, 17]") "]}",
    "{'op': 'Conv', 'inputs': [" HALF("[1, 32, 20, 20]") ", " HALF("[48, 32, 3, 3]") "]}",
    "{'op': 'AllReduce', 'attrs': {'world_size': 4}, 'inputs': [" HALF("[100, 4096]") "]}",
};

START_TEST(searches_give_canonical_configs)
{
    assert_options_are_canonical(test_workload("%s", searched[_i]));
}

START_TEST(searches_of_random_graphs_give_canonical_configs)
{
    tw_error err;
    tw_random random = {11};
    for (int round = 0; round < test_rounds(40); round++) {
        tw_workload workload;
        const tw_bound_graph *graph = test_bound_graph("%s", test_random_graph(&random, 1 + round % 3, round % 2));
        if (graph->node_count == 0)
            continue;
        assert_ok(tw_workload_of_graph(test_arena, graph, &workload, &err));
        assert_options_are_canonical(&workload);
    }
}

TW_SUITE(family)
{
    tcase_add_test(tests, every_operator_leads_just_one_family);
    tcase_add_loop_test(tests, a_descriptor_has_no_gaps, 0, TW_FAMILY_COUNT);
    tcase_add_test(tests, workloads_are_kin_by_their_operators_and_not_their_sizes);
    tcase_add_loop_test(tests, spellings_of_one_kernel_are_one_config, 0, TW_COUNT(spellings));
    tcase_add_loop_test(tests, searches_give_canonical_configs, 0, TW_COUNT(searched));
    tcase_add_test(tests, searches_of_random_graphs_give_canonical_configs);
}
