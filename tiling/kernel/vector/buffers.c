/* Queues and buffers by lifetime. While slots are assigned, a step's mark is the last step that needs its tensor. */
#include "tiling/kernel/vector/stages.h"

/* Upstream's reserve for the temporaries of one instruction. */
enum { SCRATCH_BYTES = 8192 };

static size_t end_of_sweep(const tw_group *group, size_t s)
{
    while (s + 1 < group->steps.count && group->steps.items[s + 1].sweep == group->steps.items[s].sweep)
        s++;
    return s;
}

static bool share_function(const tw_step *a, const tw_step *b)
{
    return a->function != 0 && a->function == b->function;
}

/* The last step during which `reader` needs `input`. */
static size_t needed_until(const tw_group *group, size_t reader, const tw_step *input)
{
    const tw_step *steps = group->steps.items;
    if (input->sweep == 0 && steps[reader].sweep != 0)
        return group->steps.count;
    if (input->sweep != steps[reader].sweep && steps[reader].sweep % 2 == 0)
        return end_of_sweep(group, reader);
    while (reader + 1 < group->steps.count && share_function(&steps[reader], &steps[reader + 1]))
        reader++;
    return reader;
}

/* The first step during which a step's tensor is written. */
static size_t needed_from(const tw_group *group, size_t s)
{
    const tw_step *step = &group->steps.items[s];
    bool accumulates = step->kind == TW_STEP_REDUCE && step->sweep % 2 == 0;
    while (s > 0 && (accumulates ? group->steps.items[s - 1].sweep == step->sweep
                                 : share_function(step, &group->steps.items[s - 1])))
        s--;
    return s;
}

/* Leaves each step's storage in its `slot`. Steps that only their own function reads keep TW_STORAGE_NONE. */
static void find_lifetimes(tw_group *group)
{
    tw_step *steps = group->steps.items;
    for (size_t s = 0; s < group->steps.count; s++) {
        steps[s].mark = s;
        steps[s].slot = TW_STORAGE_NONE;
    }
    for (size_t s = group->steps.count; s-- > 0;) {
        tw_step *step = &steps[s];
        for (size_t i = 0; i < step->input_count; i++) {
            tw_step *input = tw_group_input(group, step, i);
            bool continues = step->kind == TW_STEP_PLACE && i == 1;
            size_t until = continues ? step->mark : needed_until(group, s, input);
            input->mark = until > input->mark ? until : input->mark;
            size_t storage = continues                           ? step->slot
                             : tw_step_writes_gm(step) && i == 0 ? TW_STORAGE_OUTPUT_QUEUE
                                                                 : TW_STORAGE_BUFFER;
            if (input->kind != TW_STEP_CONSTANT && !share_function(step, input) &&
                input->slot != TW_STORAGE_OUTPUT_QUEUE)
                input->slot = storage;
        }
        if (tw_step_reads_gm(step) && (step->kind != TW_STEP_GATHER || step->is_queued))
            step->slot = TW_STORAGE_INPUT_QUEUE;
        if (step->sweep == 0 && step->slot != TW_STORAGE_NONE)
            step->slot = TW_STORAGE_BUFFER;
    }
}

/* With one copy nothing overlaps, so a step may also overwrite what a queue holds. */
static size_t slot_in_place(const tw_group *group, size_t s, tw_storage storage, int64_t depth)
{
    const tw_step *step = &group->steps.items[s];
    if (step->kind == TW_STEP_PLACE && step->input_count == 2)
        return tw_group_input(group, step, 1)->slot;
    for (size_t i = 0; step->kind == TW_STEP_COMPUTE && step->function == 0 && i < step->input_count; i++) {
        const tw_step *input = tw_group_input(group, step, i);
        if (input->slot != TW_NONE && input->mark == s && input->sweep == step->sweep && input->dtype == step->dtype &&
            input->layout == step->layout && tw_steps_match_in_tile(group, step, input) &&
            (depth == 1 || (storage == TW_STORAGE_BUFFER && group->slots.items[input->slot].storage == storage)))
            return input->slot;
    }
    return TW_NONE;
}

static size_t count_slots(const tw_group *group, tw_storage storage)
{
    size_t count = 0;
    for (size_t i = 0; i < group->slots.count; i++)
        count += group->slots.items[i].storage == storage;
    return count;
}

/* The free slot that has been so longest. A second queue opens before the first is reused, so that copies overlap. */
static size_t free_slot(const tw_group *group, size_t s, tw_storage storage, int max_queues)
{
    size_t from = needed_from(group, s), best = TW_NONE;
    if (storage != TW_STORAGE_BUFFER && count_slots(group, storage) < (size_t)tw_min(2, max_queues))
        return TW_NONE;
    for (size_t i = 0; i < group->slots.count; i++) {
        const tw_slot *slot = &group->slots.items[i];
        bool suits = storage != TW_STORAGE_BUFFER || tw_group_seam(group) != TW_NONE ||
                     tw_steps_match_in_tile(group, &group->steps.items[s], &group->steps.items[slot->tenant]);
        if (slot->storage == storage && slot->busy_end < from && suits &&
            (best == TW_NONE || slot->busy_end < group->slots.items[best].busy_end))
            best = i;
    }
    return best;
}

static bool assign(tw_arena *arena, tw_group *group, int64_t depth, int max_queues)
{
    find_lifetimes(group);
    group->slots.count = 0;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        tw_storage storage = (tw_storage)step->slot;
        step->slot = TW_NONE;
        if (storage == TW_STORAGE_NONE)
            continue;
        size_t slot = slot_in_place(group, s, storage, depth);
        if (slot == TW_NONE)
            slot = free_slot(group, s, storage, max_queues);
        if (slot == TW_NONE) {
            if (!TW_PUSH(arena, &group->slots))
                return false;
            slot = group->slots.count - 1;
            group->slots.items[slot].storage = storage;
        }
        step->slot = slot;
        group->slots.items[slot].tenant = s;
        group->slots.items[slot].busy_end = step->mark;
    }
    return true;
}

/* The step that holds a queue of this kind longest; TW_NONE if each frees its queue at once. */
static size_t longest_holder(const tw_group *group, tw_storage storage)
{
    size_t longest = TW_NONE, length = 1;
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        bool holds = storage == TW_STORAGE_INPUT_QUEUE ? tw_step_reads_gm(step) : tw_step_writes_gm(step);
        size_t tensor = holds && tw_step_writes_gm(step) ? step->inputs[0] : s;
        const tw_step *held = &group->steps.items[tensor];
        if (holds && held->slot != TW_NONE && group->slots.items[held->slot].storage == storage &&
            held->mark - tensor > length) {
            longest = s;
            length = held->mark - tensor;
        }
    }
    return longest;
}

bool tw_assign_slots(tw_arena *arena, tw_group *group, int64_t depth, int max_queues)
{
    while (assign(arena, group, depth, max_queues)) {
        size_t s = TW_NONE;
        for (tw_storage queue = TW_STORAGE_INPUT_QUEUE; queue <= TW_STORAGE_OUTPUT_QUEUE && s == TW_NONE; queue++)
            if (count_slots(group, queue) > (size_t)max_queues)
                s = longest_holder(group, queue);
        if (s == TW_NONE)
            return true;
        bool is_store = tw_step_writes_gm(&group->steps.items[s]);
        size_t tensor = is_store ? group->steps.items[s].inputs[0] : s;
        tw_step copy = tw_step_after(group, TW_STEP_COPY, tensor);
        copy.layout = group->steps.items[tensor].layout;
        if (!(is_store ? tw_group_feed(arena, group, s, 0, copy) : tw_group_interpose(arena, group, s, copy)))
            return false;
    }
    return false;
}

static void size_step(const tw_group *group, tw_step *step)
{
    size_t order[TW_MAX_AXES];
    tw_step_order(group, step, order);
    int64_t bytes = tw_step_element_bytes(step);
    int64_t width = tw_max(1, group->align_bytes / bytes);
    int64_t elements = step->layout == TW_LAYOUT_SPREAD ? width : 1;
    for (size_t i = group->rank; i-- > 0;) {
        int64_t span = tw_step_tile(group, step, order[i]);
        step->ub_stride[order[i]] = span > 1 ? elements : 0;
        elements = tw_saturating_mul(elements, span);
        if (i == group->rank - 1 && step->layout == TW_LAYOUT_ALIGNED)
            elements = tw_round_up(elements, width);
    }
    step->ub_bytes = tw_round_up(tw_saturating_mul(elements, bytes), TW_UB_BLOCK_BYTES);
}

static bool needs_scratch(const tw_step *step)
{
    if (step->kind == TW_STEP_COMPUTE)
        return step->op == TW_OP_WHERE || tw_op_compares(step->op);
    return step->kind == TW_STEP_GATHER || step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_SOFTMAX ||
           step->kind == TW_STEP_TRANSPOSE || step->kind == TW_STEP_BROADCAST;
}

void tw_size_slots(tw_group *group, int64_t depth, int64_t capacity)
{
    for (size_t i = 0; i < group->slots.count; i++)
        group->slots.items[i].bytes = 0;
    group->scratch_bytes = 0;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        size_step(group, step);
        if (step->slot != TW_NONE)
            group->slots.items[step->slot].bytes = tw_max(group->slots.items[step->slot].bytes, step->ub_bytes);
        if (needs_scratch(step))
            group->scratch_bytes = tw_min(SCRATCH_BYTES, capacity / 8);
    }
    int64_t offset = 0;
    for (size_t i = 0; i < group->slots.count; i++) {
        tw_slot *slot = &group->slots.items[i];
        slot->copies = slot->storage == TW_STORAGE_BUFFER ? 1 : depth;
        slot->offset = offset;
        offset = tw_saturating_add(offset, tw_saturating_mul(slot->bytes, slot->copies));
    }
    group->ub_bytes = tw_saturating_add(offset, group->scratch_bytes);
}
