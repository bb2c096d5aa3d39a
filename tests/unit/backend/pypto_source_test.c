#include "tests/unit/support/test.h"
#include "tiling/backend/pypto/source.h"
#include "tiling/backend/pypto/tasks.h"
#include "tiling/config/text.h"

static const tw_shape tile = {2, {4, 128}};

START_TEST(what_unrolls_needs_no_loop)
{
    tw_shape whole = {2, {400, 1280}};
    tw_pypto_views views = tw_pypto_views_of(&whole, &tile, NULL, 3);
    tw_pypto_source source = {0};

    tw_pypto_write_loops(&source, &views);
    ck_assert_str_eq(tw_pypto_write_view(&source, &views, &(tw_pypto_operand){"x0", &whole}).text, "x0");
    tw_pypto_write_store(&source, &views, "y", &(tw_pypto_operand){"out", &whole});
    ck_assert(!source.needs_loop);
    ck_assert_str_eq(tw_bytes_finish(&source.text, test_arena), "out.move(y)\n");
}
END_TEST

START_TEST(views_are_whole_tiles_and_spare_uncut_axes)
{
    tw_shape whole = {2, {4001, 1 << 20}};
    tw_pypto_views views = tw_pypto_views_of(&whole, &tile, (const bool[]){true, false}, 2);

    ck_assert_int_eq(views.view.dims[0], 4001);
    ck_assert_int_eq(views.view.dims[1] % 128, 0);
    ck_assert_int_lt(2 * 1001 * views.view.dims[1] / 128, TW_PYPTO_MAX_OPERATIONS);
    ck_assert_double_eq(tw_pypto_view_count(&views), tw_ceil_div(1 << 20, views.view.dims[1]));
}
END_TEST

START_TEST(a_loop_marks_its_tail_and_reads_back_as_its_config)
{
    tw_shape row = {1, {256}};
    tw_pypto_views views = {{2, {100, 256}}, {2, {40, 256}}};
    tw_pypto_source source = {0};
    tw_config config, read;
    tw_error err;

    assert_ok(tw_config_parse("pypto.set_vec_tile_shapes(4, 128)", &config, &err));
    tw_pypto_write_tiles(&source, &config);
    tw_pypto_write_loops(&source, &views);
    tw_pypto_write_view(&source, &views, &(tw_pypto_operand){"x0", &views.whole});
    tw_pypto_write_view(&source, &views, &(tw_pypto_operand){"x1", &row});
    tw_pypto_write_store(&source, &views, "x0_view + x1", &(tw_pypto_operand){"out", &views.whole});
    const char *text = tw_bytes_finish(&source.text, test_arena);

    ck_assert(source.needs_loop);
    ck_assert_str_eq(text, "pypto.set_vec_tile_shapes(4, 128)\n"
                           "for i0 in pypto.loop(3, name=\"axis0\"):\n"
                           "    x0_view = pypto.view(x0, [40, 256], [i0 * 40, 0], "
                           "valid_shape=[(100 - i0 * 40).min(40), 256])\n"
                           "    pypto.assemble(x0_view + x1, [i0 * 40, 0], out)\n");
    assert_ok(tw_config_parse(text, &read, &err));
    ck_assert_int_eq(tw_config_compare(&read, &config), 0);
}
END_TEST

TW_SUITE(pypto_source)
{
    tcase_add_test(tests, what_unrolls_needs_no_loop);
    tcase_add_test(tests, views_are_whole_tiles_and_spare_uncut_axes);
    tcase_add_test(tests, a_loop_marks_its_tail_and_reads_back_as_its_config);
}
