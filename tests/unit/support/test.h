/* What every unit test includes. `CK_RUN_SUITE=NAME build/test/tests/unit-tests` runs one suite. */
#ifndef TW_TESTS_TEST_H
#define TW_TESTS_TEST_H

#include <check.h>
#include <string.h>

#include "server/formats/json_read.h"
#include "tiling/core/arithmetic.h"

/* Registers a suite: `TW_SUITE(arena) { tcase_add_test(tests, grows); }`. */
#define TW_SUITE(name)                                             \
    static void add_##name(TCase *tests);                          \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, add_##name);                          \
    }                                                              \
    static void add_##name(TCase *tests)

/* Both need a `tw_error err` in scope. */
#define assert_ok(call) ck_assert_msg((call) == TW_OK, "%s failed: %s %s", #call, err.path, err.message)
#define assert_fails(call, expected_status, expected_text)                                       \
    do {                                                                                         \
        ck_assert_int_eq((call), (expected_status));                                             \
        ck_assert_msg(strstr(err.message, (expected_text)), "the message was: %s", err.message); \
    } while (0)

void test_register(const char *name, void (*add_tests)(TCase *tests));

/* Emptied after each test. */
extern tw_arena *const test_arena;

/* Parses JSON in which ' stands for ", or fails the test. */
const cJSON *test_json(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A file's bytes and a NUL, or NULL if it cannot be read. A relative path starts at the source tree. */
const char *test_read_file(const char *path, size_t *out_size);
/*
 * The path of other people's data, which the project does not hold: `name` under $TILEWRIGHT_DATA, or under
 * ../shared/data. If it is absent, says that the test is skipped and returns NULL.
 */
const char *test_data_path(const char *name);
/* Counts the test as skipped for want of something, and says so. The test then returns. */
void test_skip(const char *missing);

#endif
