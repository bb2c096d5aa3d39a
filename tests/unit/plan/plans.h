/* Short spellings of graphs, and plans made with a stand-in tiler, so that no test here hangs on the cost model. */
#ifndef TW_TESTS_PLANS_H
#define TW_TESTS_PLANS_H

#include "tests/unit/support/graphs.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/bytes.h"
#include "tiling/kernel/registry.h"
#include "tiling/plan/plan.h"

#define V1 "Ascend910B1"
#define V2 "Ascend950PR_9579"

#define TYPED(name, shape, dtype) "{'name':'" #name "','shape':" shape ",'dtype':'" dtype "'}"
#define INPUT(name, shape) TYPED(name, shape, "float16")
/* A node has the name of its one result. */
#define NODE_WITH(name, op, inputs, more) \
    "{'name':'" #name "','op':'" #op "','inputs':[" inputs "],'outputs':['" #name "']" more "}"
#define NODE(name, op, inputs) NODE_WITH(name, op, inputs, "")
#define ATTRS(name, op, inputs, attrs) NODE_WITH(name, op, inputs, ",'attrs':{" attrs "}")
#define GRAPH_WITH(inputs, nodes, outputs, more) \
    "{'inputs':[" inputs "],'nodes':[" nodes "],'outputs':[" outputs "]" more "}"
#define GRAPH(inputs, nodes, outputs) GRAPH_WITH(inputs, nodes, outputs, "")

#define STAND_IN_CONFIGS 4
#define STAND_IN_WORKSPACE 64

/*
 * Its configs are the vec tiles [1] to [STAND_IN_CONFIGS], which take 10 µs times that number whatever the workload,
 * so that every merge pays. But a fused Tanh is ten times slower, a fused Erf has no schedule, and nor has any Sign.
 * A fused Cos needs a workspace, and the greedy rule takes tile [2].
 */
extern const tw_registry stand_in_registry;

tw_config stand_in_config(int64_t number);
/* Fails the test if planning does. */
tw_plan plan_request(const tw_plan_request *request);
tw_plan stand_in_plan(const char *graph, const tw_target *target);
/* The nodes of each kernel in launch order, such as "a+b c". */
const char *kernels_text(const tw_plan *plan);

#endif
