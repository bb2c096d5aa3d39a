/*
 * A family is a kind of kernel with its own tiles, rules, cost and search. Each has a folder here, whose `family.c`
 * describes it. Shared code asks that descriptor, and never switches on a family.
 */
#ifndef TW_KERNEL_FAMILY_H
#define TW_KERNEL_FAMILY_H

#include "tiling/kernel/tiler.h"

#define TW_PROFILE_FEATURES 8

#define TW_TILERS(...) ((const tw_tiler *const[]){__VA_ARGS__, NULL})
#define TW_CLASS_BIT(op_class) (UINT64_C(1) << (op_class))

typedef struct {
    const char *name;
    uint64_t op_classes;              /* A TW_CLASS_BIT for each class of operator that leads one of its kernels. */
    const tw_tiler *const *tilers;    /* Of every backend. Ends with NULL. */
    const tw_stage_id *pinned_stages; /* What a scope around its lead node pins, beside schedule choices. */
    /* Appends what follows the operators in a title: sizes, the type, and what else tells two of a size apart. */
    void (*describe)(const tw_workload *workload, tw_bytes *title);
    /* Four sizes, in doublings; one more that follows from them; then three labels, of which only equality counts. */
    void (*profile)(const tw_workload *workload, float out_features[TW_PROFILE_FEATURES]);
} tw_family;

/* clang-format off */
#define TW_FAMILIES(row) \
    row(matmul)          \
    row(quantized)       \
    row(grouped)         \
    row(routing)         \
    row(conv)            \
    row(attention)       \
    row(collective)      \
    row(vector)          \
    row(stitch)
/* clang-format on */

#define TW_DECLARE_FAMILY(name) extern const tw_family tw_##name##_family;
TW_FAMILIES(TW_DECLARE_FAMILY)
#define TW_NUMBER_FAMILY(name) TW_FAMILY_##name,
typedef enum { TW_FAMILIES(TW_NUMBER_FAMILY) TW_FAMILY_COUNT } tw_family_index;

extern const tw_family *const tw_families[TW_FAMILY_COUNT];

/* Every operator has one; a test walks the table for gaps. */
tw_family_index tw_family_index_of(tw_op op);

static inline const tw_family *tw_family_of_op(tw_op op)
{
    return tw_families[tw_family_index_of(op)];
}

static inline const tw_family *tw_family_of(const tw_workload *workload)
{
    return tw_family_of_op(tw_workload_lead(workload)->op);
}

#endif
