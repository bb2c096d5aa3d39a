/* The tiles that are worth trying at a site. */
#ifndef TW_PROGRAM_ALTERNATIVES_H
#define TW_PROGRAM_ALTERNATIVES_H

#include "tiling/program/model.h"

typedef TW_LIST(tw_stage) tw_alternatives;

/* NULL if the site may be given another tile; else why it is left as written. */
const char *tw_site_why_fixed(const tw_program_model *model, size_t site);
/* A few dozen at most, which all of its operators accept; none for a fixed site. False when memory runs out. */
bool tw_site_alternatives(const tw_program_model *model, tw_arena *arena, size_t site, tw_alternatives *out_tiles);

#endif
