/* Attention as exporters spell it, and look-alikes that must stay as they are. */
#include "tests/unit/support/graphs.h"
#include "tests/unit/support/test.h"
#include "tiling/core/bytes.h"

#define NODE(op, inputs, output, attrs) \
    "{'op':'" op "','inputs':[" inputs "],'outputs':['" output "'],'attrs':{" attrs "}},"
#define SCORES NODE("Transpose", "'k'", "kt", "'perm':[0,1,3,2]") NODE("MatMul", "'q','kt'", "s", "")
#define SOFTMAX(of) NODE("Softmax", "'" of "'", "p", "'axis':-1")
#define MIX(weights, values) NODE("MatMul", "'" weights "','" values "'", "o", "")
#define VIEW(from, to, shape) NODE("Reshape", "'" from "'", to, "'shape':[" shape "]")
#define REPEAT(from, to)                                         \
    NODE("Unsqueeze", "'" from "'", to "5", "'axes':[2]")        \
    NODE("Expand", "'" to "5'", to "x", "'shape':[2,2,4,24,16]") \
    NODE("Reshape", "'" to "x'", to, "'shape':[2,8,24,16]")

/* clang-format off */
static const struct {
    const char *nodes, *operators, *more;
    double scale, softcap;
} cases[] = {
    {SCORES NODE("Mul", "'s','quarter'", "x", "") SOFTMAX("x") MIX("p", "v"), "Attention"},
    {SCORES NODE("Div", "'s','four'", "x", "") NODE("Add", "'bias','x'", "y", "") SOFTMAX("y") MIX("p", "v"), "Attention"},
    {SCORES SOFTMAX("s") MIX("p", "v"), "Attention", .scale = 1},
    {NODE("Mul", "'q','half'", "qs", "") NODE("Transpose", "'k'", "kt", "'perm':[0,1,3,2]") NODE("Mul", "'kt','half'", "ks", "")
     NODE("MatMul", "'qs','ks'", "s", "") SOFTMAX("s") NODE("IsNaN", "'p'", "n", "") NODE("Where", "'n','zero','p'", "w", "") MIX("w", "v"), "Attention"},
    {SCORES NODE("Mul", "'quarter','s'", "x", "") NODE("Cast", "'x'", "wide", "'to':1") SOFTMAX("wide")
     NODE("Cast", "'p'", "narrow", "'to':10") NODE("Dropout", "'narrow'", "d", "") MIX("d", "v"), "Attention"},
    {SCORES NODE("Mul", "'s','quarter'", "x", "") NODE("Where", "'flags','x','never'", "y", "") SOFTMAX("y") MIX("p", "v"), "Attention"},
    {SCORES NODE("Mul", "'s','quarter'", "x", "") NODE("Where", "'flags','never','x'", "y", "") SOFTMAX("y") MIX("p", "v"), "Not Attention"},
    {SCORES NODE("Mul", "'s','quarter'", "x", "") NODE("Add", "'x','bias'", "y", "") NODE("Add", "'y','bias'", "z", "") SOFTMAX("z") MIX("p", "v"), "Add Attention"},
    {SCORES NODE("Mul", "'s','quarter'", "x", "") NODE("Div", "'x','four'", "y", "") NODE("Tanh", "'y'", "t", "") NODE("Mul", "'t','four'", "z", "")
     SOFTMAX("z") MIX("p", "v"), "Attention", .softcap = 4},
    {REPEAT("k2", "kr") REPEAT("v2", "vr") NODE("MatMul", "'q','kr'", "s", "'transB':1") NODE("Mul", "'s','quarter'", "x", "") SOFTMAX("x") MIX("p", "vr"), "Attention"},
    {NODE("MatMul", "'q','k1'", "s", "'transB':1") SOFTMAX("s") MIX("p", "v1"), "Attention", .scale = 1},
    {SCORES NODE("Add", "'s','bias'", "x", "") NODE("Max", "'x','never'", "y", "") SOFTMAX("y") MIX("p", "v"), "Attention", .scale = 1},
    {VIEW("q", "q3", "16,12,16") VIEW("k", "k3", "16,24,16") VIEW("v", "v3", "16,24,16") NODE("MatMul", "'q3','k3'", "s", "'transB':1")
     VIEW("s", "s4", "2,8,12,24") NODE("Add", "'s4','bias'", "x", "") VIEW("x", "x3", "16,12,24") SOFTMAX("x3")
     NODE("MatMul", "'p','v3'", "o3", "") VIEW("o3", "o", "2,8,12,16"), "Attention", .scale = 1},

    {SCORES NODE("Max", "'s','zero'", "x", "") SOFTMAX("x") MIX("p", "v"), "Transpose MatMul Max Softmax MatMul"},
    {SCORES SOFTMAX("s") MIX("p", "v1"), "Transpose MatMul Softmax MatMul"},
    {SCORES SOFTMAX("s") MIX("p", "v"), "Transpose MatMul Softmax MatMul", ",'p']"},
    {SCORES NODE("Softmax", "'s'", "p", "'axis':2") MIX("p", "v"), "Transpose MatMul Softmax MatMul"},
    {SCORES NODE("Relu", "'s'", "x", "") SOFTMAX("x") MIX("p", "v"), "Transpose MatMul Relu Softmax MatMul"},
    {SCORES NODE("Add", "'s','bias'", "x", "") NODE("Mul", "'x','quarter'", "y", "") SOFTMAX("y") MIX("p", "v"), "Transpose MatMul Add Mul Softmax MatMul"},
    {SCORES NODE("Where", "'flags','s','zero'", "x", "") SOFTMAX("x") MIX("p", "v"), "Transpose MatMul Where Softmax MatMul"},
    {SCORES SOFTMAX("s") MIX("p", "v"), "Transpose MatMul Softmax MatMul", "],'scopes':{'':{'cube':{'m':[16,16],'k':[16,16],'n':[16,16]}}}"},
};
/* clang-format on */

#define INPUT(name, dtype, shape) "{'name':'" name "','dtype':'" dtype "','shape':[" shape "]}"
#define NUMBER(name, value) "{'name':'" name "','dtype':'float16','shape':[],'values':[" #value "]}"

START_TEST(becomes_one_node_only_where_that_computes_the_same)
{
    const tw_bound_graph *graph = test_bound_graph(
        "{'inputs':[%s,%s,%s,%s,%s,%s,%s,%s,%s],'constants':[%s,%s,%s,%s,%s],'nodes':[%s{'op':'Identity','inputs':['o']"
        ",'"
        "outputs':['out']}],'outputs':['out'%s}",
        INPUT("q", "float16", "2,8,12,16"), INPUT("k", "float16", "2,8,24,16"), INPUT("v", "float16", "2,8,24,16"),
        INPUT("k2", "float16", "2,2,24,16"), INPUT("v2", "float16", "2,2,24,16"), INPUT("bias", "float16", "2,1,12,24"),
        INPUT("k1", "float16", "2,1,24,16"), INPUT("v1", "float16", "2,1,24,16"), INPUT("flags", "bool", "12,24"),
        NUMBER("quarter", 0.25), NUMBER("half", 0.5), NUMBER("four", 4), NUMBER("zero", 0), NUMBER("never", -65504),
        cases[_i].nodes, cases[_i].more ? cases[_i].more : "]");
    tw_bytes operators = {0};
    for (const tw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->op != TW_OP_RESHAPE)
            tw_bytes_printf(&operators, "%s%s", operators.size ? " " : "", node->op_name);
        if (node->op != TW_OP_ATTENTION)
            continue;
        ck_assert_double_eq(tw_node_float(node, "scale", 0), cases[_i].scale);
        ck_assert_double_eq(tw_node_float(node, "softcap", 0), cases[_i].softcap);
        ck_assert_int_eq(tw_node_input(graph, node, 1)->shape.dims[1], strstr(cases[_i].nodes, "k1")   ? 1
                                                                       : strstr(cases[_i].nodes, "k2") ? 2
                                                                                                       : 8);
        ck_assert_double_eq(tw_node_macs(graph, node), 2 * 8 * 12 * 24 * 32);
    }
    ck_assert_str_eq(tw_bytes_finish(&operators, test_arena), cases[_i].operators);
    tw_shape_string shape = tw_shape_text(&graph->values[graph->outputs[0]].tensor.shape);
    ck_assert_str_eq(shape.text, "[2, 8, 12, 16]");
}

TW_SUITE(find_attention)
{
    tcase_add_loop_test(tests, becomes_one_node_only_where_that_computes_the_same, 0, TW_COUNT(cases));
}
