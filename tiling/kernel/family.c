#include "tiling/kernel/family.h"

#define ADDRESS(name) &tw_##name##_family,

const tw_family *const tw_families[] = {TW_FAMILIES(ADDRESS)};

tw_family_index tw_family_index_of(tw_op op)
{
    uint64_t bit = TW_CLASS_BIT(tw_op_class_of(op));
    tw_family_index index = 0;
    while (index < TW_FAMILY_COUNT && !(tw_families[index]->op_classes & bit))
        index++;
    assert(index < TW_FAMILY_COUNT);
    return index;
}
