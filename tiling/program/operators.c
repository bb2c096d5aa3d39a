#include "tiling/program/operators.h"

#include <string.h>

#include "tiling/backend/pypto/calls.h"
#include "tiling/backend/pypto/vec_rules.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/matmul/pypto_rules.h"

/* The operators that are not vector work. */
static const struct {
    const char *name;
    tw_op_role role;
    tw_tile_kind kind;
} exceptions[] = {
    {"assemble", TW_ROLE_MOVE},
    {"atomic_add", TW_ROLE_MOVE},
    {"carry", TW_ROLE_MOVE},
    {"conv", TW_ROLE_OPAQUE, TW_TILE_CONV},
    {"gather_in_l1", TW_ROLE_OPAQUE, TW_TILE_CUBE},
    {"matmul", TW_ROLE_MATMUL, TW_TILE_CUBE},
    {"merge", TW_ROLE_MOVE},
    {"pass_verify_print", TW_ROLE_MOVE},
    {"pass_verify_save", TW_ROLE_MOVE},
    {"reshape", TW_ROLE_MOVE},
    {"scaled_mm", TW_ROLE_MATMUL, TW_TILE_CUBE},
    {"transposed_batchmatmul", TW_ROLE_OPAQUE, TW_TILE_CUBE},
    {"unsqueeze", TW_ROLE_MOVE},
    {"view", TW_ROLE_MOVE},
};

static bool has_plain_tensors(const tw_program_launch *launch, const tw_program_op *op)
{
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const tw_tensor *tensor =
            &launch->tensors[i < op->input_count ? op->inputs[i] : op->outputs[i - op->input_count]];
        if (tensor->dtype == TW_DTYPE_UNSET || tensor->shape.rank == 0 || tw_shape_elements(&tensor->shape) == 0)
            return false;
    }
    return op->output_count == 1;
}

static bool describe_matmul(const tw_program_launch *launch, const tw_program_op *op, tw_matmul *matmul)
{
    if (op->input_count < 2)
        return false;
    const tw_tensor *a = &launch->tensors[op->inputs[0]], *b = &launch->tensors[op->inputs[1]];
    const tw_tensor *out = &launch->tensors[op->outputs[0]];
    const tw_call_arguments *arguments = &op->arguments;
    size_t rank = a->shape.rank;
    if (rank < 2 || b->shape.rank != rank || out->shape.rank != rank)
        return false;
    *matmul = (tw_matmul){
        .batch = tw_shape_product(&out->shape, 0, rank - 2),
        .m = out->shape.dims[rank - 2],
        .k = a->shape.dims[arguments->transposes_a ? rank - 2 : rank - 1],
        .n = out->shape.dims[rank - 1],
        .a_batch = tw_shape_product(&a->shape, 0, rank - 2),
        .b_batch = tw_shape_product(&b->shape, 0, rank - 2),
        .rank = rank,
        .dtype = a->dtype,
        .out_dtype = out->dtype,
        .transpose_a = arguments->transposes_a,
        .transpose_b = arguments->transposes_b,
        .a_format = a->format,
        .b_format = b->format,
        .has_bias = arguments->has_bias,
        .has_relu = arguments->has_relu,
        .has_scale = arguments->has_scale,
        .has_channel_scale = arguments->has_channel_scale,
        .is_scaled_mm = strcmp(op->name, "scaled_mm") == 0,
    };
    return true;
}

/* An operand that something else reads too cannot be overwritten, which a store of it tells the chain. */
static size_t load(tw_pypto_chain *chain, const tw_program_launch *launch, size_t tensor, const size_t *readers)
{
    for (size_t i = 0; i < chain->loads.count; i++) {
        if (chain->loads.items[i].origin == tensor)
            return chain->loads.items[i].value;
    }
    size_t value = tw_pypto_load(chain, &launch->tensors[tensor], tensor);
    if (readers[tensor] > 1)
        tw_pypto_store(chain, value, tensor);
    return value;
}

static tw_status build_chain(tw_pypto_chain *chain, const tw_program_launch *launch, const tw_program_op *op,
                             const size_t *readers)
{
    const char *name = strcmp(op->name, "zeros") == 0 || strcmp(op->name, "ones") == 0 ? "full" : op->name;
    size_t arity = tw_pypto_call_arity(name), used = 0;
    size_t count = arity > op->input_count ? arity : op->input_count, *inputs = TW_NEW(chain->arena, size_t, count);
    tw_pypto_arguments arguments = {inputs, count, op->arguments.axis, .result = launch->tensors[op->outputs[0]]};
    if (!inputs)
        return TW_INTERNAL;
    tw_dtype number_type = op->input_count ? launch->tensors[op->inputs[op->input_count - 1]].dtype : TW_BOOL;
    for (size_t slot = 0; slot < count; slot++) {
        bool is_tensor = used < op->input_count && (count == op->input_count || op->arguments.tensor_slots >> slot & 1);
        inputs[slot] = is_tensor
                           ? load(chain, launch, op->inputs[used++], readers)
                           : tw_pypto_number(chain, 3, number_type == TW_BOOL ? arguments.result.dtype : number_type);
    }
    if (used != op->input_count || (arity > 0 && used == 0 && strcmp(name, "full") != 0))
        return TW_INVALID;
    int64_t rank = (int64_t)arguments.result.shape.rank;
    for (size_t i = 0; i < op->arguments.list.rank; i++)
        arguments.list[i] = (op->arguments.list.dims[i] % rank + rank) % rank;
    tw_pypto_store(chain, tw_pypto_call(chain, name, &arguments), op->outputs[0]);
    tw_error ignored;
    return tw_pypto_chain_finish(chain, &ignored);
}

/* PyPTO has built the operator, so where the backend's table would not, it is the table that falls short. */
static bool model_op(tw_arena *arena, const tw_target *target, const tw_program_launch *launch, const tw_program_op *op,
                     const size_t *readers, tw_op_model *model)
{
    *model = (tw_op_model){TW_ROLE_VECTOR, TW_TILE_VEC};
    for (size_t i = 0; i < TW_COUNT(exceptions); i++) {
        if (strcmp(exceptions[i].name, op->name) == 0)
            *model = (tw_op_model){exceptions[i].role, exceptions[i].kind};
    }
    model->call = model->role == TW_ROLE_MOVE ? TW_NONE : op->calls[model->kind];
    if (model->role != TW_ROLE_MOVE && !has_plain_tensors(launch, op))
        model->role = TW_ROLE_OPAQUE;
    if (model->role == TW_ROLE_MATMUL) {
        tw_matmul *matmul = TW_NEW(arena, tw_matmul, 1);
        if (!(model->matmul = matmul))
            return false;
        model->role = describe_matmul(launch, op, matmul) ? TW_ROLE_MATMUL : TW_ROLE_OPAQUE;
    } else if (model->role == TW_ROLE_VECTOR) {
        tw_pypto_chain *chain = TW_NEW(arena, tw_pypto_chain, 1);
        if (!(model->chain = chain))
            return false;
        tw_pypto_chain_init(chain, arena, target);
        tw_status status = build_chain(chain, launch, op, readers);
        if (status == TW_OK && chain->steps.count == 0) /* Such as a cast to the same type. */
            *model = (tw_op_model){TW_ROLE_MOVE, .call = TW_NONE};
        model->role = status == TW_OK ? model->role : TW_ROLE_OPAQUE;
        return status != TW_INTERNAL;
    }
    return true;
}

const tw_op_model *tw_op_models_of(tw_arena *arena, const tw_target *target, const tw_program_launch *launch)
{
    tw_op_model *models = TW_NEW(arena, tw_op_model, launch->op_count);
    size_t *readers = TW_NEW(arena, size_t, launch->tensor_count);
    if (!models || !readers)
        return NULL;
    /* A parameter, or a view, is loaded afresh for each reader. */
    bool *is_computed = TW_NEW(arena, bool, launch->tensor_count);
    for (const tw_program_op *op = launch->ops; is_computed && op < launch->ops + launch->op_count; op++) {
        for (size_t i = 0; i < op->input_count; i++)
            readers[op->inputs[i]] += is_computed[op->inputs[i]] && (i == 0 || op->inputs[i] != op->inputs[0]);
        if (op->output_count == 1 && tw_pypto_call_arity(op->name) > 0 && strcmp(op->name, "view") != 0)
            is_computed[op->outputs[0]] = true;
    }
    for (size_t i = 0; i < launch->op_count; i++) {
        if (!is_computed || !model_op(arena, target, launch, &launch->ops[i], readers, &models[i]))
            return NULL;
    }
    return models;
}

bool tw_op_accepts(const tw_op_model *model, const tw_target *target, const tw_stage *tile, tw_verdict *verdict)
{
    if (model->role == TW_ROLE_VECTOR)
        return tw_pypto_vec_check(model->chain, &tile->vec, verdict);
    return model->role != TW_ROLE_MATMUL || tw_pypto_matmul_check(model->matmul, target, &tile->cube, verdict);
}

bool tw_op_nearest(const tw_op_model *model, const tw_target *target, const tw_stage *tile, tw_stage *out_tile)
{
    *out_tile = *tile;
    if (model->role == TW_ROLE_VECTOR)
        return tw_pypto_vec_nearest(model->chain, &tile->vec, &out_tile->vec);
    return model->role != TW_ROLE_MATMUL || tw_cube_nearest(model->matmul, target, &tile->cube, &out_tile->cube);
}
