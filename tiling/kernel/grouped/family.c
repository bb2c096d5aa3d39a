/* Products of groups of rows, each by a matrix of its own, as experts compute them. */
#include "tiling/kernel/family.h"
#include "tiling/kernel/matmul/options.h"
#include "tiling/kernel/quantized/product.h"
#include "tiling/kernel/quantized/pypto_product.h"

static const char *const ops[] = {"GroupedMatMul", NULL};
static const tw_tiler tiler = {.name = "grouped_matmul", .ops = ops, TW_PRODUCT_TILER};
static const tw_tiler pypto_tiler = {.name = "grouped_matmul", .ops = ops, TW_PYPTO_PRODUCT_TILER};

const tw_family tw_grouped_family = {
    .name = "grouped",
    .op_classes = TW_CLASS_BIT(TW_CLASS_GROUPED_MATMUL),
    .tilers = TW_TILERS(&tiler, &pypto_tiler),
    .pinned_stages = TW_STAGES({"", TW_TILE_CUBE}, {"", TW_TILE_MATRIX_SIZE}),
    .describe = tw_product_describe,
    .profile = tw_product_profile,
};
