#include "tiling/evidence/accuracy.h"

#include <math.h>
#include <stdlib.h>

#include "tiling/core/order.h"

static double error_of(double ratio)
{
    return fabs(ratio - 1);
}

static double factor_of(double ratio)
{
    return fmax(ratio, 1 / ratio);
}

static int compare_factors(const void *left, const void *right)
{
    double a = factor_of(*(const double *)left), b = factor_of(*(const double *)right);
    return tw_compare_doubles(&a, &b);
}

double tw_quantile(double *values, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = below + (below + 1 < count);

    qsort(values, count, sizeof *values, tw_compare_doubles);
    return values[below] + (place - (double)below) * (values[above] - values[below]);
}

tw_accuracy tw_accuracy_of(double *ratios, size_t count)
{
    tw_accuracy accuracy = {.count = count};

    if (count == 0)
        return accuracy;
    accuracy.median_ratio = tw_quantile(ratios, count, 0.5);
    qsort(ratios, count, sizeof *ratios, compare_factors);
    accuracy.spread = factor_of(ratios[count * 4 / 5]);
    for (size_t i = 0; i < count; i++)
        ratios[i] = error_of(ratios[i]);
    accuracy.median_error = tw_quantile(ratios, count, 0.5);
    accuracy.p90_error = tw_quantile(ratios, count, 0.9);
    return accuracy;
}
