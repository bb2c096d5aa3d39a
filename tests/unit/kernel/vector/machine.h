/* The interpreter's chip: device memory and one core's UB, both of which know who last wrote each part of them. */
#ifndef TW_TESTS_MACHINE_H
#define TW_TESTS_MACHINE_H

#include <inttypes.h>
#include <setjmp.h>

#include "tests/unit/kernel/vector/interpreter.h"

typedef struct {
    int64_t at[TW_MAX_AXES];
} test_index;

/* The latest tensor that a step made on this core. */
typedef struct {
    uint64_t serial; /* Unique in the run; 0 if there is none yet. */
    int64_t turns;   /* Tensors made so far, which picks the copy of a queue. */
    int64_t base;    /* Its first byte in UB. */
    struct test_cell *registers;
} test_tensor;

typedef struct {
    const tw_kernel_schedule *schedule;
    const tw_target *target;
    tw_arena arena;
    struct test_word **memories;

    const tw_group *group;
    const tw_step *step; /* The one that is running, or NULL. */
    int64_t core, part;
    test_index start, count; /* Of the tile. */
    struct test_cell *ub;
    test_tensor *tensors; /* By step. */
    uint64_t serials;

    const char *fault;
    jmp_buf on_fault;
} test_machine;

/* Check's own assertions cost a system call each, which is too much for every element. */
#define REQUIRE(machine, holds, ...) ((holds) ? (void)0 : test_fault((machine), __VA_ARGS__))
_Noreturn void test_fault(test_machine *m, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whatever can be told without running. */
void test_check_limits(test_machine *m);

void test_gm_fill(test_machine *m, const tw_value *values);
void test_gm_drain(test_machine *m, const tw_bound_graph *graph, tw_value *values);
tw_scalar test_gm_load(test_machine *m, int64_t address);
void test_gm_store(test_machine *m, int64_t address, tw_scalar value);
/* For a scatter, which changes in place what an earlier stage has written. */
tw_scalar *test_gm_update(test_machine *m, int64_t address);

void test_ub_enter_group(test_machine *m, const tw_group *group);
void test_ub_enter_core(test_machine *m, int64_t core);
/* Starts a new tensor of the step. Its earlier ones can no longer be read. */
void test_ub_renew(test_machine *m, const tw_step *step);
tw_scalar test_ub_read(test_machine *m, const tw_step *step, const test_index *index);
void test_ub_write(test_machine *m, const tw_step *step, const test_index *index, tw_scalar value);

static inline test_tensor *test_tensor_of(const test_machine *m, const tw_step *step)
{
    return &m->tensors[step - m->group->steps.items];
}

#endif
