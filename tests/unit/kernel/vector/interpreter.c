#include "tests/unit/kernel/vector/interpreter.h"

#include <math.h>

#include "tests/unit/kernel/vector/machine.h"
#include "tests/unit/support/test.h"
#include "tiling/graph/fold.h"
#include "tiling/kernel/vector/group.h"

/* Moves on in row-major order. False after the last index. */
static bool advance(const test_machine *m, test_index *index, const test_index *spans)
{
    for (size_t a = m->group->rank; a-- > 0;) {
        if (++index->at[a] < spans->at[a])
            return true;
        index->at[a] = 0;
    }
    return false;
}

#define FOR_EACH_INDEX(m, index, spans) \
    for (test_index index = {0}, *going = &(index); going; going = advance((m), &(index), (spans)) ? going : NULL)

static test_index spans_of(const test_machine *m, const tw_step *step)
{
    test_index spans = {0};
    for (size_t a = 0; a < m->group->rank; a++)
        spans.at[a] = tw_step_span(m->group, step, a, m->count.at[a]);
    return spans;
}

static const tw_step *input(const test_machine *m, size_t operand)
{
    return tw_group_input(m->group, m->step, operand);
}

static tw_scalar operand_at(test_machine *m, size_t operand, const test_index *index)
{
    return test_ub_read(m, input(m, operand), index);
}

static int64_t address_of(const test_machine *m, const test_index *index)
{
    int64_t address = m->step->offset;
    for (size_t a = 0; a < m->group->rank; a++)
        address += (index->at[a] + (m->step->extent[a] > 1 ? m->start.at[a] : 0)) * m->step->stride[a];
    return address;
}

static double real_of(tw_scalar x, tw_dtype dtype)
{
    return tw_dtype_is_float(dtype) ? x.real : (double)x.integer;
}

static tw_scalar apply(const test_machine *m, tw_op op, tw_scalar a, tw_dtype a_dtype, tw_scalar b, tw_dtype b_dtype)
{
    static const tw_node no_attributes;
    const tw_node *node = m->step->node ? m->step->node : &no_attributes;
    tw_dtype dtype = tw_dtype_is_float(m->step->dtype) ? TW_FLOAT64 : m->step->dtype;
    int64_t integer;
    if (!tw_dtype_is_float(a_dtype) && !tw_dtype_is_float(b_dtype) &&
        tw_element_integer(op, node, a.integer, b.integer, &integer))
        return tw_scalar_of_integer(integer, dtype);
    return tw_scalar_of_real(tw_element_real(op, node, real_of(a, a_dtype), real_of(b, b_dtype)), dtype);
}

/* Folds an element of input 0 into a result of the running step. */
static tw_scalar fold(const test_machine *m, tw_op op, tw_scalar total, tw_scalar x)
{
    return apply(m, op, total, m->step->dtype, x, input(m, 0)->dtype);
}

static tw_scalar constant(test_machine *m, const test_index *index)
{
    (void)index;
    return m->step->value;
}

static tw_scalar zero(test_machine *m, const test_index *index)
{
    (void)index;
    return tw_scalar_of_integer(0, m->step->dtype);
}

static tw_scalar own_address(test_machine *m, const test_index *index)
{
    return tw_scalar_of_integer(address_of(m, index), m->step->dtype);
}

static tw_scalar load(test_machine *m, const test_index *index)
{
    return test_gm_load(m, address_of(m, index));
}

static tw_scalar window_load(test_machine *m, const test_index *index)
{
    int64_t address = m->step->offset;
    for (size_t a = 0; a < m->group->rank; a++) {
        const tw_window *window = &m->group->axes[a].window;
        int64_t at = index->at[a] + (window->size ? m->start.at[a] * window->stride - window->before : m->start.at[a]);
        if (window->size && (at < 0 || at >= window->limit))
            return m->step->value;
        address += at * m->step->stride[a];
    }
    return test_gm_load(m, address);
}

static tw_scalar gather(test_machine *m, const test_index *index)
{
    int64_t k = operand_at(m, 0, index).integer, limit = m->step->index_limit;
    REQUIRE(m, k >= -limit && k < limit, "the index %" PRId64 " is out of range", k);
    return test_gm_load(m, address_of(m, index) + (k < 0 ? k + limit : k) * m->step->index_stride);
}

static tw_scalar compute(test_machine *m, const test_index *index)
{
    tw_scalar operands[TW_MAX_OPERANDS] = {0};
    size_t last = m->step->input_count - 1;
    for (size_t i = 0; i <= last; i++)
        operands[i] = operand_at(m, i, index);
    if (m->step->op == TW_OP_WHERE)
        return operands[operands[0].integer ? 1 : 2];
    return apply(m, m->step->op, operands[0], input(m, 0)->dtype, operands[last], input(m, last)->dtype);
}

static tw_scalar move(test_machine *m, const test_index *index)
{
    return operand_at(m, 0, index);
}

static test_index along_seam(test_machine *m, test_index index)
{
    size_t seam = tw_group_seam(m->group);
    REQUIRE(m, seam != TW_NONE, "the group has no seam");
    index.at[seam] += m->step->offset;
    return index;
}

static tw_scalar slice(test_machine *m, const test_index *index)
{
    test_index source = along_seam(m, *index);
    return operand_at(m, 0, &source);
}

static tw_scalar pool(test_machine *m, const test_index *index)
{
    test_index sizes = {0};
    for (size_t a = 0; a < m->group->rank; a++)
        sizes.at[a] = m->group->axes[a].window.size;
    tw_scalar total = tw_scalar_of_real(m->step->op == TW_OP_MAX ? -INFINITY : 0, m->step->dtype);
    FOR_EACH_INDEX(m, tap, &sizes)
    {
        test_index source = *index;
        for (size_t a = 0; a < m->group->rank; a++) {
            const tw_window *window = &m->group->axes[a].window;
            if (window->size)
                source.at[a] = index->at[a] * window->stride + tap.at[a] * window->dilation;
        }
        total = fold(m, m->step->op, total, operand_at(m, 0, &source));
    }
    return total;
}

static tw_scalar (*const element_functions[TW_STEP_KIND_COUNT])(test_machine *, const test_index *) = {
    [TW_STEP_CONSTANT] = constant, [TW_STEP_INDEX] = own_address,
    [TW_STEP_LOAD] = load,         [TW_STEP_WINDOW_LOAD] = window_load,
    [TW_STEP_GATHER] = gather,     [TW_STEP_COMPUTE] = compute,
    [TW_STEP_BROADCAST] = move,    [TW_STEP_COPY] = move,
    [TW_STEP_TRANSPOSE] = move,    [TW_STEP_SLICE] = slice,
    [TW_STEP_REDUCE] = constant,   [TW_STEP_CARRY] = zero,
    [TW_STEP_POOL] = pool,
};

static void make_tensor(test_machine *m)
{
    test_index spans = spans_of(m, m->step);
    test_ub_renew(m, m->step);
    FOR_EACH_INDEX(m, index, &spans)
    test_ub_write(m, m->step, &index, element_functions[m->step->kind](m, &index));
}

static bool is_even(int sweep)
{
    return sweep > 0 && sweep % 2 == 0;
}

static void store(test_machine *m)
{
    for (size_t a = 0; a < m->group->rank; a++)
        if (m->step->extent[a] == 1 && m->start.at[a] > 0)
            return;
    test_index spans = spans_of(m, m->step);
    FOR_EACH_INDEX(m, index, &spans)
    test_gm_store(m, address_of(m, &index) + m->part * m->step->index_stride, operand_at(m, 0, &index));
}

static void scatter(test_machine *m)
{
    test_index spans = spans_of(m, m->step);
    FOR_EACH_INDEX(m, index, &spans)
    {
        tw_scalar x = operand_at(m, 0, &index);
        tw_scalar *old = test_gm_update(m, address_of(m, &index) + operand_at(m, 1, &index).integer);
        *old = m->step->op == TW_OP_UNKNOWN ? x : fold(m, m->step->op, *old, x);
    }
}

static void place(test_machine *m)
{
    if (m->step->input_count > 1)
        *test_tensor_of(m, m->step) = *test_tensor_of(m, input(m, 1));
    else
        test_ub_renew(m, m->step);
    test_index spans = spans_of(m, m->step);
    size_t seam = tw_group_seam(m->group);
    REQUIRE(m, seam != TW_NONE, "the group has no seam");
    spans.at[seam] = spans_of(m, input(m, 0)).at[seam];
    FOR_EACH_INDEX(m, index, &spans)
    {
        test_index destination = along_seam(m, index);
        test_ub_write(m, m->step, &destination, operand_at(m, 0, &index));
    }
}

/* The step's spans, with the tile's along the reduced axes. */
static test_index row_spans(const test_machine *m)
{
    test_index spans = spans_of(m, m->step);
    for (size_t a = 0; a < m->group->rank; a++)
        if (m->group->axes[a].is_reduced)
            spans.at[a] = m->count.at[a];
    return spans;
}

static void reduce(test_machine *m)
{
    if (!is_even(m->step->sweep))
        make_tensor(m);
    test_index spans = row_spans(m);
    FOR_EACH_INDEX(m, index, &spans)
    test_ub_write(m, m->step, &index, fold(m, m->step->op, test_ub_read(m, m->step, &index), operand_at(m, 0, &index)));
}

static size_t row_of(const test_machine *m, const test_index *index, const test_index *spans)
{
    int64_t row = 0;
    for (size_t a = 0; a < m->group->rank; a++)
        if (!m->group->axes[a].is_reduced)
            row = row * spans->at[a] + index->at[a];
    return (size_t)row;
}

static void softmax(test_machine *m)
{
    test_index spans = row_spans(m);
    size_t rows = 1;
    for (size_t a = 0; a < m->group->rank; a++)
        rows *= m->group->axes[a].is_reduced ? 1 : (size_t)spans.at[a];
    /* In long double, whose range spares the search for each row's maximum. */
    long double *sums = TW_NEW(&m->arena, long double, rows);
    FOR_EACH_INDEX(m, index, &spans)
    sums[row_of(m, &index, &spans)] += expl(operand_at(m, 0, &index).real);
    test_ub_renew(m, m->step);
    FOR_EACH_INDEX(m, index, &spans)
    {
        long double share = expl(operand_at(m, 0, &index).real) / sums[row_of(m, &index, &spans)];
        test_ub_write(m, m->step, &index, (tw_scalar){.real = (double)share});
    }
}

static void scan(test_machine *m)
{
    test_index spans = row_spans(m);
    test_ub_renew(m, m->step);
    FOR_EACH_INDEX(m, index, &spans)
    {
        tw_scalar before = operand_at(m, 1, &index), after = fold(m, TW_OP_ADD, before, operand_at(m, 0, &index));
        test_ub_write(m, input(m, 1), &index, after);
        test_ub_write(m, m->step, &index, m->step->is_exclusive ? before : after);
    }
}

/* The steps that do more than make each element of their tensor on its own. */
static void (*const step_functions[TW_STEP_KIND_COUNT])(test_machine *) = {
    [TW_STEP_STORE] = store,   [TW_STEP_SCATTER] = scatter, [TW_STEP_PLACE] = place,
    [TW_STEP_REDUCE] = reduce, [TW_STEP_SOFTMAX] = softmax, [TW_STEP_SCAN] = scan,
};

static void run_steps(test_machine *m, int sweep)
{
    for (size_t s = 0; s < m->group->steps.count; s++) {
        m->step = &m->group->steps.items[s];
        if (m->step->sweep == sweep)
            (step_functions[m->step->kind] ? step_functions[m->step->kind] : make_tensor)(m);
    }
}

/* Moves to one of the tiles of the reduced axes, or of the others. */
static void enter_tile(test_machine *m, bool reduced, int64_t number)
{
    for (size_t a = m->group->rank; a-- > 0;) {
        const tw_axis *axis = &m->group->axes[a];
        if (axis->is_reduced != reduced)
            continue;
        int64_t tiles = tw_ceil_div(axis->extent, axis->tile);
        m->start.at[a] = number % tiles * axis->tile;
        m->count.at[a] = tw_min(axis->tile, axis->extent - m->start.at[a]);
        number /= tiles;
    }
}

static void run_even_sweep(test_machine *m, int sweep)
{
    for (size_t s = 0; s < m->group->steps.count; s++) {
        m->step = &m->group->steps.items[s];
        if (m->step->sweep == sweep && m->step->kind == TW_STEP_REDUCE)
            make_tensor(m);
    }
    int64_t tiles = tw_group_tiles(m->group, true), share = tw_ceil_div(tiles, m->group->parts);
    for (int64_t tile = m->part * share; tile < tw_min(tiles, (m->part + 1) * share); tile++) {
        enter_tile(m, true, tile);
        run_steps(m, sweep);
    }
    enter_tile(m, true, 0);
}

static void run_core(test_machine *m, int64_t core)
{
    const tw_group *group = m->group;
    int last_sweep = 0;
    for (size_t s = 0; s < group->steps.count; s++)
        last_sweep = (int)tw_max(last_sweep, group->steps.items[s].sweep);
    test_ub_enter_core(m, core);
    m->part = 0;
    enter_tile(m, false, 0);
    enter_tile(m, true, 0);
    run_steps(m, 0);
    int64_t end = tw_min(group->block_count, (core + 1) * group->blocks_per_core);
    for (int64_t block = core * group->blocks_per_core; block < end; block++) {
        m->part = block % group->parts;
        enter_tile(m, false, block / group->parts);
        for (int sweep = 1; sweep <= last_sweep; sweep++)
            (is_even(sweep) ? run_even_sweep : run_steps)(m, sweep);
    }
    m->step = NULL;
}

static void run_kernel(test_machine *m, const tw_bound_graph *graph, tw_value *values)
{
    if (setjmp(m->on_fault) != 0)
        return;
    test_check_limits(m);
    test_gm_fill(m, values);
    for (size_t g = 0; g < m->schedule->group_count; g++) {
        test_ub_enter_group(m, &m->schedule->groups[g]);
        for (int64_t core = 0; core < m->group->cores; core++)
            run_core(m, core);
    }
    test_gm_drain(m, graph, values);
}

const char *test_interpret(const tw_kernel_schedule *schedule, const tw_target *target, const tw_bound_graph *graph,
                           tw_value *values)
{
    test_machine m = {.schedule = schedule, .target = target};
    run_kernel(&m, graph, values);
    tw_arena_deinit(&m.arena);
    return m.fault;
}

static bool are_close(double got, double expected)
{
    return got == expected || (isnan(got) && isnan(expected)) || fabs(got - expected) <= 1e-6 * (1 + fabs(expected));
}

const char *test_difference(const tw_bound_graph *graph, const tw_value *got, const tw_value *expected)
{
    for (size_t o = 0; o < graph->output_count; o++) {
        const tw_value *a = &got[graph->outputs[o]], *b = &expected[graph->outputs[o]];
        for (int64_t e = 0, count = tw_shape_elements(&b->tensor.shape); e < count; e++)
            if (!are_close(tw_value_real(a, e), tw_value_real(b, e)))
                return tw_arena_printf(test_arena, "element %" PRId64 " of output %zu is %.9g, not %.9g", e, o,
                                       tw_value_real(a, e), tw_value_real(b, e));
    }
    return NULL;
}
