/* The limits of the chip and the promises of kernel.h that can be checked without running a schedule. */
#include "tests/unit/kernel/vector/machine.h"

#include <string.h>

#include "tiling/kernel/vector/stages.h"

static bool overlap(int64_t a, int64_t a_size, int64_t b, int64_t b_size)
{
    return tw_max(a, b) < tw_min(a + a_size, b + b_size);
}

static int64_t memory_bytes(const tw_memory *memory)
{
    return memory->elements * tw_dtype_bytes(memory->dtype);
}

static void check_workspace(test_machine *m)
{
    const tw_kernel_schedule *schedule = m->schedule;
    for (const tw_memory *a = schedule->memories; a < schedule->memories + schedule->memory_count; a++) {
        if (a->value != TW_NONE)
            continue;
        REQUIRE(m, a->workspace_offset >= 0 && a->workspace_offset + memory_bytes(a) <= schedule->workspace_bytes,
                "a tensor overruns the workspace");
        for (const tw_memory *b = schedule->memories; b < a; b++)
            REQUIRE(m,
                    b->value != TW_NONE ||
                        !overlap(a->workspace_offset, memory_bytes(a), b->workspace_offset, memory_bytes(b)),
                    "two tensors overlap in the workspace");
    }
}

static void check_slots(test_machine *m)
{
    const tw_group *group = m->group;
    int counts[TW_STORAGE_BUFFER + 1] = {0}, most = m->target->generation->limits.max_que_num;
    int64_t asked = m->target->generation->limits.set_local_memory_size;
    REQUIRE(m, group->ub_bytes <= tw_min(m->target->buffer_bytes[TW_UB], asked > 0 ? asked : INT64_MAX),
            "%" PRId64 " bytes overrun UB", group->ub_bytes);
    for (size_t i = 0; i < group->slots.count; i++) {
        const tw_slot *a = &group->slots.items[i];
        counts[a->storage]++;
        REQUIRE(m, a->offset % TW_UB_BLOCK_BYTES == 0 && a->bytes % TW_UB_BLOCK_BYTES == 0, "a slot is not aligned");
        REQUIRE(m, a->offset >= 0 && a->offset + a->copies * a->bytes + group->scratch_bytes <= group->ub_bytes,
                "a slot overruns the group's part of UB");
        REQUIRE(m, a->copies >= 1 && a->copies <= (a->storage == TW_STORAGE_BUFFER ? 1 : m->schedule->buffer_depth),
                "a slot has %" PRId64 " copies", a->copies);
        for (const tw_slot *b = group->slots.items; b < a; b++)
            REQUIRE(m, !overlap(a->offset, a->copies * a->bytes, b->offset, b->copies * b->bytes), "two slots overlap");
    }
    REQUIRE(m, counts[TW_STORAGE_INPUT_QUEUE] <= most && counts[TW_STORAGE_OUTPUT_QUEUE] <= most,
            "there are more than %d queues", most);
}

static void check_loops(test_machine *m)
{
    const tw_group *group = m->group;
    int64_t tiles = 1;
    for (const tw_axis *axis = group->axes; axis < group->axes + group->rank; axis++) {
        REQUIRE(m, axis->tile >= (axis->is_whole ? axis->extent : 1), "a tile of %" PRId64 " is too short", axis->tile);
        tiles *= axis->is_reduced ? 1 : tw_ceil_div(axis->extent, axis->tile);
    }
    REQUIRE(m, group->block_count == tiles * group->parts, "the blocks are miscounted");
    REQUIRE(m, group->cores >= 1 && group->cores <= (group->is_serial ? 1 : m->target->vector_cores),
            "%" PRId64 " cores are too many", group->cores);
}

/* A function's steps take turns on each register's worth, so a slot that two of them use must mean the same to both. */
static void check_function_aliases(test_machine *m, const tw_step *step)
{
    for (const tw_step *reader = step; reader >= m->group->steps.items && reader->function == step->function; reader--)
        for (size_t i = 0; i < reader->input_count; i++) {
            const tw_step *input = tw_group_input(m->group, reader, i);
            bool lies_alike = memcmp(input->ub_stride, step->ub_stride, sizeof step->ub_stride) == 0 &&
                              tw_step_element_bytes(input) == tw_step_element_bytes(step);
            REQUIRE(m, input->slot != step->slot || lies_alike, "a function overwrites what it still reads");
        }
}

static bool function_uses(const tw_group *group, int function, size_t s)
{
    bool is_used = group->steps.items[s].function == function;
    for (const tw_step *step = group->steps.items; step < group->steps.items + group->steps.count; step++)
        for (size_t i = 0; step->function == function && i < step->input_count; i++)
            is_used |= step->inputs[i] == s;
    return is_used;
}

static void check_function_size(test_machine *m, int function)
{
    int instructions = 0, tensors = 0;
    for (size_t s = 0; s < m->group->steps.count; s++) {
        instructions += m->group->steps.items[s].function == function;
        tensors += m->group->steps.items[s].slot != TW_NONE && function_uses(m->group, function, s);
    }
    REQUIRE(m, instructions <= TW_MAX_FUNCTION_INSTRUCTIONS && tensors <= TW_MAX_FUNCTION_TENSORS,
            "a function has %d instructions on %d tensors", instructions, tensors);
}

static void check_step(test_machine *m, const tw_step *step)
{
    const tw_group *group = m->group;
    for (size_t i = 0; i < step->input_count; i++)
        REQUIRE(m, tw_group_input(group, step, i) < step, "an input comes after its reader");
    if (tw_step_reads_gm(step) || tw_step_writes_gm(step)) {
        const tw_step *data = tw_step_reads_gm(step) ? step : tw_group_input(group, step, 0);
        REQUIRE(m, data->slot != TW_NONE, "the copy engine reaches only UB");
        REQUIRE(m, data->dtype == m->schedule->memories[step->memory].dtype, "the copy engine cannot cast");
    }
    bool is_v2 = m->target->generation->limits.nddma_broadcasts;
    REQUIRE(m, is_v2 || (!step->is_nddma && step->function == 0), "V1 has neither NDDMA nor vector functions");
    if (step->function != 0 && step->slot != TW_NONE)
        check_function_aliases(m, step);
    if (step->function != 0 && step[1].function != step->function)
        check_function_size(m, step->function);
}

void test_check_limits(test_machine *m)
{
    check_workspace(m);
    for (size_t g = 0; g < m->schedule->group_count; g++) {
        m->group = &m->schedule->groups[g];
        REQUIRE(m, g == 0 || m->group[-1].stage <= m->group->stage, "the stages are out of order");
        check_slots(m);
        check_loops(m);
        for (size_t s = 0; s < m->group->steps.count; s++) {
            m->step = &m->group->steps.items[s];
            check_step(m, m->step);
        }
        m->step = NULL;
    }
}
