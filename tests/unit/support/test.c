#include "tests/unit/support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tiling/core/bytes.h"

static tw_arena arena;
tw_arena *const test_arena = &arena;
static SRunner *runner;
static bool has_skipped;
static int *skipped_count; /* Shared with the processes that run the tests. */

/* Only a test that has not failed gets here. */
static void finish_test(void)
{
    *skipped_count += has_skipped;
    has_skipped = false;
    tw_arena_deinit(&arena);
}

void test_register(const char *name, void (*add_tests)(TCase *tests))
{
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, 300); /* Only to end a hang: no test here measures speed. */
    tcase_add_checked_fixture(tests, NULL, finish_test);
    add_tests(tests);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, tests);
    if (!runner)
        runner = srunner_create(NULL);
    srunner_add_suite(runner, suite);
}

const cJSON *test_json(const char *format, ...)
{
    char *written;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&written, format, args);
    va_end(args);
    ck_assert_int_ge(length, 0);
    for (char *quote = written; (quote = strchr(quote, '\''));)
        *quote = '"';
    const cJSON *json;
    tw_error err;
    assert_ok(tw_json_parse(test_arena, written, (size_t)length, &json, &err));
    free(written);
    return json;
}

const char *test_read_file(const char *path, size_t *out_size)
{
    FILE *file = fopen(*path == '/' ? path : tw_arena_printf(test_arena, "%s/%s", TW_SOURCE_DIR, path), "rb");
    if (!file)
        return NULL;
    tw_bytes bytes = {0};
    char chunk[1 << 16];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        tw_bytes_append(&bytes, chunk, size);
    fclose(file);
    *out_size = bytes.size;
    return tw_bytes_finish(&bytes, test_arena);
}

void test_skip(const char *missing)
{
    fprintf(stderr, "SKIPPED %s: %s is absent\n", tcase_name(), missing);
    has_skipped = true;
}

const char *test_data_path(const char *name)
{
    const char *root = getenv("TILEWRIGHT_DATA");
    const char *path = tw_arena_printf(test_arena, "%s/%s", root ? root : TW_SOURCE_DIR "/../shared/data", name);
    if (access(path, R_OK) == 0)
        return path;
    test_skip(path);
    return NULL;
}

int main(void)
{
    skipped_count = mmap(NULL, sizeof *skipped_count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skipped_count == MAP_FAILED)
        return EXIT_FAILURE;
    srunner_run_all(runner, CK_ENV);
    /* Check knows no skips: its own line counts them among the checks that did not fail. */
    int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    printf("%d passed, %d skipped, %d failed\n", run - failed - *skipped_count, *skipped_count, failed);
    bool passed = run > 0 && failed == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
