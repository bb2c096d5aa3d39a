#include "tiling/tuner/gaussian_process.h"

#include <math.h>
#include <string.h>

#define TYPICAL_AMPLITUDE 0.5F
#define TYPICAL_NOISE 0.007F
#define LEAST_NOISE 1e-3F /* Keeps the covariance well conditioned in single precision. */
#define OFFSET_VARIANCE 1.0F

/* The logarithm of each weight has a normal prior of variance 1 about its typical value. */
#define LEARNING_STEPS 8
#define FIRST_STEP 0.5F

/* How far below its expectation a pending point is taken to fall, in standard deviations. */
#define DISAPPOINTMENT 0.5F

/* The weights in order: these two, each column's relevance, then each column's slope variance. */
enum { AMPLITUDE, NOISE, FIRST_RELEVANCE };

/* Points in the form in which others are compared with them. */
typedef struct {
    tw_matrix by_relevance, by_slope_variance; /* Each column times its weight. */
    float *norms;                              /* Squared lengths under the relevances. */
} basis;

struct tw_gp {
    tw_gp_data data;
    float *weights;
    float *relevances, *slope_variances; /* Within `weights`. */
    float *slopes;
    basis basis;        /* Of the inputs. */
    float *residuals;   /* Outputs less their prior means. */
    tw_matrix whitener; /* W, where W'W is the inverse of the inputs' covariance. */
    float *whitened;    /* W times the residuals: how much each row surprises, given those before it. */
    float *dual;        /* W' times that. */
};

struct tw_gp_forecast {
    const tw_gp *gp;
    tw_matrix inputs;
    size_t count;
    float *means, *variances, *norms;
    tw_matrix explained; /* Whitened covariances with the process's inputs, then with each assumed point. */
    size_t assumed_count;
    basis assumed; /* Room for one point, */
    float *column; /* and its covariance with each of the others. */
};

static bool basis_init(basis *b, tw_arena *arena, size_t rows, size_t columns)
{
    b->norms = TW_NEW(arena, float, rows);
    return b->norms && tw_matrix_init(&b->by_relevance, arena, rows, columns) &&
           tw_matrix_init(&b->by_slope_variance, arena, rows, columns);
}

static float weighted_square(const float *x, const float *weights, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * x[i] * x[i];
    return sum;
}

static void find_norms(const tw_gp *gp, tw_matrix points, float *out_norms)
{
    for (size_t i = 0; i < points.rows; i++)
        out_norms[i] = weighted_square(tw_matrix_row(points, i), gp->relevances, points.columns);
}

static void basis_set(basis *b, const tw_gp *gp, tw_matrix points)
{
    b->by_relevance.rows = b->by_slope_variance.rows = points.rows;
    for (size_t i = 0; i < points.rows; i++)
        for (size_t c = 0; c < points.columns; c++) {
            tw_matrix_row(b->by_relevance, i)[c] = tw_matrix_row(points, i)[c] * gp->relevances[c];
            tw_matrix_row(b->by_slope_variance, i)[c] = tw_matrix_row(points, i)[c] * gp->slope_variances[c];
        }
    find_norms(gp, points, b->norms);
}

/* The distance of each point from each of the basis, times the root of 3 that Matérn-3/2 wants. */
static void find_distances(const tw_gp *gp, tw_matrix points, const float *norms, const basis *b, tw_matrix out)
{
    tw_blas_multiply(gp->data.blas, -2, points, TW_AS_IS, b->by_relevance, TW_TRANSPOSED, 0, out);
    for (size_t i = 0; i < out.rows; i++) {
        float *row = tw_matrix_row(out, i);
        for (size_t j = 0; j < out.columns; j++)
            row[j] = sqrtf(3 * fabsf(row[j] + norms[i] + b->norms[j])); /* Rounding can take a 0 below zero. */
    }
}

static void find_covariances(const tw_gp *gp, tw_matrix points, const float *norms, const basis *b, tw_matrix out)
{
    find_distances(gp, points, norms, b, out);
    for (size_t i = 0; i < out.rows; i++) {
        float *row = tw_matrix_row(out, i);
        for (size_t j = 0; j < out.columns; j++)
            row[j] = gp->weights[AMPLITUDE] * (1 + row[j]) * expf(-row[j]) + OFFSET_VARIANCE;
    }
    tw_blas_multiply(gp->data.blas, 1, points, TW_AS_IS, b->by_slope_variance, TW_TRANSPOSED, 1, out);
}

static tw_matrix first_inputs(const tw_gp *gp, size_t count)
{
    return tw_matrix_slice(gp->data.inputs, 0, count, gp->data.inputs.columns);
}

/* Conditions the process on its first `count` rows. False if rounding left the covariance without a factor. */
static bool condition(tw_gp *gp, size_t count)
{
    basis_set(&gp->basis, gp, first_inputs(gp, count));
    gp->whitener = tw_matrix_slice(gp->whitener, 0, count, count);
    find_covariances(gp, first_inputs(gp, count), gp->basis.norms, &gp->basis, gp->whitener);
    for (size_t i = 0; i < count; i++)
        tw_matrix_row(gp->whitener, i)[i] += gp->weights[NOISE] + LEAST_NOISE;
    if (!tw_blas_whitener(gp->data.blas, gp->whitener))
        return false;
    tw_blas_apply(gp->data.blas, 1, gp->whitener, TW_AS_IS, gp->residuals, 0, gp->whitened);
    for (size_t i = gp->data.output_count; i < count; i++)
        gp->whitened[i] = -DISAPPOINTMENT;
    tw_blas_apply(gp->data.blas, 1, gp->whitener, TW_TRANSPOSED, gp->whitened, 0, gp->dual);
    return true;
}

typedef struct {
    tw_matrix pull;      /* The derivative of the log likelihood by each cell of the covariance. */
    tw_matrix laplacian; /* The same by each squared distance, arranged so that x'Lx sums it over differences. */
    tw_matrix product;
    float *gradient;
} learner;

/* For each column x of the inputs, sets x'Mx times that column's weight. */
static void find_quadratic_forms(const tw_gp *gp, learner *l, tw_matrix m, tw_matrix weighted, float *out)
{
    tw_blas_multiply(gp->data.blas, 1, m, TW_AS_IS, first_inputs(gp, m.rows), TW_AS_IS, 0, l->product);
    memset(out, 0, weighted.columns * sizeof *out);
    for (size_t i = 0; i < m.rows; i++)
        for (size_t c = 0; c < weighted.columns; c++)
            out[c] += tw_matrix_row(weighted, i)[c] * tw_matrix_row(l->product, i)[c];
}

/* Of the log marginal likelihood, by the logarithm of each weight (Rasmussen and Williams, equation 5.9). */
static void find_gradient(const tw_gp *gp, learner *l)
{
    size_t count = l->pull.rows, width = gp->data.inputs.columns;
    tw_blas_multiply(gp->data.blas, -0.5F, gp->whitener, TW_TRANSPOSED, gp->whitener, TW_AS_IS, 0, l->pull);
    find_distances(gp, first_inputs(gp, count), gp->basis.norms, &gp->basis, l->laplacian);
    l->gradient[AMPLITUDE] = l->gradient[NOISE] = 0;
    for (size_t i = 0; i < count; i++) {
        float *pull = tw_matrix_row(l->pull, i), *row = tw_matrix_row(l->laplacian, i), row_sum = 0, by_amplitude = 0;
        for (size_t j = 0; j < count; j++) {
            pull[j] += gp->dual[i] * gp->dual[j] / 2;
            float decayed = pull[j] * gp->weights[AMPLITUDE] * expf(-row[j]);
            by_amplitude += decayed * (1 + row[j]);
            row[j] = 3 * decayed;
            row_sum += row[j];
        }
        row[i] -= row_sum;
        l->gradient[AMPLITUDE] += by_amplitude;
        l->gradient[NOISE] += pull[i] * gp->weights[NOISE];
    }
    find_quadratic_forms(gp, l, l->laplacian, gp->basis.by_relevance, l->gradient + FIRST_RELEVANCE);
    find_quadratic_forms(gp, l, l->pull, gp->basis.by_slope_variance, l->gradient + FIRST_RELEVANCE + width);
}

/* One weight on its way to its most probable value. Its step adapts to the signs of its gradient, as in Rprop. */
typedef struct {
    float shift; /* Of its logarithm, from the typical value. */
    float step;
    float last_gradient;
} climber;

/* Returns the factor by which the weight changes. */
static float climb(climber *c, float likelihood_gradient)
{
    float gradient = likelihood_gradient - c->shift, agreement = gradient * c->last_gradient;
    c->step = agreement > 0 ? c->step * 1.2F : agreement < 0 ? c->step / 2 : FIRST_STEP;
    c->last_gradient = gradient;
    float move = fmaxf(-c->step, fminf(c->step, gradient));
    c->shift += move;
    return expf(move);
}

/* False when memory runs out. */
static bool learn_weights(tw_gp *gp, tw_arena *arena)
{
    size_t count = gp->data.learn_count, width = gp->data.inputs.columns, weight_count = FIRST_RELEVANCE + 2 * width;
    learner l = {.gradient = TW_NEW(arena, float, weight_count)};
    climber *climbers = TW_NEW(arena, climber, weight_count);
    if (!l.gradient || !climbers || !tw_matrix_init(&l.pull, arena, count, count) ||
        !tw_matrix_init(&l.laplacian, arena, count, count) || !tw_matrix_init(&l.product, arena, count, width))
        return false;
    for (int step = 0; step < LEARNING_STEPS && condition(gp, count); step++) {
        find_gradient(gp, &l);
        for (size_t i = 0; i < weight_count; i++)
            gp->weights[i] *= climb(&climbers[i], l.gradient[i]);
    }
    return true;
}

static void start_weights(tw_gp *gp)
{
    size_t width = gp->data.inputs.columns;
    gp->relevances = gp->weights + FIRST_RELEVANCE;
    gp->slope_variances = gp->relevances + width;
    gp->weights[AMPLITUDE] = TYPICAL_AMPLITUDE;
    gp->weights[NOISE] = TYPICAL_NOISE;
    for (size_t c = 0; c < width; c++) {
        gp->relevances[c] = gp->data.beliefs[c].relevance;
        gp->slope_variances[c] = gp->data.beliefs[c].slope_variance;
        gp->slopes[c] = gp->data.beliefs[c].slope;
    }
}

const tw_gp *tw_gp_fit(tw_arena *arena, const tw_gp_data *data)
{
    size_t count = data->inputs.rows, width = data->inputs.columns;
    assert(count > 0 && width > 0 && data->learn_count <= data->output_count && data->output_count <= count);
    tw_gp *gp = TW_NEW(arena, tw_gp, 1);
    if (!gp)
        return NULL;
    *gp = (tw_gp){
        .data = *data,
        .weights = TW_NEW(arena, float, FIRST_RELEVANCE + 2 * width),
        .slopes = TW_NEW(arena, float, width),
        .residuals = TW_NEW(arena, float, count),
        .whitened = TW_NEW(arena, float, count),
        .dual = TW_NEW(arena, float, count),
    };
    if (!gp->weights || !gp->slopes || !gp->residuals || !gp->whitened || !gp->dual ||
        !basis_init(&gp->basis, arena, count, width) || !tw_matrix_init(&gp->whitener, arena, count, count))
        return NULL;
    start_weights(gp);
    memcpy(gp->residuals, data->outputs, data->output_count * sizeof(float));
    tw_blas_apply(data->blas, -1, first_inputs(gp, data->output_count), TW_AS_IS, gp->slopes, 1, gp->residuals);
    if (data->learn_count > 1 && !learn_weights(gp, arena))
        return NULL;
    while (!condition(gp, count)) {
        gp->weights[NOISE] = 10 * (gp->weights[NOISE] + LEAST_NOISE);
        assert(isfinite(gp->weights[NOISE]));
    }
    return gp;
}

/* Leaves the points' norms and their covariances with the inputs, which the variances need as well. */
static void find_means(const tw_gp *gp, tw_matrix points, float *out_norms, tw_matrix out_covariances, float *out_means)
{
    find_norms(gp, points, out_norms);
    find_covariances(gp, points, out_norms, &gp->basis, out_covariances);
    tw_blas_apply(gp->data.blas, 1, points, TW_AS_IS, gp->slopes, 0, out_means);
    tw_blas_apply(gp->data.blas, 1, out_covariances, TW_AS_IS, gp->dual, 1, out_means);
}

bool tw_gp_expect(const tw_gp *gp, tw_matrix inputs, float *out_means)
{
    tw_arena scratch = {0};
    tw_matrix covariances;
    float *norms = TW_NEW(&scratch, float, inputs.rows);
    bool has_memory = norms && tw_matrix_init(&covariances, &scratch, inputs.rows, gp->data.inputs.rows);
    if (has_memory)
        find_means(gp, inputs, norms, covariances, out_means);
    tw_arena_deinit(&scratch);
    return has_memory;
}

tw_gp_forecast *tw_gp_forecast_start(tw_arena *arena, const tw_gp *gp, tw_matrix inputs, size_t max_assumed)
{
    tw_gp_forecast *f = TW_NEW(arena, tw_gp_forecast, 1);
    if (!f)
        return NULL;
    *f = (tw_gp_forecast){
        .gp = gp,
        .inputs = inputs,
        .means = TW_NEW(arena, float, inputs.rows),
        .variances = TW_NEW(arena, float, inputs.rows),
        .norms = TW_NEW(arena, float, inputs.rows),
        .column = TW_NEW(arena, float, inputs.rows),
    };
    bool has_memory = f->means && f->variances && f->norms && f->column &&
                      basis_init(&f->assumed, arena, 1, inputs.columns) &&
                      tw_matrix_init(&f->explained, arena, inputs.rows, gp->data.inputs.rows + max_assumed);
    return has_memory ? f : NULL;
}

void tw_gp_predict(tw_gp_forecast *forecast, size_t count)
{
    const tw_gp *gp = forecast->gp;
    size_t first = forecast->count;
    assert(forecast->assumed_count == 0 && first <= count && count <= forecast->inputs.rows);
    tw_matrix points = tw_matrix_slice(forecast->inputs, first, count - first, forecast->inputs.columns);
    tw_matrix explained = tw_matrix_slice(forecast->explained, first, count - first, gp->data.inputs.rows);
    find_means(gp, points, forecast->norms + first, explained, forecast->means + first);
    tw_blas_whiten(gp->data.blas, gp->whitener, explained);
    for (size_t i = 0; i < points.rows; i++) {
        float variance = gp->weights[AMPLITUDE] + OFFSET_VARIANCE +
                         weighted_square(tw_matrix_row(points, i), gp->slope_variances, points.columns);
        const float *row = tw_matrix_row(explained, i);
        for (size_t j = 0; j < explained.columns; j++)
            variance -= row[j] * row[j];
        forecast->variances[first + i] = variance;
    }
    forecast->count = count;
}

void tw_gp_assume(tw_gp_forecast *forecast, size_t point)
{
    const tw_gp *gp = forecast->gp;
    size_t count = forecast->count, known = gp->data.inputs.rows + forecast->assumed_count++;
    assert(known < forecast->explained.columns);
    tw_matrix points = tw_matrix_slice(forecast->inputs, 0, count, forecast->inputs.columns);
    tw_matrix explained = tw_matrix_slice(forecast->explained, 0, count, known);
    basis_set(&forecast->assumed, gp, tw_matrix_slice(points, point, 1, points.columns));
    find_covariances(gp, points, forecast->norms, &forecast->assumed, (tw_matrix){forecast->column, count, 1, 1});
    tw_blas_apply(gp->data.blas, -1, explained, TW_AS_IS, tw_matrix_row(explained, point), 1, forecast->column);

    float deviation = sqrtf(fmaxf(forecast->variances[point], 0) + gp->weights[NOISE] + LEAST_NOISE);
    for (size_t i = 0; i < count; i++) {
        float share = tw_matrix_row(explained, i)[known] = forecast->column[i] / deviation;
        forecast->means[i] -= DISAPPOINTMENT * share;
        forecast->variances[i] -= share * share;
    }
}

float tw_gp_mean(const tw_gp_forecast *forecast, size_t point)
{
    return forecast->means[point];
}

float tw_gp_deviation(const tw_gp_forecast *forecast, size_t point)
{
    return sqrtf(fmaxf(forecast->variances[point], 1e-6F));
}
