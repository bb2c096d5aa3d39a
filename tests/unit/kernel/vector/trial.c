#include "tests/unit/kernel/vector/trial.h"

#include "tests/unit/kernel/vector/interpreter.h"
#include "tests/unit/kernel/vector/runner.h"
#include "tests/unit/support/evaluate.h"
#include "tests/unit/support/graphs.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/kernel/tiling.h"

tw_target *test_tiny_target(const char *name, int64_t ub_bytes, int64_t cube_cores)
{
    tw_target *target = test_target(name);
    target->buffer_bytes[TW_UB] = ub_bytes;
    target->cube_cores = cube_cores;
    target->vector_cores = 2 * cube_cores;
    return target;
}

static tw_value *copy_of(const tw_bound_graph *graph, const tw_value *values)
{
    return tw_arena_copy(test_arena, values, graph->value_count, sizeof *values);
}

const tw_value *test_evaluated(const tw_bound_graph *graph, const tw_value *inputs)
{
    tw_value *values = copy_of(graph, inputs);
    test_evaluate(graph, values);
    return values;
}

test_trial test_trial_of(const char *graph, const tw_target *target, tw_random *random)
{
    tw_error err;
    test_trial t = {graph, target};
    const tw_bound_graph *source = test_bound_graph("%s", graph);
    assert_ok(tw_workload_of_graph(test_arena, source, &t.workload, &err));
    t.inputs = test_loads_of(&t.workload, test_random_values(source, random));
    t.expected = test_evaluated(&t.workload.graph, t.inputs);
    return t;
}

tw_value *test_trial_inputs(const test_trial *trial)
{
    return copy_of(&trial->workload.graph, trial->inputs);
}

void test_assert_no_fault(const char *fault, const tw_target *target, const char *how, const char *graph)
{
    if (fault)
        ck_abort_msg("%s; on %s with %" PRId64 " bytes of UB and %" PRId64 " cores; %s; %.3000s", fault,
                     target->generation->name, target->buffer_bytes[TW_UB], target->vector_cores, how, graph);
}

void test_prove_config(const test_trial *trial, const tw_config *config)
{
    tw_value *values = test_trial_inputs(trial);
    const char *fault = test_run_kernel(&trial->workload, trial->target, config, values);
    fault = fault ? fault : test_difference(&trial->workload.graph, values, trial->expected);
    test_assert_no_fault(fault, trial->target, test_config_text(config), trial->text);
}

const char *test_prove_options(const test_trial *trial, size_t limit)
{
    tw_tiling_context context = {&trial->workload, trial->target};
    const char *met = "";
    for (int surveys = 0; surveys < 2; surveys++) {
        tw_error err;
        tw_options options;
        if ((surveys ? tw_tiling_survey : tw_tiling_search)(&context, test_arena, limit, &options, &err) != TW_OK)
            test_assert_no_fault(err.message, trial->target, "in the search", trial->text);
        for (const tw_option *option = options.items; option < options.items + options.count; option++) {
            test_prove_config(trial, &option->config);
            met = tw_arena_printf(test_arena, "%s'%s' '%s' ", met, option->schedule.case_name,
                                  option->schedule.template_name);
        }
    }
    return met;
}
