#include "server/formats/model_quant.h"

#include <string.h>
#include <strings.h>

#include "server/formats/json_read.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/quantized.h"

/* `activation_bits` is 16 where only the weights are quantised. */
static tw_quant_scheme integer_scheme(double weight_bits, double activation_bits)
{
    static const int bits[][2] = {[TW_W8A8] = {8, 8}, [TW_W8A16] = {8, 16}, [TW_W4A16] = {4, 16}, [TW_W4A8] = {4, 8}};
    for (size_t scheme = TW_W8A8; scheme < TW_COUNT(bits); scheme++) {
        if (weight_bits == bits[scheme][0] && activation_bits == bits[scheme][1])
            return (tw_quant_scheme)scheme;
    }
    return TW_UNQUANTIZED;
}

static tw_quant_scheme by_bits(const cJSON *block)
{
    return integer_scheme(tw_json_number(block, tw_json_get(block, "bits") ? "bits" : "w_bit"), 16);
}

static tw_quant_scheme by_load_flags(const cJSON *block)
{
    if (cJSON_IsTrue(tw_json_get(block, "load_in_4bit")))
        return TW_W4A16;
    return cJSON_IsTrue(tw_json_get(block, "load_in_8bit")) ? TW_W8A8 : TW_UNQUANTIZED;
}

static tw_quant_scheme group_scheme(const cJSON *group)
{
    const cJSON *weights = tw_json_get(group, "weights"), *activations = tw_json_get(group, "input_activations");
    double bits = tw_json_number(weights, "num_bits");
    bool is_float = strcmp(tw_json_text_or(weights, "type", "int"), "float") == 0;
    if (activations && is_float != (strcmp(tw_json_text_or(activations, "type", "int"), "float") == 0))
        return TW_UNQUANTIZED;
    if (!is_float)
        return integer_scheme(bits, activations ? tw_json_number(activations, "num_bits") : 16);
    if (bits != 8 || !activations)
        return TW_UNQUANTIZED;
    return tw_json_number(weights, "group_size") == TW_MX_GROUP ? TW_MXFP8 : TW_FP8;
}

/* Groups of layers may differ, and then no one scheme is theirs. */
static tw_quant_scheme by_groups(const cJSON *block)
{
    const cJSON *groups = tw_json_get(block, "config_groups"), *group;
    tw_quant_scheme scheme = group_scheme(groups ? groups->child : NULL);
    cJSON_ArrayForEach(group, groups) {
        if (group_scheme(group) != scheme)
            return TW_UNQUANTIZED;
    }
    return scheme;
}

/* Such as "fp8", and msModelSlim's "w8a8_dynamic". */
static tw_quant_scheme by_name(const char *method)
{
    for (int scheme = TW_W8A8; scheme < TW_QUANT_SCHEME_COUNT; scheme++) {
        size_t length = strlen(tw_quant_scheme_names[scheme]);
        if (strncasecmp(method, tw_quant_scheme_names[scheme], length) == 0 &&
            (!method[length] || strcasecmp(method + length, "_dynamic") == 0))
            return (tw_quant_scheme)scheme;
    }
    return strcmp(method, "fbgemm_fp8") == 0 ? TW_FP8 : TW_UNQUANTIZED;
}

const char *tw_model_quant_read(const cJSON *config, tw_quant_scheme *out_scheme)
{
    static const struct {
        const char *method;
        tw_quant_scheme (*read)(const cJSON *block);
    } readers[] = {
        {"awq", by_bits},
        {"gptq", by_bits},
        {"auto-round", by_bits},
        {"bitsandbytes", by_load_flags},
        {"compressed-tensors", by_groups},
    };
    const cJSON *block = tw_json_get(config, "quantization_config");
    const char *method = tw_json_text_or(config, "quantize", block ? "by an unnamed method" : NULL);
    method = tw_json_text_or(block, "quant_method", method);
    *out_scheme = method ? by_name(method) : TW_UNQUANTIZED;
    for (size_t i = 0; method && i < TW_COUNT(readers); i++) {
        if (strcasecmp(method, readers[i].method) == 0)
            *out_scheme = readers[i].read(block);
    }
    return method;
}
