#include "tiling/kernel/matmul/pypto_rules.h"

#include "tiling/core/arithmetic.h"
#include "tiling/cost/coefficients.h"
#include "tiling/kernel/matmul/search.h"

#define TYPES(...) ((const tw_dtype[]){__VA_ARGS__, TW_DTYPE_UNSET})
#define FLOATS TYPES(TW_FLOAT32, TW_FLOAT16, TW_BFLOAT16)

/* The operands that the cube multiplies. The first bias of each list is the one that a refusal suggests. */
static const struct {
    tw_dtype dtype;
    bool needs_float8;
    const tw_dtype *biases;
    tw_dtype later_bias; /* One more, on a chip that has float8. */
} operand_types[] = {
    {TW_FLOAT16, false, TYPES(TW_FLOAT32, TW_FLOAT16)},
    {TW_BFLOAT16, false, TYPES(TW_FLOAT32), TW_BFLOAT16},
    {TW_FLOAT32, false, TYPES(TW_FLOAT32)},
    {TW_INT8, false, TYPES(TW_INT32)},
    {TW_FLOAT8_E4M3FN, true, FLOATS},
    {TW_FLOAT8_E5M2, true, FLOATS},
    {TW_HIFLOAT8, true, FLOATS},
    {TW_FLOAT4_E2M1, true, FLOATS},
};

static bool is_among(tw_dtype dtype, const tw_dtype *list)
{
    while (*list && *list != dtype)
        list++;
    return *list != TW_DTYPE_UNSET;
}

static bool is_float8_pair(const tw_matmul *matmul)
{
    const tw_dtype *float8 = TYPES(TW_FLOAT8_E4M3FN, TW_FLOAT8_E5M2);
    return is_among(matmul->dtype, float8) && is_among(matmul->b_dtype, float8);
}

static bool check_output(const tw_matmul *matmul, tw_verdict *verdict)
{
    tw_dtype in = matmul->dtype, out = matmul->out_dtype;
    const char *usual = in == TW_INT8             ? "int32"
                        : tw_dtypes[in].bits < 16 ? "float16, bfloat16 or float32"
                                                  : "float32, or the operands' type";
    bool needs_scale = out == TW_INT8 || (in == TW_INT8 && out == TW_FLOAT16);

    if (!TW_RULE(verdict, needs_scale ? matmul->has_scale : out == TW_INT32 || is_among(out, FLOATS), "cube.dtype",
                 "%s operands cannot give %s%s; make the output %s", tw_dtype_name(in), tw_dtype_name(out),
                 needs_scale ? " without a FixPipe scale" : "", usual))
        return false;
    if (!tw_cube_can_produce(matmul))
        tw_verdict_warn(verdict, "cube.dtype", "PyPTO compiles %s from %s operands, but documents only %s",
                        tw_dtype_name(out), tw_dtype_name(in), usual);
    return true;
}

static bool check_types(const tw_matmul *matmul, const tw_target *target, tw_verdict *verdict)
{
    bool has_float8 = tw_coefficients_of(target)->has_float8;
    const char *name = tw_dtype_name(matmul->dtype);
    size_t row = 0;

    while (row < TW_COUNT(operand_types) && operand_types[row].dtype != matmul->dtype)
        row++;
    if (!TW_RULE(verdict, row < TW_COUNT(operand_types) && (has_float8 || !operand_types[row].needs_float8),
                 "cube.dtype",
                 "PyPTO does not multiply %s on %s; cast the operands to float16, bfloat16, float32 or int8", name,
                 target->generation->name))
        return false;
    bool valid =
        TW_RULE(verdict, !matmul->b_dtype || matmul->b_dtype == matmul->dtype || is_float8_pair(matmul), "cube.dtype",
                "PyPTO does not multiply %s by %s; give both operands one type", name, tw_dtype_name(matmul->b_dtype));
    valid &= check_output(matmul, verdict);
    valid &= TW_RULE(verdict,
                     !matmul->bias_dtype || is_among(matmul->bias_dtype, operand_types[row].biases) ||
                         (has_float8 && matmul->bias_dtype == operand_types[row].later_bias),
                     "cube.bias-dtype", "on %s PyPTO takes no %s bias with %s operands; make the bias %s",
                     target->generation->name, tw_dtype_name(matmul->bias_dtype), name,
                     tw_dtype_name(operand_types[row].biases[0]));
    return valid;
}

static bool check_formats(const tw_matmul *matmul, tw_verdict *verdict)
{
    tw_dtype b_dtype = matmul->b_dtype ? matmul->b_dtype : matmul->dtype;
    bool has_nz_e5m2 = (matmul->a_format == TW_FORMAT_NZ && matmul->dtype == TW_FLOAT8_E5M2) ||
                       (matmul->b_format == TW_FORMAT_NZ && b_dtype == TW_FLOAT8_E5M2);
    bool valid = TW_RULE(verdict, !has_nz_e5m2, "cube.nz-dtype",
                         "a float8_e5m2 operand cannot be NZ; store it as ND, or as float8_e4m3fn");

    valid &= TW_RULE(verdict, matmul->out_format == TW_FORMAT_ND, "cube.nz-output",
                     "PyPTO's matmul writes no NZ output; make it ND");
    return valid;
}

static bool check_shapes(const tw_matmul *matmul, tw_verdict *verdict)
{
    int64_t a_row = matmul->transpose_a ? matmul->m : matmul->k, b_row = matmul->transpose_b ? matmul->k : matmul->n;
    bool valid = TW_RULE(verdict, matmul->batch > 0 && matmul->m > 0 && matmul->k > 0 && matmul->n > 0, "cube.empty",
                         "PyPTO multiplies no empty tensor; leave the product out");

    valid &= TW_RULE(verdict, matmul->rank <= TW_PYPTO_MAX_MATMUL_RANK, "cube.rank",
                     "an operand has %zu axes, and PyPTO takes 2 to %d; merge the batch axes with a reshape",
                     matmul->rank, TW_PYPTO_MAX_MATMUL_RANK);
    valid &= TW_RULE(verdict, tw_dtypes[matmul->dtype].bits >= 8 || (a_row % 2 == 0 && b_row % 2 == 0),
                     "cube.inner-axis", "the rows of a 4-bit operand must be whole bytes; pad them to an even length");
    return valid;
}

bool tw_pypto_matmul_check_operator(const tw_matmul *matmul, const tw_target *target, tw_verdict *verdict)
{
    bool valid = check_types(matmul, target, verdict);

    valid &= tw_cube_check_layout(matmul, verdict);
    valid &= check_formats(matmul, verdict);
    return check_shapes(matmul, verdict) && valid;
}

int64_t tw_pypto_most_split_sums(const tw_matmul *matmul, const tw_target *target)
{
    return matmul->out_dtype == TW_INT32 ? target->buffer_bytes[TW_UB] / tw_dtype_bytes(TW_INT32) : 0;
}

bool tw_pypto_matmul_check(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile,
                           tw_verdict *verdict)
{
    bool valid = tw_cube_check_tile(matmul, target, tile, true, verdict);
    int64_t most_sums = tw_pypto_most_split_sums(matmul, target);

    valid = valid &&
            TW_RULE(verdict, !tile->split_k || tw_matmul_block_splits(matmul, most_sums, tile->m_l0, tile->n_l0),
                    "cube.split-k-ub",
                    "split-K zeroes an output block in UB, which holds %" PRId64 " int32 sums; make mL0 or nL0 smaller",
                    most_sums);
    if (valid && verdict) {
        int64_t bytes = tw_cube_load_bytes(matmul, tile, false) + tw_cube_load_bytes(matmul, tile, true);
        if (bytes > target->buffer_bytes[TW_L1])
            tw_verdict_warn(verdict, "cube.l1-spill",
                            "one load of A and B needs %" PRId64 " bytes of L1, which holds %" PRId64
                            ", so PyPTO loads both again for every multiply",
                            bytes, target->buffer_bytes[TW_L1]);
    }
    return tw_pypto_matmul_check_operator(matmul, target, verdict) && valid;
}
