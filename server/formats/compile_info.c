#include "server/formats/compile_info.h"

#include <string.h>
#include <strings.h>

#include "platform/catalogue.h"
#include "platform/figures.h"
#include "tiling/core/arithmetic.h"

static const struct {
    const char *key;
    tw_figure figure;
} figure_keys[] = {
    {"cube_core_cnt", TW_FIGURE_CUBE_CORES},  {"vector_core_cnt", TW_FIGURE_VECTOR_CORES},
    {"UB_SIZE", TW_FIGURE_BUFFERS + TW_UB},   {"L1_SIZE", TW_FIGURE_BUFFERS + TW_L1},
    {"L0A_SIZE", TW_FIGURE_BUFFERS + TW_L0A}, {"L0B_SIZE", TW_FIGURE_BUFFERS + TW_L0B},
    {"L0C_SIZE", TW_FIGURE_BUFFERS + TW_L0C}, {"BT_SIZE", TW_FIGURE_BUFFERS + TW_BT},
    {"L2_SIZE", TW_FIGURE_BUFFERS + TW_L2},
};

/* Leaves the target as it was if the key is absent. */
static tw_status read_figure(const cJSON *hardware, const char *key, tw_figure figure, tw_target *target, tw_error *err)
{
    int64_t value = -1;
    TW_TRY(tw_json_field_int(hardware, key, TW_OPTIONAL, tw_figure_is_needed(figure), UINT32_MAX, &value, err));
    return value < 0 ? TW_OK : tw_at_key(tw_figure_set(target, figure, (double)value, err), key, err);
}

static tw_status read_figures(const cJSON *hardware, tw_target *target, tw_error *err)
{
    const char *core_types = "AICore";
    TW_TRY(tw_json_field_string(hardware, "core_type_list", TW_OPTIONAL, TW_MAX_PLATFORM_NAME, &core_types, err));
    bool has_core_num = tw_json_get(hardware, "CORE_NUM") != NULL;
    TW_TRY(read_figure(hardware, "CORE_NUM", TW_FIGURE_CUBE_CORES, target, err));
    int64_t cores = target->cube_cores;
    if (has_core_num)
        target->vector_cores = 2 * cores;
    for (size_t i = 0; i < TW_COUNT(figure_keys); i++)
        TW_TRY(read_figure(hardware, figure_keys[i].key, figure_keys[i].figure, target, err));
    /* CANN counts the two kinds of core apart only under exactly this list. */
    if (has_core_num && strcmp(core_types, "CubeCore,VectorCore") != 0)
        target->cube_cores = target->vector_cores = cores;
    return TW_OK;
}

/* The chip whose figures fill in what hardware_info leaves out. `soc` names a chip or a family. */
static tw_status stand_in_for(const char *soc, tw_platform *out_platform, tw_error *err)
{
    if (tw_catalogue_get(soc, out_platform))
        return TW_OK;
    int64_t arch = tw_catalogue_family_arch(soc);
    if (arch == 0)
        return tw_fail(err, TW_INVALID,
                       "\"%s\" is neither a built-in chip nor a family such as Ascend950, Ascend910B or Ascend910_93",
                       soc);
    TW_TRY(tw_catalogue_find(arch == 3510 ? "Ascend950PR_9579" : "Ascend910B1", out_platform, err));
    tw_target *target = &out_platform->target;
    if (arch == 3510) {
        /* The defaults of CANN's own operator tests. */
        target->cube_cores = target->vector_cores = 64;
        target->buffer_bytes[TW_UB] = TW_KIB(256);
        target->buffer_bytes[TW_L0C] = TW_KIB(128);
        target->buffer_bytes[TW_L2] = TW_MIB(32);
    }
    TW_TRY(tw_platform_set_name(out_platform, soc, err));
    return tw_figure_set(target, TW_FIGURE_ARCH, (double)arch, err);
}

static tw_status read_hardware(const cJSON *hardware, const tw_platform *platform, tw_platform *out_platform,
                               tw_error *err)
{
    if (!cJSON_IsObject(hardware))
        return tw_fail(err, TW_INVALID, "expected an object, such as {\"CORE_NUM\": 64, \"UB_SIZE\": 262144}");
    const char *soc = NULL;
    TW_TRY(tw_json_field_string(hardware, "socVersion", TW_OPTIONAL, TW_MAX_PLATFORM_NAME, &soc, err));
    if (soc && platform && !platform->is_external && strcasecmp(soc, platform->name) == 0)
        soc = NULL; /* It may be a user's own chip, which the catalogue does not know. */
    TW_TRY(tw_at_key(stand_in_for(soc ? soc : "Ascend950", out_platform, err), "socVersion", err));
    if (platform && !platform->is_external) {
        int64_t arch = soc ? out_platform->target.arch : platform->target.arch;
        *out_platform = *platform;
        TW_TRY(tw_figure_set(&out_platform->target, TW_FIGURE_ARCH, (double)arch, err));
    }
    return read_figures(hardware, &out_platform->target, err);
}

tw_status tw_compile_info_read(const cJSON *json, const tw_platform *platform, tw_platform *out_platform, tw_error *err)
{
    if (!cJSON_IsObject(json))
        return tw_fail(err, TW_INVALID, "expected an object, such as {\"hardware_info\": {\"CORE_NUM\": 64}}");
    const cJSON *hardware = tw_json_get(json, "hardware_info");
    if (hardware)
        return tw_at_key(read_hardware(hardware, platform, out_platform, err), "hardware_info", err);
    if (!platform)
        return tw_fail(err, TW_INVALID,
                       "the compile info has no \"hardware_info\", so the request needs a \"platform\"");
    *out_platform = *platform;
    return TW_OK;
}
