/* The planner library: chips, graphs, and the tiling contract. docs/tiling-contract.md describes its use. */
#ifndef TW_PLATFORM_TILEWRIGHT_H
#define TW_PLATFORM_TILEWRIGHT_H

#include "platform/catalogue.h"
#include "tiling/config/text.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/bind.h"
#include "tiling/graph/operator.h"
#include "tiling/kernel/answer.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/launch.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/registry.h"
#include "tiling/kernel/tiling.h"

#endif
