#include "server/formats/workload_json.h"
#include "tests/unit/support/graphs.h"
#include "tests/unit/support/test.h"
#include "tiling/kernel/title.h"

#define HALF(shape) "{'shape':[" shape "],'dtype':'float16'}"
#define NAMED(name, shape) "{'name':'" name "','shape':[" shape "],'dtype':'float16'}"
#define NODE(op, inputs, output) "{'op':'" op "','inputs':[" inputs "],'outputs':['" output "']}"
#define OPERATOR(op, inputs, attrs) "{'op':'" op "','inputs':[" inputs "],'attrs':{" attrs "}}"
#define GRAPH(inputs, nodes, outputs) "{'inputs':[" inputs "],'nodes':[" nodes "],'outputs':[" outputs "]}"

/* clang-format off */
static const struct {
    const char *a, *b;
    bool are_equal;
} pairs[] = {
    {OPERATOR("MatMul", HALF("96,768") "," HALF("768,64"), ""), OPERATOR("Gemm", HALF("96,768") "," HALF("768,64"), ""), true},
    {OPERATOR("MatMul", HALF("96,768") "," HALF("768,64"), ""),
     OPERATOR("MatMul", HALF("2,48,768") "," HALF("768,64"), ""), true},
    {OPERATOR("MatMul", HALF("2,3,8,4") "," HALF("2,3,4,8"), ""), OPERATOR("MatMul", HALF("6,8,4") "," HALF("6,4,8"), ""), true},
    {OPERATOR("MatMul", HALF("2,1,8,4") "," HALF("3,4,8"), ""), OPERATOR("MatMul", HALF("6,8,4") "," HALF("6,4,8"), ""), false},
    {OPERATOR("MatMul", HALF("4") "," HALF("4,8"), ""), OPERATOR("MatMul", HALF("1,4") "," HALF("4,8"), ""), true},
    {OPERATOR("Gemm", HALF("8,8") "," HALF("8,8"), ""), OPERATOR("Gemm", HALF("8,8") "," HALF("8,8"), "'transB':1"), false},
    {OPERATOR("Gemm", HALF("8,8") "," HALF("8,8"), ""), OPERATOR("Gemm", HALF("8,8") "," HALF("8,8"), "'alpha':2"), false},
    {OPERATOR("Gemm", HALF("8,4") "," HALF("6,4") "," HALF("1,6"), "'transB':1"),
     GRAPH(NAMED("w", "6,4") "," NAMED("x", "2,4,4") "," NAMED("b", "6"),
           NODE("Add", "'b','p'", "y") "," NODE("MatMul", "'x','t'", "p") "," NODE("Transpose", "'w'", "t"), "'y'"), true},
    {OPERATOR("Softmax", HALF("4,8"), ""), OPERATOR("Softmax", HALF("4,8"), "'axis':1"), true},
    {OPERATOR("Softmax", HALF("4,8"), ""), OPERATOR("Softmax", HALF("4,8"), "'axis':0"), false},
    {OPERATOR("ReduceSum", HALF("4,8,2"), "'axes':[-1,0]"),
     OPERATOR("ReduceSum", HALF("4,8,2") ",{'shape':[2],'dtype':'int64','values':[0,2]}", "'keepdims':1"), true},
    {OPERATOR("Slice", HALF("4,8"), "'starts':[-1],'ends':[-99],'axes':[1],'steps':[-1]"),
     OPERATOR("Slice", HALF("4,8"), "'starts':[0,7],'ends':[9223372036854775807,-9],'steps':[1,-1]"), true},
    {OPERATOR("Split", HALF("4,8"), "'num_outputs':2"), OPERATOR("Split", HALF("4,8"), "'split':[2,2]"), true},
    {OPERATOR("Pow", HALF("4") ",{'shape':[],'dtype':'float16','values':[2]}", ""),
     OPERATOR("Pow", HALF("4") ",{'shape':[],'dtype':'float16','values':['inf']}", ""), false},
    {GRAPH(NAMED("x", "4"), NODE("Exp", "'x'", "a") "," NODE("Abs", "'x'", "b"), "'a','b'"),
     GRAPH(NAMED("u", "4"), NODE("Abs", "'u'", "p") "," NODE("Exp", "'u'", "q"), "'p','q'"), true},
    {GRAPH(NAMED("x", "4"), NODE("Mul", "'x','x'", "y"), "'y'"), OPERATOR("Mul", HALF("4") "," HALF("4"), ""), false},
    {GRAPH(NAMED("x", "4,4") "," NAMED("b", "4"), NODE("MatMul", "'x','x'", "p") "," NODE("Add", "'p','b'", "y"), "'y','p'"),
     GRAPH(NAMED("x", "4,4") "," NAMED("b", "4"), NODE("MatMul", "'x','x'", "p") "," NODE("Add", "'p','b'", "y"), "'y'"), false},
};
/* clang-format on */

static const char *text_of(const tw_workload *workload)
{
    tw_bytes out = {0};
    tw_put_workload(&out, NULL, workload);
    return tw_bytes_finish(&out, test_arena);
}

static bool have_equal_keys(const tw_workload *a, const tw_workload *b)
{
    return a->key_size == b->key_size && memcmp(a->key, b->key, a->key_size) == 0;
}

START_TEST(equal_work_has_one_form_that_reads_back)
{
    const tw_workload *both[] = {test_workload("%s", pairs[_i].a), test_workload("%s", pairs[_i].b)};
    ck_assert_int_eq(have_equal_keys(both[0], both[1]), pairs[_i].are_equal);
    ck_assert_int_eq(strcmp(text_of(both[0]), text_of(both[1])) == 0, pairs[_i].are_equal);
    for (size_t i = 0; i < TW_COUNT(both); i++) {
        const tw_workload *again = test_workload("%s", text_of(both[i]));
        ck_assert_str_eq(text_of(again), text_of(both[i]));
        ck_assert(have_equal_keys(again, both[i]));
    }
}

/* Stored ids are digests of this text. */
START_TEST(the_text_of_a_workload_is_fixed)
{
    ck_assert_str_eq(
        text_of(test_workload(OPERATOR("Gemm", HALF("2,3") "," HALF("3,4"), ""))),
        "{\"op\":\"MatMul\",\"inputs\":[{\"shape\":[2,3],\"dtype\":\"float16\"},{\"shape\":[3,4],\"dtype\":"
        "\"float16\"}],\"outputs\":[{\"shape\":[2,4],\"dtype\":\"float16\"}],\"attrs\":{\"transA\":0,\"transB\":0}}");
}

START_TEST(describes_its_product)
{
    const tw_workload *workload =
        test_workload(GRAPH(NAMED("x", "2,48,1536") "," NAMED("w", "1536,3072"),
                            NODE("MatMul", "'x','w'", "h") "," NODE("Relu", "'h'", "y"), "'y'"));
    ck_assert_str_eq(tw_workload_title(test_arena, workload), "MatMul+Relu 96×1536×3072 float16");
    const tw_workload *gemm = test_workload(OPERATOR("Gemm", HALF("2,3") "," HALF("4,3") "," HALF("4"), "'transB':1"));
    ck_assert_str_eq(tw_workload_title(test_arena, gemm), "MatMul 2×3×4 float16, transB, bias");

    tw_matmul mm;
    ck_assert(
        tw_workload_matmul(test_workload("{'op':'Gemm','inputs':[{'shape':[32,16],'dtype':'int8'},{'shape':[64,32],"
                                         "'dtype':'int8','format':'NZ'}],'attrs':{'transA':1,'transB':true}}"),
                           &mm));
    ck_assert(mm.m == 16 && mm.k == 32 && mm.n == 64 && mm.batch == 1 && mm.transpose_a && mm.transpose_b);
    ck_assert(mm.out_dtype == TW_INT32 && mm.b_format == TW_FORMAT_NZ && !mm.has_bias);
}

TW_SUITE(workload)
{
    tcase_add_loop_test(tests, equal_work_has_one_form_that_reads_back, 0, TW_COUNT(pairs));
    tcase_add_test(tests, the_text_of_a_workload_is_fixed);
    tcase_add_test(tests, describes_its_product);
}
