/* The cost of a convolution in PyPTO. Each L0 output block is a task, which loads all of its L1 block's inputs. */
#ifndef TW_KERNEL_CONV_PYPTO_COST_H
#define TW_KERNEL_CONV_PYPTO_COST_H

#include "tiling/kernel/conv/pypto_formats.h"
#include "tiling/kernel/conv/search.h"

/* Borrows its arguments. `rewrites` is NULL on a chip that needs none. */
tw_conv_model tw_pypto_conv_model(const tw_conv *conv, const tw_target *target, const tw_conv_rewrites *rewrites);
/* What one image of the batch unrolls into, under a valid tile. */
double tw_pypto_conv_image_operations(const tw_conv_model *model, const tw_conv_tile *tile);
/* The larger of one load of the feature map and one of the weights, with every depth slice. */
int64_t tw_pypto_conv_load_bytes(const tw_conv *conv, const tw_conv_tile *tile);

#endif
