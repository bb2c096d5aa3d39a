/* Seeded random numbers that are the same on every machine (SplitMix64; Steele, Lea and Flood). Not for secrets. */
#ifndef TW_CORE_RANDOM_H
#define TW_CORE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state; /* Any seed will do. */
} tw_random;

static inline uint64_t tw_random_next(tw_random *random)
{
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

/* In [low, high]. */
static inline int64_t tw_random_int(tw_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(tw_random_next(random) % (uint64_t)(high - low + 1));
}

/* In [0, 1). */
static inline double tw_random_unit(tw_random *random)
{
    return (double)(tw_random_next(random) >> 11) * 0x1p-53;
}

#endif
