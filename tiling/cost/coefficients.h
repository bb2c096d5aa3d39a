/* The fitted constants of one generation's cost model. */
#ifndef TW_COST_COEFFICIENTS_H
#define TW_COST_COEFFICIENTS_H

typedef struct tw_coefficients {
    double launch_us;
} tw_coefficients;

#endif
