#include "tests/unit/support/test.h"
#include "tiling/core/bytes.h"
#include "tiling/core/random.h"
#include "tiling/tuner/pool.h"

#define NUMBER(value)            \
    {                            \
        TW_SETTING_NUMBER, value \
    }

static const tw_parameter parameters[] = {
    {"x", (const tw_setting[]){NUMBER(12)}, 1},
    {"negative", (const tw_setting[]){NUMBER(-7)}, 1},
    {"order", (const tw_setting[]){NUMBER(0)}, 1},
    {"input", (const tw_setting[]){{TW_SETTING_BOOL, 1}}, 1},
    {"method", (const tw_setting[]){{TW_SETTING_TEXT, .text = "fast"}}, 1},
};

static tw_status parse(const char *text, tw_constraint *out_constraint, tw_error *err)
{
    return tw_constraint_parse(test_arena, text, parameters, TW_COUNT(parameters), out_constraint, err);
}

static const struct {
    const char *text;
    bool holds;
} verdicts[] = {
    {"2 + 3 * 4 == 14", true},
    {"x - 2 - 3 == 7", true},
    {"x / 8 == 1.5", true},
    {"negative // 2 == -4", true},
    {"negative % 3 == 2 and 7 % -3 == -2", true},
    {"7.5 % 2 == 1.5 and 1 // .1 == 9", true},
    {"-2 ** 2 == -4 and 2 ** 3 ** 2 == 512 and 2 ** -1 == 0.5", true},
    {"8 <= x <= 16", true},
    {"16 > x > 12", false},
    {"1 < x != 12", false},
    {"not x == 3", true},
    {"not x or order", false},
    {"order or input and x", true},
    {"(order or 5) * (x and 2) == 10", true},
    {"order == 0 or x % order == 0", true},
    {"x % order == 0", false},
    {"not (x / order)", false},
    {"x in [4, 12,] and x not in (1, 2) and x in {6 * 2} and x in (12,)", true},
    {"x in []", false},
    {"min(x, 4, 9) == 4 and max([1, x]) == 12 and abs(negative) == 7", true},
    {"int(negative / 2) == -3 and math.ceil(x / 5) == 3 and floor(x / 5) == 2", true},
    {"method == 'fast' and method != \"slow\" and method in ['fast'] and method < 'g'", true},
    {"method == 1", false},
    {"(method if input else 'other') == 'fast'", true},
    {"input == True and input + 1 == 2", true},
    {"x & (x - 1) == 0", false},
    {"x | 1 == 13 and x ^ 4 == 8 and 1 << 4 == 16 and negative >> 1 == -4", true},
    {"(1 if order else 2 if x else 3) == 2", true},
    {"\tx==12\n", true},
    {"1e3 == 1000 and 0x10 == 16", true},
    {"9 ** 9 ** 9 > 0", false},
};

START_TEST(evaluates_as_python_does)
{
    tw_error err;
    tw_constraint constraint;
    tw_point point = {0};
    assert_ok(parse(verdicts[_i].text, &constraint, &err));
    ck_assert_msg(tw_constraint_may_hold(&constraint, point.levels, point.levels) == verdicts[_i].holds, "%s",
                  verdicts[_i].text);
}

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"", "column 1: expected a parameter"},
    {"x <", "column 4: expected a parameter"},
    {"x > 1 && order", "column 7: write `and`"},
    {"x > 1 || order", "column 7: write `or`"},
    {"x = 1", "column 3: write =="},
    {"!x", "column 1: write `not`"},
    {"(x > 1", "column 7: expected an operator, a comma or the closing bracket"},
    {"x > 1)", "column 6: expected an operator or the end"},
    {"x > negativ", "column 5: no parameter is named negativ; did you mean negative?"},
    {"input == true", "did you mean True?"},
    {"'é' == é", "column 8: no parameter"},
    {"len(x)", "column 1: unknown function"},
    {"abs(x, 1)", "takes one argument"},
    {"min()", "needs arguments"},
    {"method == 'fast", "column 11: a string needs its closing quote"},
    {"method * 2 > 1", "column 1: this is text"},
    {"x in 3", "column 6: `in` needs a list"},
    {"x not 3", "expected `in`"},
    {"x == [1]", "column 6: a list can only follow `in`"},
    {"x if order", "expected `else`"},
    {"2x > 1", "column 1: expected a finite number"},
    {"1e999 > x", "expected a finite number"},
};

START_TEST(names_the_column_of_a_mistake)
{
    tw_error err;
    tw_constraint constraint;
    assert_fails(parse(mistakes[_i].text, &constraint, &err), TW_INVALID, mistakes[_i].message);
}

static const char *repeated(const char *piece, int count, const char *end)
{
    tw_bytes text = {0};
    for (int i = 0; i < count; i++)
        tw_bytes_puts(&text, piece);
    tw_bytes_puts(&text, end);
    return tw_bytes_finish(&text, test_arena);
}

START_TEST(bounds_nesting_but_not_long_runs)
{
    tw_error err;
    tw_constraint constraint;
    const char *const nestings[] = {"(", "-", "not ", "x ** ", "abs(", "1 if x else "};
    for (size_t i = 0; i < TW_COUNT(nestings); i++)
        assert_fails(parse(repeated(nestings[i], 500, "x"), &constraint, &err), TW_INVALID, "nested too deeply");
    assert_ok(parse(repeated("x+", 4000, "x"), &constraint, &err));
    assert_fails(parse(repeated("x+", 5000, "x"), &constraint, &err), TW_INVALID, "at most 8192 bytes");
}

static const char *random_expression(tw_random *random, int depth)
{
    static const char *const atoms[] = {"a", "b", "c", "a", "b", "c", "0", "1", "2", "3", "0.5", "7"};
    static const char *const infixes[] = {"+",  "-", "*",  "/", "//", "%",  "**",  "&", "<<",
                                          ">>", "<", "<=", ">", "==", "!=", "and", "or"};
    if (depth == 0)
        return atoms[tw_random_int(random, 0, TW_COUNT(atoms) - 1)];
    const char *a = random_expression(random, depth - 1);
    const char *b = random_expression(random, (int)tw_random_int(random, 0, depth - 1));
    switch (tw_random_int(random, 0, 15)) {
    case 0:
        return tw_arena_printf(test_arena, "(not %s)", a);
    case 1:
        return tw_arena_printf(test_arena, "min(abs(%s), -int(%s))", a, b);
    case 2:
        return tw_arena_printf(test_arena, "(%s in [%s, 2, 'p'])", a, b);
    case 3:
        return tw_arena_printf(test_arena, "(%s if %s else b)", a, b);
    case 4:
        return tw_arena_printf(test_arena, "(a < %s <= %s)", a, b);
    default:
        return tw_arena_printf(test_arena, "(%s %s %s)", a, infixes[tw_random_int(random, 0, TW_COUNT(infixes) - 1)],
                               b);
    }
}

START_TEST(pruning_finds_the_points_that_brute_force_does)
{
    const tw_parameter mixed[] = {
        {"a", (const tw_setting[]){NUMBER(-3), NUMBER(-1), NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(5)}, 6},
        {"b", (const tw_setting[]){NUMBER(0.5), NUMBER(1), NUMBER(2), NUMBER(3), NUMBER(4), NUMBER(16)}, 6},
        {"c", (const tw_setting[]){NUMBER(0), NUMBER(2), {TW_SETTING_TEXT, .text = ""}, {TW_SETTING_TEXT, .text = "p"}},
         4},
    };
    tw_random random = {1};
    for (int round = 0; round < 3000; round++) {
        const char *text = random_expression(&random, 1 + round % 4);
        tw_error err;
        tw_space space;
        tw_point_pool pool;
        assert_ok(tw_space_from_parameters(test_arena, mixed, 3, &text, 1, &space, &err));
        size_t expected = 0;
        for (int i = 0; i < 6 * 6 * 4; i++)
            expected += tw_space_contains(&space, (tw_level[]){i % 6, i / 6 % 6, i / 36});
        ck_assert_int_eq(tw_pool_build(test_arena, &space, &pool, &err), expected ? TW_OK : TW_INFEASIBLE);
        ck_assert_msg(pool.is_complete && pool.points.rows.count == expected, "%s: %zu points, not %zu", text,
                      pool.points.rows.count, expected);
        tw_arena_deinit(test_arena);
    }
}

TW_SUITE(constraint)
{
    tcase_add_loop_test(tests, evaluates_as_python_does, 0, TW_COUNT(verdicts));
    tcase_add_loop_test(tests, names_the_column_of_a_mistake, 0, TW_COUNT(mistakes));
    tcase_add_test(tests, bounds_nesting_but_not_long_runs);
    tcase_add_test(tests, pruning_finds_the_points_that_brute_force_does);
}
