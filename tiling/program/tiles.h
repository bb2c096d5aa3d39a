/* How tiles cut one operation, and how the tiles of a writer and a reader meet. */
#ifndef TW_PROGRAM_TILES_H
#define TW_PROGRAM_TILES_H

#include "tiling/backend/pypto/cut.h"
#include "tiling/program/flow.h"

typedef struct {
    const tw_operation *operation;
    const tw_stage *tile; /* NULL if it has none that we can follow. */
    tw_pypto_cut cut;     /* Of a vector step that has a tile. */
    tw_shape written;     /* The part of the output that one instance writes. */
    double count;         /* Instances. */
    double pieces;        /* Tiles that each reads in turn, along an axis that it reduces. */
    double cycles;        /* Of the vector unit, for one instance. */
} tw_tiled;

tw_tiled tw_tiled_of(const tw_target *target, const tw_operation *operation, const tw_stage *tile);
/* What one piece of an instance reads of an input. */
tw_shape tw_tiled_piece(const tw_tiled *tiled, size_t input);

typedef struct {
    double bands;   /* Parts of the tensor that no tile of either side crosses. */
    bool is_nested; /* Each tile of the side that has more lies within one of the other's. */
} tw_meeting;

tw_meeting tw_tiles_meet(const tw_tiled *writer, const tw_tiled *reader, size_t input);

#endif
