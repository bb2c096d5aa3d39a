/* Schedules of random graphs compute what the graphs do. TILEWRIGHT_TEST_ROUNDS=50 makes a run 50 times as long. */
#include <stdio.h>

#include "tests/unit/kernel/vector/interpreter.h"
#include "tests/unit/kernel/vector/random_graph.h"
#include "tests/unit/kernel/vector/runner.h"
#include "tests/unit/kernel/vector/trial.h"
#include "tests/unit/plan/plans.h"
#include "tests/unit/support/evaluate.h"
#include "tiling/kernel/vector/scheduler.h"

enum { GRAPHS_A_ROUND = 40, OPTIONS = 6, TINY_UB_BYTES = 4096 };

static const char *const chips[] = {V1, V2};

static const tw_target *any_target(const char *chip, tw_random *random)
{
    int64_t size = tw_random_int(random, 0, 2);
    return size == 0 ? test_target(chip) : test_tiny_target(chip, size * TINY_UB_BYTES, tw_random_int(random, 1, 3));
}

/* Tiles that no search would offer, as a user may write them, with every variant that takes them. */
static void prove_any_tile(const test_trial *t, tw_random *random)
{
    tw_error err;
    tw_scheduler scheduler;
    assert_ok(tw_scheduler_init(&scheduler, test_arena, &t->workload, t->target, &err));
    tw_vec_tile tile = {scheduler.problem.shape};
    for (size_t a = 0; a < tile.shape.rank; a++)
        tile.shape.dims[a] = tw_random_int(random, 1, tile.shape.dims[a] + 2);
    if (!tw_vec_nearest(&scheduler.problem, t->target, &(tw_vec_tile){tile.shape}, &tile))
        return;
    for (size_t v = 0; v < scheduler.variants.count; v += 2) {
        const tw_kernel_schedule *schedule = &scheduler.variants.items[v].schedule;
        const tw_variant *variant;
        tw_schedule_choice choice = {0};
        snprintf(choice.case_name, sizeof choice.case_name, "%s", schedule->case_name);
        snprintf(choice.template_name, sizeof choice.template_name, "%s", schedule->template_name);
        choice.buffer_depth = tw_random_int(random, 1, TW_MAX_BUFFER_DEPTH);
        choice.block_dim = tw_random_int(random, 0, t->target->vector_cores);
        tw_config config = tw_vec_config(&tile);
        tw_config_set_schedule(&config, &choice);
        if (tw_scheduler_resolve(&scheduler, &config, &variant, NULL, &err) == TW_OK)
            test_prove_config(t, &config);
    }
}

START_TEST(random_kernels_compute_their_graphs)
{
    for (int i = 0; i < GRAPHS_A_ROUND; i++) {
        tw_random random = {(uint64_t)_i * GRAPHS_A_ROUND + (uint64_t)i};
        const char *text = test_random_graph(&random, 1 + i % 5, false);
        if (test_bound_graph("%s", text)->node_count == 0)
            continue;
        test_trial t = test_trial_of(text, any_target(chips[_i % 2], &random), &random);
        test_prove_options(&t, OPTIONS);
        prove_any_tile(&t, &random);
        tw_arena_deinit(test_arena);
    }
}
END_TEST

/* clang-format off */
#define PIECES "'x','y','x','y','x','y','x','y','x','y','x','y'"
/* Graphs that are sure to meet the cases and templates named, on V1 and on V2. */
static const struct {
    const char *graph, *names[2];
} showcases[] = {
    {GRAPH(INPUT(x, "[20,24]"),
           "{'op':'Split','inputs':['x'],'outputs':['a','b','c'],'attrs':{'axis':1,'split':[16,1,7]}}",
           "'a','b','c'"),
     {"split_by_load", "split_in_ub split_by_load"}},
    {GRAPH(INPUT(x, "[9,3]") "," INPUT(y, "[9,2]"),
           ATTRS(c, Concat, PIECES "," PIECES "," PIECES, "'axis':1"),
           "'c'"),
     {"concat_in_ub concat_grouped concat_by_store", "concat_in_ub concat_grouped concat_by_store"}},
    {GRAPH(INPUT(x, "[5,18,33]"),
           ATTRS(t, Transpose, "'x'", "'perm':[2,0,1]"),
           "'t'"),
     {"transpose_in_ub transpose_by_load", "transpose_in_ub transpose_by_load nddma"}},
    {GRAPH(INPUT(x, "[18,33]"),
           ATTRS(t, Transpose, "'x'", "'perm':[1,0]") "," ATTRS(s, ReduceMean, "'t'", "'axes':[1]"),
           "'s'"),
     {"reduce_all_load", "reduce_all_load load_to_nddma"}},
    {GRAPH(INPUT(x, "[3,200]"),
           ATTRS(s, ReduceMean, "'x'", "'axes':[1]"),
           "'s'"),
     {"reduce_general reduce_across_cores reduce_all_load", "reduce_general reduce_across_cores reduce_all_load"}},
    {GRAPH(INPUT(x, "[2,5000]"),
           NODE(s, Softmax, "'x'"),
           "'s'"),
     {"reduce_general", "reduce_general"}},
    {GRAPH(INPUT(x, "[300,5]") "," INPUT(b, "[5]"),
           NODE(e, Exp, "'b'") ","
           NODE(a, Add, "'x','e'"),
           "'a','e'"),
     {"plain recompute base inline unaligned", "plain recompute base"}},
    {GRAPH(INPUT(x, "[30,20]") "," INPUT(b, "[20]"),
           NODE(a, Add, "'x','b'"),
           "'a'"),
     {"inline unaligned", "nddma"}},
    /* Rows of one element, after a reduction and after a softmax over real ones. */
    {GRAPH(INPUT(x, "[4,1,300]"),
           ATTRS(s, ReduceSum, "'x'", "'axes':[2]") ","
           ATTRS(m, ReduceMax, "'s'", "'axes':[1]"),
           "'m'"),
     {"reduce_all_load", "reduce_all_load"}},
    {GRAPH(INPUT(x, "[4,1,30]"),
           NODE(s, Softmax, "'x'") ","
           ATTRS(l, LogSoftmax, "'s'", "'axis':1"),
           "'l'"),
     {"reduce_all_load", "reduce_all_load"}},
    /* An output that is stored piece by piece until the norm asks for it whole. */
    {GRAPH(INPUT(x, "[3,8,2]") "," INPUT(w, "[10]"),
           ATTRS(p, Pad, "'x'", "'pads':[0,0,0,-1,2,0]") ","
           ATTRS(n, GroupNormalization, "'p','w','w'", "'num_groups':2"),
           "'p','n'"),
     {"base", "base"}},
    /* What a negative pad crops does not wrap round. */
    {GRAPH(INPUT(x, "[3,30]"),
           ATTRS(p, Pad, "'x'", "'pads':[0,-1,0,2],'mode':'wrap'"),
           "'p'"),
     {"base", "base"}},
};
/* clang-format on */

static void assert_all_met(const char *met, const char *names)
{
    while (*names) {
        int length = (int)strcspn(names, " ");
        const char *quoted = tw_arena_printf(test_arena, "'%.*s'", length, names);
        ck_assert_msg(strstr(met, quoted), "no option used %s", quoted);
        names += length + (names[length] == ' ');
    }
}

START_TEST(each_case_and_template_computes_its_graph)
{
    const tw_target *target = test_tiny_target(chips[_i % 2], 2 * (int64_t)TINY_UB_BYTES, 2);
    test_trial t = test_trial_of(showcases[_i / 2].graph, target, &(tw_random){0});
    assert_all_met(test_prove_options(&t, 16), showcases[_i / 2].names[_i % 2]);
}
END_TEST

/* So that a new generator or template cannot go unproved. */
START_TEST(the_showcases_reach_every_generator_and_template)
{
    const tw_target *target = test_target(chips[_i]);
    const tw_schedule_rules *rules = target->generation->schedule;
    const char *named = "";
    unsigned generators = 0;
    size_t count = 0;
    for (size_t s = 0; s < TW_COUNT(showcases); s++) {
        tw_error err;
        tw_scheduler scheduler;
        assert_ok(tw_scheduler_init(&scheduler, test_arena, test_workload("%s", showcases[s].graph), target, &err));
        named = tw_arena_printf(test_arena, "%s %s ", named, showcases[s].names[_i]);
        for (count = 0; rules->case_generators[count]; count++) {
            scheduler.cases.count = 0;
            ck_assert(rules->case_generators[count](&scheduler.cases));
            generators |= (unsigned)(scheduler.cases.count > 0) << count;
        }
    }
    ck_assert_uint_eq(generators, (1U << count) - 1);
    for (const tw_template *const *each = rules->templates; *each; each++)
        ck_assert_ptr_nonnull(strstr(named, tw_arena_printf(test_arena, " %s ", (*each)->name)));
}
END_TEST

static size_t behind_views(const tw_bound_graph *graph, size_t value)
{
    while (graph->values[value].producer != TW_NONE && graph->nodes[graph->values[value].producer].op == TW_OP_RESHAPE)
        value = graph->nodes[graph->values[value].producer].inputs[0];
    return value;
}

/* A kernel's group keeps the workload of its first member, whose values may be another's. */
static tw_workload workload_of(const tw_plan *plan, const tw_planned_kernel *kernel)
{
    const tw_bound_graph *graph = plan->graph;
    bool *is_inside = TW_NEW(test_arena, bool, graph->node_count);
    bool *is_needed = TW_NEW(test_arena, bool, graph->value_count);
    size_t *outputs = TW_NEW(test_arena, size_t, graph->value_count), count = 0;
    for (size_t n = 0; n < kernel->node_count; n++)
        is_inside[kernel->nodes[n]] = true;
    for (size_t o = 0; o < graph->output_count; o++)
        is_needed[behind_views(graph, graph->outputs[o])] = true;
    for (size_t n = 0; n < graph->node_count; n++)
        for (size_t i = 0; !is_inside[n] && i < graph->nodes[n].input_count; i++)
            is_needed[behind_views(graph, graph->nodes[n].inputs[i])] |= graph->nodes[n].op != TW_OP_RESHAPE;
    for (size_t v = 0; v < graph->value_count; v++)
        if (is_needed[v] && graph->values[v].producer != TW_NONE && is_inside[graph->values[v].producer])
            outputs[count++] = v;
    tw_error err;
    tw_workload workload;
    const tw_workload *planned = &plan->groups.items[kernel->group].workload;
    assert_ok(tw_workload_extract(test_arena, graph, &(tw_subgraph){kernel->nodes, kernel->node_count, outputs, count},
                                  &workload, &err));
    ck_assert(workload.key_size == planned->key_size && memcmp(workload.key, planned->key, planned->key_size) == 0);
    return workload;
}

/* A kernel that is launched too early reads a tensor that has no elements yet, which ends the test. */
static const char *run_plan(const tw_plan *plan, const tw_target *target, tw_value *values)
{
    for (size_t k = 0; k < plan->kernels.count; k++) {
        const tw_planned_kernel *kernel = &plan->kernels.items[k];
        tw_workload workload = workload_of(plan, kernel);
        test_pass_views(plan->graph, values);
        const char *fault = test_run_part(&workload, target, &plan->groups.items[kernel->group].option.config, values);
        if (fault)
            return tw_arena_printf(test_arena, "kernel %zu: %s", k, fault);
    }
    test_pass_views(plan->graph, values);
    return plan->unplanned.count > 0 ? plan->unplanned.items[0].why : NULL;
}

START_TEST(random_plans_compute_their_graphs)
{
    for (int i = 0; i < GRAPHS_A_ROUND / 4; i++) {
        tw_random random = {~((uint64_t)_i * GRAPHS_A_ROUND + (uint64_t)i)};
        const char *text = test_random_graph(&random, 3 + i, true);
        tw_plan_request request = {test_bound_graph("%s", text), any_target(chips[_i % 2], &random)};
        tw_error err;
        tw_plan plan;
        tw_pin_refusal refusal;
        assert_ok(tw_plan_graph(test_arena, &request, &plan, &refusal, &err));
        tw_value *values = test_random_values(request.graph, &random);
        const tw_value *expected = test_evaluated(request.graph, values);
        const char *fault = run_plan(&plan, request.target, values);
        test_assert_no_fault(fault ? fault : test_difference(request.graph, values, expected), request.target,
                             "planned", text);
        tw_arena_deinit(test_arena);
    }
}
END_TEST

TW_SUITE(proof)
{
    tcase_add_loop_test(tests, each_case_and_template_computes_its_graph, 0, 2 * TW_COUNT(showcases));
    tcase_add_loop_test(tests, the_showcases_reach_every_generator_and_template, 0, TW_COUNT(chips));
    tcase_add_loop_test(tests, random_kernels_compute_their_graphs, 0, test_rounds(4));
    tcase_add_loop_test(tests, random_plans_compute_their_graphs, 0, test_rounds(4));
}
