/* Fits some of the coefficients to measured times, through the product's own tilers. */
#ifndef TW_BENCH_FIT_H
#define TW_BENCH_FIT_H

#include "tests/common/timings.h"
#include "tiling/cost/coefficients.h"

#define MAX_TERMS 40

/* One coefficient, and what we believe of it before seeing any measurement. */
typedef struct {
    const char *name; /* As C names the member. */
    size_t offset;
    double start[2];    /* For V1 and V2. */
    double least, most; /* What is physically plausible. Equal for one that the data cannot tell, and is not fitted. */
} fit_term;

#define FIT_TERM(member) #member, offsetof(tw_coefficients, member)

typedef struct {
    const fit_term *items;
    size_t count;
    int rounds; /* Enough for the values to settle. */
} fit_terms;

typedef TW_LIST(const timing *) fit_rows;

extern const fit_terms fit_vector_terms, fit_sort_terms, fit_cube_terms, fit_product_terms, fit_collective_terms;

static inline bool fit_is_free(const fit_term *term)
{
    return term->least < term->most;
}

static inline double *fit_value(tw_coefficients *coefficients, const fit_term *term)
{
    return (double *)((char *)coefficients + term->offset);
}

/* Moves the terms from the values that `coefficients` holds, as far as the rows give reason to. */
tw_status fit(const fit_terms *terms, const fit_rows *rows, tw_coefficients *coefficients, tw_error *err);

#endif
