/* Every operator has a row in each table that its class needs. One that does without is listed here, with the reason.
 */
#include "tests/unit/support/test.h"
#include "tiling/graph/fold.h"
#include "tiling/graph/inference.h"
#include "tiling/kernel/vector/timing.h"

/* Lowered into other operators, so no step computes them. */
static const bool is_lowered[TW_OP_COUNT] = {[TW_OP_BATCH_NORMALIZATION] = true,
                                             [TW_OP_CLIP] = true,
                                             [TW_OP_TRILU] = true,
                                             [TW_OP_DEQUANTIZE_LINEAR] = true,
                                             [TW_OP_QUANTIZE_LINEAR] = true};
/* They read more than two operands, or their position. */
static const bool has_own_arithmetic[TW_OP_COUNT] = {[TW_OP_BATCH_NORMALIZATION] = true,
                                                     [TW_OP_TRILU] = true,
                                                     [TW_OP_WHERE] = true,
                                                     [TW_OP_DEQUANTIZE_LINEAR] = true,
                                                     [TW_OP_QUANTIZE_LINEAR] = true};
/* No shape is ever computed by these. */
static const bool is_never_folded[TW_OP_COUNT] = {[TW_OP_BATCH_NORMALIZATION] = true,
                                                  [TW_OP_DEQUANTIZE_LINEAR] = true,
                                                  [TW_OP_QUANTIZE_LINEAR] = true,
                                                  [TW_OP_TENSOR_SCATTER] = true};

static bool folds(tw_op_class class)
{
    static const tw_op_class classes[] = {TW_CLASS_VIEW,      TW_CLASS_ELEMENTWISE, TW_CLASS_BROADCAST, TW_CLASS_REDUCE,
                                          TW_CLASS_TRANSPOSE, TW_CLASS_SLICE,       TW_CLASS_SPLIT,     TW_CLASS_CONCAT,
                                          TW_CLASS_PAD,       TW_CLASS_GATHER,      TW_CLASS_SCATTER,   TW_CLASS_SCAN};
    for (size_t i = 0; i < TW_COUNT(classes); i++) {
        if (classes[i] == class)
            return true;
    }
    return false;
}

static bool runs_on_the_cube(tw_op_class class)
{
    return class == TW_CLASS_MATMUL || class == TW_CLASS_QUANT_MATMUL || class == TW_CLASS_GROUPED_MATMUL ||
           class == TW_CLASS_CONV || class == TW_CLASS_ATTENTION;
}

/* A missing row of arithmetic is an assertion, which fails the test as well. */
START_TEST(an_operator_has_its_rows)
{
    tw_op op = _i;
    const char *name = tw_op_name(op);
    tw_op_class class = tw_op_class_of(op);
    ck_assert_msg(name && tw_op_find(name) == op, "operator %d has no row in op.c", op);
    ck_assert_msg(tw_can_fold(op) == (folds(class) && !is_never_folded[op]), "%s needs a method in fold.c", name);
    if (runs_on_the_cube(class))
        ck_assert_msg(tw_op_info_of(op)->macs, "%s needs a count of its multiply-adds in op.c", name);
    if (class == TW_CLASS_REDUCE)
        ck_assert(tw_op_has_instructions(tw_reduction_step(op)));
    if (class != TW_CLASS_ELEMENTWISE)
        return;
    ck_assert_msg(tw_op_has_instructions(op) != is_lowered[op], "%s needs its instructions in timing.c", name);
    if (!has_own_arithmetic[op])
        ck_assert_double_finite(tw_element_real(op, &(tw_node){.op = op}, 0.5, 2));
}

TW_SUITE(op_tables)
{
    tcase_add_loop_test(tests, an_operator_has_its_rows, TW_OP_UNKNOWN + 1, TW_OP_COUNT);
}
