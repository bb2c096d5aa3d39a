/* Ascending orders of plain numbers, for qsort and bsearch. */
#ifndef TW_CORE_ORDER_H
#define TW_CORE_ORDER_H

#include <stddef.h>

static inline int tw_compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static inline int tw_compare_indexes(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

#endif
