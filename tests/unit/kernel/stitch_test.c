#include "tiling/kernel/stitch/rules.h"

#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/kernel/stitch/cost.h"

static tw_stitch random_stitch(tw_random *random)
{
    tw_stitch stitch = {.tensor_count = tw_random_int(random, 1, TW_STITCH_MAX_TENSORS)};
    stitch.rows = tw_random_int(random, 1, 5000);
    stitch.slice_bytes = tw_random_int(random, 1, INT64_C(1) << tw_random_int(random, 1, 20));
    int64_t most = INT64_C(1) << tw_random_int(random, 0, 8);
    for (int64_t i = 0; i < stitch.tensor_count; i++)
        stitch.index_counts[i] = tw_random_int(random, 0, 2) ? tw_random_int(random, 0, most) : 0;
    return stitch;
}

/* Walks each core's range as the kernel does. Gives the position that comes next, or -1 at a gap or an overlap. */
static int64_t walk_ranges(const tw_stitch *stitch, const tw_stitch_tile *tile)
{
    int64_t next = 0;
    for (int64_t core = 0; core < tile->scatter.count; core++) {
        for (int64_t i = tile->start_tensor[core]; i <= tile->end_tensor[core]; i++) {
            int64_t first = i == tile->start_tensor[core] ? tile->start_offset[core] : 0;
            int64_t last = i == tile->end_tensor[core] ? tile->end_offset[core] : stitch->index_counts[i] - 1;
            if (last >= stitch->index_counts[i] || tile->cumsum[i] + first != next)
                return -1;
            next += last - first + 1;
        }
        if (next != tw_min((core + 1) * tile->scatter.size, tile->total_tensor_sum))
            return -1;
    }
    return next;
}

static int64_t covered(tw_stitch_split split)
{
    return (split.count - 1) * split.size + split.tail;
}

START_TEST(ranges_cover_each_index_exactly_once)
{
    tw_random random = {7};
    for (int round = 0; round < 2000; round++) {
        tw_stitch stitch = random_stitch(&random);
        int64_t cores = tw_random_int(&random, 1, 100), ub = tw_random_int(&random, TW_STITCH_MIN_UB, 300000),
                total = 0;
        for (int64_t i = 0; i < stitch.tensor_count; i++)
            total += stitch.index_counts[i];
        tw_stitch_tile tile;
        tw_stitch_tile_of(&stitch, cores, ub, &tile);
        ck_assert_int_eq(walk_ranges(&stitch, &tile), total);
        ck_assert_int_le(tw_stitch_block_dim(&tile), cores);
        if (total == 0)
            continue;
        ck_assert_int_eq(covered(tile.clear), total + stitch.rows);
        ck_assert_int_eq(covered(tile.write_back), stitch.rows);
        tw_stitch_split pieces = {tile.ub_loop_times, tile.ub_factor, tile.ub_tail_factor};
        ck_assert_int_eq(covered(pieces) * tile.slice_type, stitch.slice_bytes);
        ck_assert_int_le(tile.indices_buffer_size + tile.ub_factor * tile.slice_type, (ub - TW_STITCH_DATA_CACHE) / 2);
    }
}

START_TEST(nothing_to_copy_launches_one_idle_core)
{
    static const tw_stitch cases[] = {{1, {0}, 9, 16}, {1, {9}, 0, 16}, {2, {0, 0}, 0, 16}, {1, {9}, 9, 0}};
    tw_stitch_tile tile;
    tw_stitch_tile_of(&cases[_i], 56, TW_STITCH_MIN_UB, &tile);
    ck_assert_int_eq(tw_stitch_block_dim(&tile), 1);
    ck_assert_int_eq(tile.clear.count + tile.write_back.count + tile.scatter.count, 0);
    tw_prediction prediction;
    tw_stitch_predict(test_target("Ascend950PR_9579"), &tile, &prediction);
    ck_assert_int_eq(prediction.bound, TW_BOUND_LAUNCH);
}

START_TEST(longer_rows_lengthen_only_the_scatter)
{
    const tw_target *target = test_target("Ascend950PR_9579");
    double times[2][TW_STITCH_PHASES];
    for (int i = 0; i < 2; i++) {
        tw_stitch_tile tile;
        tw_stitch_tile_of(&(tw_stitch){1, {50000}, 50000, i ? 65536 : 64}, 56, target->buffer_bytes[TW_UB], &tile);
        tw_stitch_phase_times(target, &tile, times[i]);
    }
    for (int phase = 0; phase < 3; phase++)
        ck_assert(times[0][phase] > 0 && times[0][phase] == times[1][phase]);
    ck_assert_double_gt(times[1][3], 50 * times[0][3]);
}

TW_SUITE(stitch)
{
    tcase_add_test(tests, ranges_cover_each_index_exactly_once);
    tcase_add_loop_test(tests, nothing_to_copy_launches_one_idle_core, 0, 4);
    tcase_add_test(tests, longer_rows_lengthen_only_the_scatter);
}
