/* The vec tiles under which a chain is fastest. */
#ifndef TW_BACKEND_PYPTO_VEC_SEARCH_H
#define TW_BACKEND_PYPTO_VEC_SEARCH_H

#include "tiling/backend/pypto/vec_work.h"

typedef struct {
    tw_vec_tile tile; /* Valid, and no larger than `tw_pypto_vec_trim` leaves it. */
    double time_us;
} tw_pypto_vec_pick;

typedef struct {
    TW_LIST(tw_pypto_vec_pick) list; /* Fastest first. */
    bool cut_short;
} tw_pypto_vec_picks;

/*
 * The `limit` fastest tiles that cut each axis into equal pieces, with the number of pieces on a ladder; or, with
 * `is_survey`, that many spread over all of those, the fastest among them. A tile that spills is given only if every
 * tile does. Allocates from the chain's arena. TW_INFEASIBLE, with the rule, if no tile is valid.
 */
tw_status tw_pypto_vec_search(const tw_pypto_chain *chain, size_t limit, bool is_survey, tw_pypto_vec_picks *out_picks,
                              tw_error *err);

#endif
