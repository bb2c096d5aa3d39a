#include <pthread.h>

#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/kernel/answer.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/registry.h"
#include "tiling/kernel/tiling.h"

static const tw_tiling_field fields[] = {
    {"cores", TW_FIELD_U16, 1}, {"pair", TW_FIELD_I64, 2}, {"last", TW_FIELD_U32, 1}};
static const tw_tiling_layout layout = {"Probe", "none", fields, TW_COUNT(fields)};

static tw_status decline(const tw_tiling_context *context, tw_error *err)
{
    (void)context;
    return tw_fail(err, TW_UNSUPPORTED, "not this one");
}

static tw_status refuse(const tw_tiling_context *context, tw_error *err)
{
    (void)context;
    return tw_fail(err, TW_INVALID, "wrong shapes");
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    (void)context, (void)err;
    *out_options = (tw_options){TW_NEW(arena, tw_option, limit), limit};
    return TW_OK;
}

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    (void)option;
    const int64_t values[] = {context->target->vector_cores, -1, 2, UINT32_MAX};
    return tw_layout_pack(arena, &layout, values, TW_COUNT(values), out_tiling, err);
}

#define PROBE(tiler_name, rank, test)                                                                     \
    {                                                                                                     \
        .name = (tiler_name), .ops = probe_ops, .priority = (rank), .layout = &layout, .accepts = (test), \
        .search = search, .emit = emit                                                                    \
    }

static const char *const probe_ops[] = {"Probe", NULL};
static const tw_tiler picky = PROBE("picky", 1, decline), good = PROBE("good", 2, NULL),
                      spare = PROBE("spare", 3, NULL);
static const tw_tiler strict = PROBE("strict", 0, refuse), other_good = PROBE("good", 9, NULL),
                      rival = PROBE("rival", 2, NULL);
static const tw_registry base = {.tilers = (const tw_tiler *const[]){&spare, &good, &picky}, .tiler_count = 3};
static const tw_workload probe = {
    .graph = {.nodes = &(tw_node){.op_name = "Probe"}, .node_count = 1}, .key = "a", .key_size = 1};

static tw_status select_in(const tw_registry *registry, const tw_tiler **out_tiler, tw_error *err)
{
    return tw_tiling_select(&(tw_tiling_context){&probe, test_target("Ascend910B1"), registry}, out_tiler, err);
}

START_TEST(the_first_capable_tiler_answers_and_an_overlay_leaves_its_base_alone)
{
    static const struct {
        const tw_tiler *added;
        const char *only;
        const tw_tiler *expected;
    } cases[] = {{NULL, NULL, &good},
                 {&other_good, NULL, &spare},
                 {&other_good, "good", &other_good},
                 {&rival, NULL, &rival},
                 {NULL, "spare", &spare}};
    tw_error err;
    const tw_tiler *tiler;
    assert_ok(
        select_in(&(tw_registry){&base, &cases[_i].added, cases[_i].added != NULL, cases[_i].only}, &tiler, &err));
    ck_assert_ptr_eq(tiler, cases[_i].expected);
    assert_ok(select_in(&base, &tiler, &err));
    ck_assert_ptr_eq(tiler, &good);
}

START_TEST(a_failed_selection_says_why)
{
    tw_error err;
    const tw_tiler *tiler, *added = &strict;
    assert_fails(select_in(&(tw_registry){&base, &added, 1}, &tiler, &err), TW_INVALID, "wrong shapes");
    assert_fails(select_in(&(tw_registry){&base, .only = "picky"}, &tiler, &err), TW_UNSUPPORTED, "not this one");
    assert_fails(select_in(&(tw_registry){&base, .only = "spar"}, &tiler, &err), TW_INVALID, "nearest is \"spare\"");
    assert_fails(select_in(&(tw_registry){.only = "conv"}, &tiler, &err), TW_UNSUPPORTED, "does not tile Probe");
    assert_fails(tw_tiling_select(&(tw_tiling_context){&probe}, &tiler, &err), TW_INVALID, "platform or compile info");
}

START_TEST(data_is_little_endian_with_no_padding)
{
    tw_error err;
    tw_tiling tiling;
    assert_ok(tw_layout_pack(test_arena, &layout, (int64_t[]){0x102, -2, 3, 0x4050607}, 4, &tiling, &err));
    ck_assert_uint_eq(tiling.data_size, 22);
    ck_assert_mem_eq(tiling.data, "\2\1\xfe\xff\xff\xff\xff\xff\xff\xff\3\0\0\0\0\0\0\0\7\6\5\4", 22);
    ck_assert_int_eq(tw_layout_read(&layout, &tiling, "pair", 0), -2);
    assert_fails(tw_layout_pack(test_arena, &layout, (int64_t[]){65536, 0, 0, 0}, 4, &tiling, &err), TW_UNSUPPORTED,
                 "Probe.cores");
}

static tw_cache_status ask(const tw_tiling_context *context, const tw_question *question)
{
    tw_error err;
    tw_answer answer;
    tw_verdict verdict;
    assert_ok(tw_tiling_answer(context, question, test_arena, &answer, &verdict, &err));
    ck_assert_int_eq(tw_layout_read(&layout, &answer.tiling, "cores", 0), context->target->vector_cores);
    ck_assert_uint_eq(answer.options.count, 1 + question->alternatives);
    return answer.cache;
}

START_TEST(the_cache_tells_apart_all_that_affects_an_answer)
{
    tw_workload other = probe;
    other.key = "b";
    const tw_target *target = test_target("Ascend910B1");
    const tw_tiling_context contexts[] = {
        {&probe, target, &base},
        {&other, target, &base},
        {&probe, test_target("Ascend910B3"), &base},
        {&probe, target, &(tw_registry){&base, .only = "spare"}},
        {&probe, target, &base, .compile_info = "{}"},
    };
    tw_lru *cache = tw_lru_open(TW_MIB(1));
    for (tw_cache_status expected = TW_CACHE_MISSED; expected <= TW_CACHE_HIT; expected++) {
        for (size_t i = 0; i < TW_COUNT(contexts); i++)
            ck_assert_int_eq(ask(&contexts[i], &(tw_question){.cache = cache}), expected);
        ck_assert_int_eq(ask(contexts, &(tw_question){.alternatives = 2, .cache = cache}), expected);
    }
    ck_assert_int_eq(ask(contexts, &(tw_question){0}), TW_CACHE_DISABLED);
    other.key = tw_arena_alloc(test_arena, other.key_size = TW_MAX_CACHE_KEY, 1);
    ck_assert_int_eq(ask(&contexts[1], &(tw_question){.cache = cache}), TW_CACHE_DISABLED);
    tw_lru_close(cache);
}

START_TEST(the_least_recently_used_entry_goes_first)
{
    char filler[1000] = "";
    const tw_bytes a = {"a", 1}, b = {"b", 1}, c = {"c", 1}, value = {filler, sizeof filler};
    tw_lru *lru = tw_lru_open(2500);
    tw_lru_put(lru, &a, &value);
    tw_lru_put(lru, &b, &value);
    ck_assert_ptr_nonnull(tw_lru_get(lru, &a, test_arena));
    tw_lru_put(lru, &c, &value);
    ck_assert_ptr_null(tw_lru_get(lru, &b, test_arena));
    ck_assert(tw_lru_get(lru, &a, test_arena) && tw_lru_get(lru, &c, test_arena));
    tw_lru_close(lru);
}

typedef struct {
    pthread_t thread;
    tw_lru *cache;
    tw_target target;
    tw_random random;
    int wrong, statuses[TW_CACHE_HIT + 1];
} asker;

static void *ask_often(void *context)
{
    asker *self = context;
    for (int i = 0; i < 3000; i++) {
        tw_error err;
        tw_arena arena = {0};
        tw_answer answer = {0};
        tw_verdict verdict;
        self->target.vector_cores = tw_random_int(&self->random, 1, 24);
        tw_status status = tw_tiling_answer(&(tw_tiling_context){&probe, &self->target, &base},
                                            &(tw_question){.cache = self->cache}, &arena, &answer, &verdict, &err);
        self->wrong +=
            status != TW_OK || tw_layout_read(&layout, &answer.tiling, "cores", 0) != self->target.vector_cores;
        self->statuses[answer.cache]++;
        tw_arena_deinit(&arena);
    }
    return NULL;
}

START_TEST(threads_share_a_cache_that_is_too_small_for_them)
{
    tw_lru *cache = tw_lru_open(TW_KIB(16));
    asker askers[4];
    for (size_t i = 0; i < TW_COUNT(askers); i++) {
        askers[i] = (asker){.cache = cache, .target = *test_target("Ascend910B1"), .random = {i}};
        ck_assert_int_eq(pthread_create(&askers[i].thread, NULL, ask_often, &askers[i]), 0);
    }
    for (size_t i = 0; i < TW_COUNT(askers); i++) {
        pthread_join(askers[i].thread, NULL);
        ck_assert_int_eq(askers[i].wrong, 0);
        ck_assert_int_gt(askers[i].statuses[TW_CACHE_HIT], 100);
        ck_assert_int_gt(askers[i].statuses[TW_CACHE_MISSED], 100);
    }
    tw_lru_close(cache);
}

TW_SUITE(contract)
{
    tcase_add_loop_test(tests, the_first_capable_tiler_answers_and_an_overlay_leaves_its_base_alone, 0, 5);
    tcase_add_test(tests, a_failed_selection_says_why);
    tcase_add_test(tests, data_is_little_endian_with_no_padding);
    tcase_add_test(tests, the_cache_tells_apart_all_that_affects_an_answer);
    tcase_add_test(tests, the_least_recently_used_entry_goes_first);
    tcase_add_test(tests, threads_share_a_cache_that_is_too_small_for_them);
}
