/* A config is its meaning. This is the one place where two spellings that build the same kernel become one. */
#ifndef TW_KERNEL_CANONICAL_H
#define TW_KERNEL_CANONICAL_H

#include "tiling/kernel/tiler.h"

/*
 * Under the context's backend: without stages that the kernel does not read, sizes beyond the problem's, or choices
 * that are the default. A config that breaks rules loses only the first, and where no tiler is capable, none.
 * Searches give canonical configs. `out_config` may be `config`. Gives the time that the built-in model predicts
 * for it, which it had to work out anyway; 0 if it breaks rules or no tiler is capable.
 */
double tw_tiling_canonical(const tw_tiling_context *context, const tw_config *config, tw_config *out_config);

/*
 * The backend where none is named: PyPTO, unless it lacks the operator, or the config (which may be NULL) makes a
 * schedule choice that is not the default. With no config, nor where PyPTO refuses the types; a tile for those is
 * judged by PyPTO, and so is invalid. The context's own backend is ignored.
 */
tw_backend tw_tiling_backend(const tw_tiling_context *context, const tw_config *config);

/* The rule `backend.schedule`: under PyPTO, a config makes no schedule choice but the default. */
bool tw_tiling_check_backend(const tw_tiling_context *context, const tw_config *config, tw_verdict *verdict);

/* For tilers: gives `config` the fewest of the `resolved` choices with which `means_it` holds, or else them all. */
void tw_name_fewest_choices(tw_config *config, const tw_schedule_choice *resolved,
                            bool (*means_it)(void *state, const tw_config *config), void *state);

#endif
