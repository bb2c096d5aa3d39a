#include <stddef.h>

#include "tests/unit/plan/plans.h"
#include "tiling/core/random.h"

#define HALVES(name, input) \
    "{'name':'" #name "','op':'Split','inputs':[" input "],'outputs':['" #name "0','" #name "1']}"
#define FIELD(name) offsetof(tw_limits, name), sizeof(((tw_limits *)0)->name)

static bool cites(const tw_plan *plan, const char *rule)
{
    for (size_t i = 0; i < plan->not_fused.count; i++)
        if (strcmp(plan->not_fused.items[i].rule, rule) == 0)
            return true;
    return false;
}

static void assert_fusion(const char *graph, const tw_target *target, const char *kernels, const char *rule)
{
    tw_plan plan = stand_in_plan(graph, target);
    ck_assert_str_eq(kernels_text(&plan), kernels);
    ck_assert_msg(rule ? cites(&plan, rule) : plan.not_fused.count == 0, "the first reason was %s",
                  plan.not_fused.count ? plan.not_fused.items[0].rule : "none");
}

/* V2, but with V1's value of one field. */
static const tw_target *with_field_of_v1(size_t offset, size_t size)
{
    tw_target *target = test_target(V2);
    tw_generation *generation = tw_arena_copy(test_arena, target->generation, 1, sizeof *generation);
    memcpy((char *)&generation->limits + offset, (const char *)&test_target(V1)->generation->limits + offset, size);
    target->generation = generation;
    return target;
}

/* clang-format off */
static const struct {
    size_t offset, size;
    const char *graph, *on_v2, *on_v1, *rule;
} field_cases[] = {
    {FIELD(enable_matmul_lowering_to_matmul),
     GRAPH(INPUT(x, "[8,16]") "," INPUT(w, "[16,32]"),
           NODE(m, MatMul, "'x','w'") ","
           NODE(r, Relu, "'m'"),
           "'r'"),
     "m+r", "m r", "fusion.cube-epilogue"},
    {FIELD(enable_non_tail_gather),
     GRAPH(INPUT(x, "[8,16]") "," TYPED(i, "[4]", "int32"),
           ATTRS(g, Gather, "'x','i'", "'axis':0") ","
           NODE(r, Relu, "'g'"),
           "'r'"),
     "g+r", "g r", "fusion.gather-axis"},
    {FIELD(enable_reduce_gather_fusion),
     GRAPH(INPUT(x, "[8,16]") "," TYPED(i, "[4]", "int32"),
           ATTRS(g, Gather, "'x','i'", "'axis':1") ","
           ATTRS(s, ReduceSum, "'g'", "'axes':[1]"),
           "'s'"),
     "g+s", "g s", "fusion.gather-reduce"},
    {FIELD(enable_gather_concat_fusion),
     GRAPH(INPUT(x, "[8,16]") "," TYPED(i, "[4]", "int32"),
           ATTRS(g, Gather, "'x','i'", "'axis':1") ","
           ATTRS(c, Concat, "'g','x'", "'axis':1"),
           "'c'"),
     "g+c", "g c", "fusion.gather-concat"},
    {FIELD(enable_gather_broadcast_fusion),
     GRAPH(INPUT(x, "[8,16]") "," TYPED(i, "[4]", "int32") "," INPUT(b, "[4]"),
           ATTRS(g, Gather, "'x','i'", "'axis':1") ","
           NODE(a, Add, "'g','b'"),
           "'a'"),
     "g+a", "g a", "fusion.gather-broadcast"},
    {FIELD(enable_gather_elementwise_forward_fusion),
     GRAPH(INPUT(x, "[8,16]") "," TYPED(i, "[4]", "int32"),
           NODE(r, Relu, "'x'") ","
           ATTRS(g, Gather, "'r','i'", "'axis':1"),
           "'g'"),
     "r+g", "r g", "fusion.gather-producer"},
    {FIELD(concat_alg),
     GRAPH(INPUT(x, "[8,16]"),
           ATTRS(c, Concat, "'x','x'", "'axis':1") ","
           NODE(r, Relu, "'c'"),
           "'r'"),
     "c+r", "c r", "fusion.concat-epilogue"},
    {FIELD(transpose_mode),
     GRAPH(INPUT(x, "[2,3,4,5]"),
           ATTRS(t, Transpose, "'x'", "'perm':[3,2,1,0]") ","
           NODE(r, Relu, "'t'"),
           "'r'"),
     "t+r", "t r", "fusion.transpose-permutation"},
    {FIELD(transpose_mode),
     GRAPH(INPUT(x, "[8,16]") "," INPUT(b, "[8]"),
           NODE(t, Transpose, "'x'") ","
           NODE(a, Add, "'t','b'"),
           "'a'"),
     "t+a", "t a", "fusion.transpose-view"},
    {FIELD(slice_fuse_with_end_dim_1),
     GRAPH(INPUT(x, "[8,16]"),
           ATTRS(s, Slice, "'x'", "'starts':[0,0],'ends':[8,1]") ","
           NODE(r, Relu, "'s'"),
           "'r'"),
     "s+r", "s r", "fusion.slice-tail"},
    {FIELD(enable_split_flatten),
     GRAPH(INPUT(x, "[8,16]"),
           HALVES(s, "'x'") ","
           HALVES(t, "'s0'"),
           "'s1','t0','t1'"),
     "s+t", "s t", "fusion.split-nested"},
    {FIELD(split_lowered_to_split),
     GRAPH(INPUT(x, "[2,16]") "," INPUT(y, "[4,16]"),
           HALVES(s, "'x'") ","
           NODE(a, Add, "'s0','y'"),
           "'a','s1'"),
     "s+a", "s a", "fusion.slice-view"},
};

static const struct {
    const char *platform, *graph, *kernels, *rule;
} rule_cases[] = {
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           NODE(b, Exp, "'a'") ","
           NODE(c, Add, "'a','b'"),
           "'c'"),
     "a+b+c", NULL},
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           NODE(b, Exp, "'x'"),
           "'a','b'"),
     "a+b", NULL},
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           ATTRS(v, Flatten, "'a'", "'axis':0") ","
           NODE(b, Exp, "'v'") ","
           NODE(u, Identity, "'b'"),
           "'u'"),
     "a+v+b", NULL},
    {V1,
     GRAPH(INPUT(x, "[8,16]") "," INPUT(w, "[32,16]") "," INPUT(b, "[32]"),
           NODE(t, Transpose, "'w'") ","
           NODE(m, MatMul, "'x','t'") ","
           NODE(a, Add, "'b','m'") ","
           NODE(r, Relu, "'a'"),
           "'r'"),
     "t+m+a r", "fusion.cube-epilogue"},
    {V2,
     GRAPH(INPUT(x, "[8,16]") "," INPUT(w, "[16,32]"),
           NODE(r, Relu, "'x'") ","
           NODE(m, MatMul, "'r','w'"),
           "'m'"),
     "r m", "fusion.cube-producer"},
    {V2,
     GRAPH(INPUT(x, "[8,16]") "," INPUT(w, "[16,32]"),
           NODE(m, MatMul, "'x','w'") ","
           NODE(s, Softmax, "'m'"),
           "'s'"),
     "m s", "fusion.cube-consumer"},
    {V2,
     GRAPH(INPUT(x, "[8,16]") "," INPUT(w, "[16,32]"),
           NODE(m, MatMul, "'x','w'") ","
           ATTRS(v, Flatten, "'m'", "'axis':0") ","
           NODE(r, Relu, "'v'"),
           "'r'"),
     "m r", "fusion.cube-view"},
    {V2,
     GRAPH(INPUT(x, "[2,8,16]") "," INPUT(w, "[16,32]") "," INPUT(b, "[8,32]"),
           NODE(m, MatMul, "'x','w'") ","
           NODE(a, Add, "'m','b'"),
           "'a'"),
     "m a", "fusion.cube-batch-broadcast"},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Abs, "'x'") ","
           ATTRS(s, ReduceSum, "'a'", "'axes':[1]") ","
           NODE(b, Exp, "'s'") ","
           NODE(c, Neg, "'b'") ","
           NODE(d, Relu, "'c'"),
           "'d'"),
     "a+s+b+c+d", NULL},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           ATTRS(s, ReduceSum, "'x'", "'axes':[1]") ","
           NODE(b, Exp, "'s'") ","
           NODE(c, Neg, "'b'") ","
           NODE(d, Relu, "'c'") ","
           NODE(e, Abs, "'d'"),
           "'e'"),
     "s b+c+d+e", "fusion.reduce-tail"},
    {V2,
     GRAPH(INPUT(x, "[128,32]"),
           ATTRS(s, ReduceSum, "'x'", "'axes':[1]") ","
           NODE(b, Exp, "'s'") ","
           NODE(c, Neg, "'b'") ","
           NODE(d, Relu, "'c'") ","
           NODE(e, Abs, "'d'"),
           "'e'"),
     "s+b+c+d+e", NULL},
    {V2,
     GRAPH(INPUT(x, "[128,32]"),
           ATTRS(s, ReduceMax, "'x'", "'axes':[1]") ","
           NODE(d, Sub, "'x','s'") ","
           ATTRS(t, ReduceSum, "'d'", "'axes':[0]"),
           "'t'"),
     "s d+t", "fusion.reduce-axes"},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(t, Transpose, "'x'") ","
           ATTRS(s, ReduceSum, "'t'", "'axes':[1]"),
           "'s'"),
     "t s", "fusion.reduce-producer"},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(r, Relu, "'x'") ","
           NODE(t, Transpose, "'r'"),
           "'t','r'"),
     "r t", "fusion.transpose-readers"},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(r, Relu, "'x'") ","
           HALVES(s, "'r'"),
           "'s0','s1'"),
     "r s", "fusion.split-producer"},
    {V2,
     GRAPH(INPUT(x, "[5,16]"),
           "{'name':'s','op':'Split','inputs':['x'],'outputs':['a','b','c','d','e']},"
           NODE(r, Relu, "'a'"),
           "'r','b','c','d','e'"),
     "s r", "fusion.split-share"},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(r, Relu, "'x'") ","
           ATTRS(s, Slice, "'r'", "'starts':[0,0],'ends':[4,4]"),
           "'s'"),
     "r s", "fusion.slice-producer"},
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           NODE(b, Exp, "'x'") ","
           ATTRS(c, Concat, "'a','b'", "'axis':1"),
           "'c'"),
     "a+b+c", NULL},
    {V2,
     GRAPH(INPUT(x, "[8,16]"),
           ATTRS(c, Concat, "'x','x'", "'axis':1") ","
           ATTRS(d, Concat, "'c','c'", "'axis':0"),
           "'d'"),
     "c d", "fusion.concat-nested"},
    {V2,
     GRAPH(INPUT(x, "[1,1,8,8]"),
           NODE(r, Relu, "'x'") ","
           ATTRS(p, MaxPool, "'r'", "'kernel_shape':[2,2]"),
           "'p'"),
     "r p", "fusion.operator"},
    {V1,
     GRAPH(INPUT(x, "[8,8]"),
           NODE(a, Relu, "'x'") ","
           NODE(m, MatMul, "'a','x'") ","
           NODE(b, Add, "'a','m'"),
           "'b'"),
     "a m b", "fusion.cycle"},
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           NODE(b, Tanh, "'a'"),
           "'b'"),
     "a b", "fusion.no-gain"},
    {V1,
     GRAPH(INPUT(x, "[8,16]"),
           NODE(a, Relu, "'x'") ","
           NODE(b, Exp, "'a'") ","
           NODE(c, Erf, "'b'"),
           "'c'"),
     "a+b c", "fusion.no-schedule"},
    {V1,
     GRAPH_WITH(INPUT(x, "[8,16]"),
           NODE_WITH(a, Relu, "'x'", ",'scope':'p'") ","
           NODE_WITH(b, Exp, "'a'", ",'scope':'q'"),
           "'b'", ",'scopes':{'p':{'vec':{'shape':[2]}},'q':{'vec':{'shape':[3]}}}"),
     "a b", "fusion.scope"},
    {V1,
     GRAPH_WITH(INPUT(x, "[8,16]"),
           NODE_WITH(a, Relu, "'x'", ",'scope':'p'") ","
           NODE(b, Exp, "'a'"),
           "'b'", ",'scopes':{'p':{'vec':{'shape':[2]}},'q':{'vec':{'shape':[3]}}}"),
     "a b", "fusion.scope"},
    {V1,
     GRAPH_WITH(INPUT(x, "[8,16]"),
           NODE_WITH(a, Relu, "'x'", ",'scope':'p/in'") ","
           NODE_WITH(b, Exp, "'a'", ",'scope':'q'"),
           "'b'", ",'scopes':{'p':{'vec':{'shape':[2]}},'q':{'vec':{'shape':[2]}}}"),
     "a+b", NULL},
};
/* clang-format on */

START_TEST(each_field_of_a_generation_takes_effect)
{
    assert_fusion(field_cases[_i].graph, test_target(V2), field_cases[_i].on_v2, NULL);
    assert_fusion(field_cases[_i].graph, with_field_of_v1(field_cases[_i].offset, field_cases[_i].size),
                  field_cases[_i].on_v1, field_cases[_i].rule);
    tw_plan plan = stand_in_plan(field_cases[_i].graph, test_target(V1));
    ck_assert_str_eq(kernels_text(&plan), field_cases[_i].on_v1);
}
END_TEST

START_TEST(keeps_the_rules_and_says_which)
{
    assert_fusion(rule_cases[_i].graph, test_target(rule_cases[_i].platform), rule_cases[_i].kernels,
                  rule_cases[_i].rule);
}
END_TEST

/* `count` nodes, each of the one before and, if it takes two inputs, of one of its own. */
static const char *chain(const char *op, int count, bool takes_two, const char *attrs)
{
    tw_bytes text = {0};
    tw_bytes_puts(&text, "{'inputs':[" INPUT(n0, "[8,8]"));
    for (int i = 1; i <= count && takes_two; i++)
        tw_bytes_printf(&text, ",{'name':'w%d','shape':[8,8],'dtype':'float16'}", i);
    tw_bytes_puts(&text, "],'nodes':[");
    for (int i = 1; i <= count; i++) {
        tw_bytes_printf(&text, "%s{'op':'%s','attrs':{%s},'outputs':['n%d'],'inputs':['n%d'", i > 1 ? "," : "", op,
                        attrs, i, i - 1);
        if (takes_two)
            tw_bytes_printf(&text, ",'w%d'", i);
        tw_bytes_puts(&text, "]}");
    }
    tw_bytes_printf(&text, "],'outputs':['n%d']}", count);
    return tw_bytes_finish(&text, test_arena);
}

static size_t first_kernel_size(const char *graph, const tw_target *target, const char *rule)
{
    tw_plan plan = stand_in_plan(graph, target);
    ck_assert(cites(&plan, rule));
    return plan.kernels.items[0].node_count;
}

START_TEST(loads_and_inputs_bound_a_kernel)
{
    /* A run of n Adds has n + 1 inputs. On V1, two runs of 4 loads merge into 7 inputs, and a third would make 10. */
    const char *adds = chain("Add", 42, true, "");
    ck_assert_uint_eq(first_kernel_size(adds, test_target(V1), "fusion.input-limit"), 6);
    ck_assert_uint_eq(first_kernel_size(adds, test_target(V2), "fusion.input-limit"), 13);
    ck_assert_uint_eq(first_kernel_size(adds, with_field_of_v1(FIELD(max_load_num)), "fusion.input-limit"), 12);
    ck_assert_uint_eq(first_kernel_size(adds, with_field_of_v1(FIELD(max_input_nums_after_fuse)), "fusion.input-limit"),
                      7);
}
END_TEST

START_TEST(nested_concats_flatten_up_to_the_limit)
{
    const char *concats = chain("Concat", 70, true, "'axis':0");
    ck_assert_uint_eq(stand_in_plan(concats, test_target(V2)).kernels.count, 1);
    tw_plan plan = stand_in_plan(concats, with_field_of_v1(FIELD(concat_max_input_num)));
    ck_assert(cites(&plan, "fusion.concat-inputs"));
    ck_assert_uint_eq(plan.kernels.items[1].node_count, 62);
}
END_TEST

START_TEST(readers_of_one_input_merge_as_far_as_the_output_queues)
{
    /* clang-format off */
    const char *graph = GRAPH(INPUT(x, "[8]"),
                              NODE(a, Abs, "'x'") "," NODE(b, Exp, "'x'") "," NODE(c, Neg, "'x'") ","
                              NODE(d, Relu, "'x'") "," NODE(e, Sin, "'x'") "," NODE(f, Tanh, "'x'"),
                              "'a','b','c','d','e','f'");
    /* clang-format on */
    assert_fusion(graph, test_target(V1), "a+b+c+d e f", NULL);
    /* The six together do not pay, because of the Tanh, and nor do the last three. */
    assert_fusion(graph, test_target(V2), "a+b+c d e f", NULL);
}
END_TEST

START_TEST(equal_kernels_are_searched_once)
{
    tw_plan plan = stand_in_plan(chain("Relu", 640, false, ""), test_target(V2));
    ck_assert(cites(&plan, "fusion.node-limit"));
    ck_assert_uint_eq(plan.kernels.count, 10);
    ck_assert_uint_eq(plan.groups.count, 1);
    ck_assert_uint_eq(plan.totals.search_count, 2);
}
END_TEST

static const char *random_graph(tw_random *random, int count)
{
    static const struct {
        const char *name;
        bool takes_two;
    } ops[] = {{"Add", true},   {"Mul", true},      {"Sub", true},       {"MatMul", true},     {"Relu", false},
               {"Tanh", false}, {"Softmax", false}, {"Identity", false}, {"Transpose", false}, {"Sign", false}};
    tw_bytes text = {0};
    tw_bytes_puts(&text, "{'inputs':[" INPUT(n0, "[8,8]") "],'nodes':[");
    for (int i = 1; i <= count; i++) {
        int64_t op = tw_random_int(random, 0, TW_COUNT(ops) - 1), oldest = tw_max(0, i - 12);
        tw_bytes_printf(&text, "%s{'op':'%s','outputs':['n%d'],'inputs':['n%d'", i > 1 ? "," : "", ops[op].name, i,
                        (int)tw_random_int(random, oldest, i - 1));
        if (ops[op].takes_two)
            tw_bytes_printf(&text, ",'n%d'", (int)tw_random_int(random, oldest, i - 1));
        tw_bytes_puts(&text, "]}");
    }
    tw_bytes_puts(&text, "],'outputs':[");
    for (int i = count; i > 0; i -= 3)
        tw_bytes_printf(&text, "%s'n%d'", i < count ? "," : "", i);
    tw_bytes_puts(&text, "]}");
    return tw_bytes_finish(&text, test_arena);
}

/* Runs the nodes that have no kernel as soon as their inputs are there. */
static void run_loose_nodes(const tw_bound_graph *graph, const bool *is_loose, bool *has_run)
{
    for (size_t n = 0; n < graph->node_count; n++) {
        size_t source = graph->values[graph->nodes[n].inputs[0]].producer;
        has_run[n] |= is_loose[n] && (source == TW_NONE || has_run[source]);
    }
}

START_TEST(every_node_runs_once_and_after_its_inputs)
{
    tw_plan plan = stand_in_plan(random_graph(&(tw_random){_i}, 120), test_target(_i % 2 ? V1 : V2));
    const tw_bound_graph *graph = plan.graph;
    bool *has_run = TW_NEW(test_arena, bool, graph->node_count),
         *is_loose = TW_NEW(test_arena, bool, graph->node_count);
    size_t seen = plan.free_nodes.count + plan.unplanned.count;
    for (size_t i = 0; i < plan.free_nodes.count; i++)
        is_loose[plan.free_nodes.items[i]] = true;
    for (size_t i = 0; i < plan.unplanned.count; i++)
        is_loose[plan.unplanned.items[i].node] = true;

    for (size_t k = 0; k < plan.kernels.count; k++) {
        run_loose_nodes(graph, is_loose, has_run);
        for (size_t m = 0; m < plan.kernels.items[k].node_count; m++, seen++) {
            size_t n = plan.kernels.items[k].nodes[m];
            for (size_t i = 0; i < graph->nodes[n].input_count; i++) {
                size_t source = graph->values[graph->nodes[n].inputs[i]].producer;
                ck_assert(source == TW_NONE || has_run[source]);
            }
            ck_assert(!has_run[n] && !is_loose[n]);
            has_run[n] = true;
        }
    }
    ck_assert_uint_eq(seen, graph->node_count);
    ck_assert_double_lt(plan.totals.searched_us, plan.totals.unfused_us);
    for (size_t i = 0; i < plan.not_fused.count; i++)
        ck_assert(plan.not_fused.items[i].rule && plan.not_fused.items[i].why);
}
END_TEST

TW_SUITE(fusion)
{
    tcase_add_loop_test(tests, each_field_of_a_generation_takes_effect, 0, TW_COUNT(field_cases));
    tcase_add_loop_test(tests, keeps_the_rules_and_says_which, 0, TW_COUNT(rule_cases));
    tcase_add_test(tests, loads_and_inputs_bound_a_kernel);
    tcase_add_test(tests, nested_concats_flatten_up_to_the_limit);
    tcase_add_test(tests, readers_of_one_input_merge_as_far_as_the_output_queues);
    tcase_add_test(tests, equal_kernels_are_searched_once);
    tcase_add_loop_test(tests, every_node_runs_once_and_after_its_inputs, 0, 40);
}
