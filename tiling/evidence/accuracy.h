/* How far predictions lie from measurements. */
#ifndef TW_EVIDENCE_ACCURACY_H
#define TW_EVIDENCE_ACCURACY_H

#include <stddef.h>

/* An error is |predicted - measured| / measured. All zero if there is nothing to compare. */
typedef struct {
    size_t count;
    double median_error, p90_error;
    double median_ratio; /* Predicted over measured: above 1, predictions tend to be too slow. */
    double spread;       /* Four measurements in five lie within this factor of their prediction. */
} tw_accuracy;

/* From each prediction divided by its measurement. Overwrites `ratios`. */
tw_accuracy tw_accuracy_of(double *ratios, size_t count);
/* Sorts `values`, of which there is at least one, and interpolates the value with `share` of them below it. */
double tw_quantile(double *values, size_t count, double share);

#endif
