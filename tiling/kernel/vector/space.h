/* The tiles that a search considers. */
#ifndef TW_KERNEL_VECTOR_SPACE_H
#define TW_KERNEL_VECTOR_SPACE_H

#include "tiling/kernel/vector/scheduler.h"

typedef TW_LIST(tw_vec_tile) tw_vec_tiles;

/*
 * A tile grows along a chain of axes, innermost first: each axis is whole before the next exceeds 1. One chain holds
 * the kept axes; a second holds the reduced axes, or all axes in the order of a transpose's input. Sizes are powers
 * of two and the whole axis, from 32 bytes on an innermost axis. On the first chain, each power of two and 1.5 times
 * it also gives the least size that needs no more tiles on the busiest core. False if memory runs out.
 */
bool tw_list_tiles(const tw_scheduler *scheduler, tw_vec_tiles *out_tiles);

#endif
