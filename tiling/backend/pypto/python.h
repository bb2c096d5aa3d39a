/* A chain as Python statements, for the body of a kernel. Its temporaries are v0, v1 and so on. */
#ifndef TW_BACKEND_PYPTO_PYTHON_H
#define TW_BACKEND_PYPTO_PYTHON_H

#include "tiling/backend/pypto/loops.h"
#include "tiling/graph/node.h"

/* A chain of all the graph's nodes, from the kernel's parameters to its outputs, inside the loops that `tile` needs. */
tw_status tw_pypto_write_body(tw_pypto_source *source, const tw_pypto_chain *chain, const tw_bound_graph *graph,
                              const tw_vec_tile *tile, tw_error *err);

#endif
