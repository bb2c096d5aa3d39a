#include "server/service/memo.h"

#include "tests/unit/support/test.h"

enum { VALUE_BYTES = 1 << 16 };

static tw_status count_build(tw_service *service, void *context, tw_arena *arena, const void **out_value, tw_error *err)
{
    (void)service;
    ++*(int *)context;
    return (*out_value = TW_NEW(arena, char, VALUE_BYTES)) ? TW_OK : tw_fail_memory(err);
}

START_TEST(a_service_builds_values_that_evict_each_other_once)
{
    tw_error err;
    tw_memo *memo = tw_memo_open(VALUE_BYTES);
    tw_service service = {0};
    int builds = 0;
    const void *values[10];
    for (size_t i = 0; i < TW_COUNT(values); i++) {
        assert_ok(tw_memo_get(memo, &service, i % 2 ? "odd" : "even", count_build, &builds, &values[i], &err));
        ck_assert_ptr_eq(values[i], values[i % 2]);
    }
    ck_assert_ptr_ne(values[0], values[1]);
    ck_assert_int_eq(builds, 2);
    tw_service_deinit(&service);
    tw_memo_close(memo);
}

TW_SUITE(memo)
{
    tcase_add_test(tests, a_service_builds_values_that_evict_each_other_once);
}
