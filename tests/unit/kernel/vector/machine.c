#include "tests/unit/kernel/vector/machine.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/unit/support/test.h"
#include "tiling/kernel/vector/group.h"

/* One element of device memory. */
struct test_word {
    tw_scalar value;
    bool is_set;
    const tw_group *writer; /* NULL for an input. */
    int64_t core;
};

/* One byte of UB. A reader names the element that it expects, so nothing else that lies there can pass for it. */
struct test_cell {
    uint64_t element;
    tw_scalar value;
};

void test_fault(test_machine *m, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    m->fault = tw_arena_printf(test_arena, "%s (group %td, step %td, core %" PRId64 ")", text,
                               m->group ? m->group - m->schedule->groups : -1,
                               m->group && m->step ? m->step - m->group->steps.items : -1, m->core);
    longjmp(m->on_fault, 1);
}

void test_gm_fill(test_machine *m, const tw_value *values)
{
    m->memories = TW_NEW(&m->arena, struct test_word *, m->schedule->memory_count);
    for (size_t i = 0; i < m->schedule->memory_count; i++) {
        const tw_memory *memory = &m->schedule->memories[i];
        m->memories[i] = TW_NEW(&m->arena, struct test_word, memory->elements);
        if (memory->value == TW_NONE)
            continue;
        const tw_value *value = &values[memory->starts_as];
        REQUIRE(m, memory->dtype == value->tensor.dtype && memory->elements == tw_shape_elements(&value->tensor.shape),
                "memory %zu does not match its value", i);
        for (int64_t e = 0; value->producer == TW_NONE && e < memory->elements; e++)
            m->memories[i][e] = (struct test_word){.value = value->elements[e], .is_set = true};
    }
}

static const struct test_word *words_of(const test_machine *m, size_t value)
{
    for (size_t i = 0; i < m->schedule->memory_count; i++)
        if (m->schedule->memories[i].value == value)
            return m->memories[i];
    return NULL;
}

void test_gm_drain(test_machine *m, const tw_bound_graph *graph, tw_value *values)
{
    for (size_t o = 0; o < graph->output_count; o++) {
        tw_value *value = &values[graph->outputs[o]];
        if (value->producer == TW_NONE)
            continue;
        const struct test_word *words = words_of(m, graph->outputs[o]);
        int64_t count = tw_shape_elements(&value->tensor.shape);
        tw_scalar *elements = TW_NEW(test_arena, tw_scalar, count);
        for (int64_t e = 0; e < count; e++) {
            REQUIRE(m, words && words[e].is_set, "element %" PRId64 " of output %zu is never written", e, o);
            elements[e] = words[e].value;
        }
        value->elements = elements;
    }
}

static struct test_word *word_at(test_machine *m, int64_t address)
{
    const tw_memory *memory = &m->schedule->memories[m->step->memory];
    REQUIRE(m, address >= 0 && address < memory->elements, "address %" PRId64 " is outside a tensor of %" PRId64,
            address, memory->elements);
    return &m->memories[m->step->memory][address];
}

static bool is_settled(const test_machine *m, const struct test_word *word)
{
    return word->is_set && (!word->writer || word->writer->stage < m->group->stage);
}

tw_scalar test_gm_load(test_machine *m, int64_t address)
{
    const struct test_word *word = word_at(m, address);
    REQUIRE(m, is_settled(m, word), "address %" PRId64 " is loaded with no barrier after its store", address);
    return word->value;
}

void test_gm_store(test_machine *m, int64_t address, tw_scalar value)
{
    struct test_word *word = word_at(m, address);
    REQUIRE(m, !word->is_set, "address %" PRId64 " is written twice", address);
    *word = (struct test_word){value, true, m->group, m->core};
}

tw_scalar *test_gm_update(test_machine *m, int64_t address)
{
    struct test_word *word = word_at(m, address);
    bool is_atomic = m->step->op != TW_OP_MUL;
    REQUIRE(m, is_settled(m, word) || (word->writer == m->group && (is_atomic || word->core == m->core)),
            "cores race to update address %" PRId64, address);
    word->writer = m->group;
    word->core = m->core;
    return &word->value;
}

void test_ub_enter_group(test_machine *m, const tw_group *group)
{
    m->group = group;
    /* The limits have been checked: this much lies within the chip's UB. */
    m->ub = TW_NEW(&m->arena, struct test_cell, group->ub_bytes);
    m->tensors = TW_NEW(&m->arena, test_tensor, group->steps.count);
}

void test_ub_enter_core(test_machine *m, int64_t core)
{
    m->core = core;
    for (size_t s = 0; s < m->group->steps.count; s++)
        m->tensors[s] = (test_tensor){.registers = m->tensors[s].registers};
}

static int64_t largest_span(const tw_group *group, const tw_step *step, size_t axis)
{
    return tw_step_span(group, step, axis, tw_min(group->axes[axis].tile, group->axes[axis].extent));
}

void test_ub_renew(test_machine *m, const tw_step *step)
{
    test_tensor *tensor = test_tensor_of(m, step);
    tensor->serial = ++m->serials;
    if (step->slot != TW_NONE) {
        const tw_slot *slot = &m->group->slots.items[step->slot];
        tensor->base = slot->offset + tensor->turns++ % slot->copies * slot->bytes;
    } else if (!tensor->registers) {
        int64_t count = 1;
        for (size_t a = 0; a < m->group->rank; a++)
            count *= largest_span(m->group, step, a);
        tensor->registers = TW_NEW(&m->arena, struct test_cell, count);
    }
}

static bool varies(const tw_group *group, const tw_step *step, size_t axis)
{
    return step->extent[axis] > 1 || (step->kind == TW_STEP_WINDOW_LOAD && group->axes[axis].window.size > 0);
}

/* A hash of the tensor and the position in the whole nest. Never 0, which is what untouched UB holds. */
static uint64_t element_of(const test_machine *m, const tw_step *step, const test_index *index)
{
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = test_tensor_of(m, step)->serial;
    for (size_t a = 0; a < m->group->rank; a++)
        if (varies(m->group, step, a))
            hash = (hash * multiplier + (uint64_t)m->start.at[a]) * multiplier + (uint64_t)index->at[a];
    return hash << 1 | 1;
}

static struct test_cell *register_at(test_machine *m, const tw_step *step, const test_index *index)
{
    bool is_at_hand = step->function != 0 && step->function == m->step->function;
    REQUIRE(m, is_at_hand || step == m->step || step->kind == TW_STEP_CONSTANT,
            "an operand is neither in UB nor in this function's registers");
    int64_t offset = 0;
    for (size_t a = 0; a < m->group->rank; a++) {
        int64_t span = largest_span(m->group, step, a), at = varies(m->group, step, a) ? index->at[a] : 0;
        REQUIRE(m, at < span, "an operand is shorter than its reader");
        offset = offset * span + at;
    }
    return &test_tensor_of(m, step)->registers[offset];
}

/* The cells of one element, and their number. */
static struct test_cell *cells_at(test_machine *m, const tw_step *step, const test_index *index, int64_t *out_count)
{
    REQUIRE(m, test_tensor_of(m, step)->serial != 0, "an operand has not been made on this core");
    *out_count = 1;
    if (step->slot == TW_NONE)
        return register_at(m, step, index);
    int64_t offset = 0, bytes = tw_step_element_bytes(step);
    for (size_t a = 0; a < m->group->rank; a++)
        offset += index->at[a] * step->ub_stride[a] * bytes;
    REQUIRE(m, offset >= 0 && offset + bytes <= m->group->slots.items[step->slot].bytes,
            "byte %" PRId64 " overruns slot %zu", offset, step->slot);
    *out_count = bytes;
    return &m->ub[test_tensor_of(m, step)->base + offset];
}

tw_scalar test_ub_read(test_machine *m, const tw_step *step, const test_index *index)
{
    int64_t count;
    const struct test_cell *cells = cells_at(m, step, index, &count);
    uint64_t element = element_of(m, step, index);
    for (int64_t i = 0; i < count; i++)
        REQUIRE(m, cells[i].element == element, "the result of step %td is stale or overwritten",
                step - m->group->steps.items);
    return cells->value;
}

void test_ub_write(test_machine *m, const tw_step *step, const test_index *index, tw_scalar value)
{
    int64_t count;
    struct test_cell *cells = cells_at(m, step, index, &count);
    struct test_cell cell = {element_of(m, step, index), value};
    for (int64_t i = 0; i < count; i++)
        cells[i] = cell;
}
