#include "platform/ini.h"

#include <ini.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "platform/catalogue.h"
#include "platform/figures.h"

typedef enum { SOC_VERSION, FAMILY, AI_CORES, DDR_RATE, L2_RATE, UB_SIZE, FIRST_OTHER } key_index;

/* The keys that we read. Names repeat across sections with other meanings, so a key is both. */
static const struct {
    const char *section, *name;
    tw_figure figure;
} keys[] = {
    [SOC_VERSION] = {"version", "SoC_version", TW_FIGURE_COUNT},
    [FAMILY] = {"version", "Short_SoC_version", TW_FIGURE_COUNT},
    /* It comes first, so that cube_core_cnt overrides it. */
    [AI_CORES] = {"SoCInfo", "ai_core_cnt", TW_FIGURE_CUBE_CORES},
    /* Rates for one core, which become the chip's bandwidths once the cores and the clock are known. */
    [DDR_RATE] = {"AICoreMemoryRates", "ddr_rate", TW_FIGURE_HBM_BANDWIDTH},
    [L2_RATE] = {"AICoreMemoryRates", "l2_rate", TW_FIGURE_L2_BANDWIDTH},
    [UB_SIZE] = {"AICoreSpec", "ub_size", TW_FIGURE_BUFFERS + TW_UB},
    [FIRST_OTHER] = {"version", "NpuArch", TW_FIGURE_ARCH},
    {"SoCInfo", "cube_core_cnt", TW_FIGURE_CUBE_CORES},
    {"SoCInfo", "vector_core_cnt", TW_FIGURE_VECTOR_CORES},
    {"SoCInfo", "memory_size", TW_FIGURE_MEMORY},
    {"SoCInfo", "l2_size", TW_FIGURE_BUFFERS + TW_L2},
    {"AICoreSpec", "cube_freq", TW_FIGURE_CLOCK},
    {"AICoreSpec", "l1_size", TW_FIGURE_BUFFERS + TW_L1},
    {"AICoreSpec", "l0_a_size", TW_FIGURE_BUFFERS + TW_L0A},
    {"AICoreSpec", "l0_b_size", TW_FIGURE_BUFFERS + TW_L0B},
    {"AICoreSpec", "l0_c_size", TW_FIGURE_BUFFERS + TW_L0C},
    {"AICoreSpec", "bt_size", TW_FIGURE_BUFFERS + TW_BT},
    {"AICoreSpec", "fb0_size", TW_FIGURE_BUFFERS + TW_FB},
    {"AICoreMemoryRates", "l1_to_l0_a_rate", TW_FIGURE_L0A_RATE},
    {"AICoreMemoryRates", "l1_to_l0_b_rate", TW_FIGURE_L0B_RATE},
};

#define KEY_COUNT (sizeof keys / sizeof *keys)

typedef struct {
    const char *next, *end;
    int line;
    bool has_section;
    struct {
        char text[TW_MAX_PLATFORM_NAME + 1];
        int line; /* 0 if the key is absent. */
    } values[KEY_COUNT];
    tw_status status;
    tw_error *err;
} reader;

/* Debian's inih takes its settings from globals. */
static void configure_inih(void)
{
    ini_max_line = TW_MAX_INI_LINE + 3;
    ini_allow_multiline = false;
    ini_allow_no_value = true;
    ini_inline_comment_prefixes = ini_start_comment_prefixes;
}

/* With its ending, which is LF, CRLF or CR. */
static size_t line_length(const char *start, const char *end)
{
    const char *c = start;
    while (c < end && *c != '\r' && *c != '\n')
        c++;
    c += c < end && *c == '\r';
    c += c < end && *c == '\n';
    return (size_t)(c - start);
}

/* As fgets, but it counts lines, and stops at the first failure. */
static char *next_line(char *buffer, int capacity, void *context)
{
    reader *ini = context;
    if (ini->status != TW_OK || ini->next == ini->end)
        return NULL;
    size_t length = line_length(ini->next, ini->end);
    ini->line++;
    if (length >= (size_t)capacity)
        ini->status =
            tw_fail(ini->err, TW_MALFORMED, "line %d: a line has at most %d bytes", ini->line, TW_MAX_INI_LINE);
    else if (memchr(ini->next, '\0', length))
        ini->status =
            tw_fail(ini->err, TW_MALFORMED, "line %d: a NUL byte; save the file as ASCII or UTF-8 text", ini->line);
    if (ini->status != TW_OK)
        return NULL;
    memcpy(buffer, ini->next, length);
    buffer[length] = '\0';
    ini->next += length;
    return buffer;
}

static tw_status keep_value(reader *ini, size_t key, const char *value)
{
    const char *name = keys[key].name;
    if (!value)
        return tw_fail(ini->err, TW_MALFORMED, "line %d: expected \"=\" after %s", ini->line, name);
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0]) {
        value++;
        length -= 2;
    }
    char text[sizeof ini->values[key].text] = "";
    if (length == 0)
        return TW_OK;
    if (length >= sizeof text)
        return tw_fail(ini->err, TW_INVALID, "line %d: the value of %s is over %zu bytes", ini->line, name,
                       sizeof text - 1);
    memcpy(text, value, length);
    /* CANN takes the first in silence, which is seldom what the writer of the second meant. */
    if (ini->values[key].line && strcmp(ini->values[key].text, text) != 0)
        return tw_fail(ini->err, TW_INVALID, "line %d: %s already has another value, from line %d", ini->line, name,
                       ini->values[key].line);
    memcpy(ini->values[key].text, text, sizeof text);
    ini->values[key].line = ini->line;
    return TW_OK;
}

/* Whether `text` is `word` in any letter case, with spaces before it, and with anything after a space. */
static bool starts_with_word(const char *text, const char *word)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t");
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    reader *ini = context;
    ini->has_section |= section[0] != '\0';
    for (size_t key = 0; key < KEY_COUNT; key++) {
        if (starts_with_word(section, keys[key].section) && starts_with_word(name, keys[key].name))
            ini->status = keep_value(ini, key, strpbrk(name, " \t") ? NULL : value);
    }
    return 1;
}

static tw_status read_figure(const reader *ini, size_t key, tw_target *target)
{
    const char *text = ini->values[key].text;
    char *end;
    double value = strtod(text, &end);
    tw_status status = *end || text[strspn(text, "0123456789.+-")]
                           ? tw_fail(ini->err, TW_INVALID, "expected a decimal number, not \"%s\"", text)
                           : tw_figure_set(target, keys[key].figure, value, ini->err);
    if (status != TW_OK)
        tw_error_prefix(ini->err, "line %d: [%s] %s", ini->values[key].line, keys[key].section, keys[key].name);
    return status;
}

static tw_status require(const reader *ini, key_index key)
{
    if (ini->values[key].line)
        return TW_OK;
    return tw_fail(ini->err, TW_INVALID, "the file has no %s in its [%s] section", keys[key].name, keys[key].section);
}

static tw_status read_target(const reader *ini, tw_target *target)
{
    *target = (tw_target){0};
    tw_platform_set_links(ini->values[SOC_VERSION].text, target);
    /* Older files have no NpuArch. */
    target->arch = tw_catalogue_family_arch(ini->values[FAMILY].text);
    for (size_t key = 0; key < KEY_COUNT; key++) {
        if (ini->values[key].line && keys[key].figure != TW_FIGURE_COUNT)
            TW_TRY(read_figure(ini, key, target));
    }
    if (target->cube_cores == 0)
        TW_TRY(require(ini, AI_CORES));
    TW_TRY(require(ini, UB_SIZE));

    double published = tw_catalogue_published_hbm(ini->values[SOC_VERSION].text, target->hbm_gb_per_s);
    double hbm = published > 0 ? published : tw_platform_bandwidth(target, target->hbm_gb_per_s);
    TW_TRY(tw_figure_set(target, TW_FIGURE_HBM_BANDWIDTH, hbm, ini->err));
    return tw_figure_set(target, TW_FIGURE_L2_BANDWIDTH, tw_platform_bandwidth(target, target->l2_gb_per_s), ini->err);
}

tw_status tw_platform_read_ini(const char *text, size_t size, const char *name, tw_platform *out_platform,
                               tw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_inih);
    reader ini = {.next = text, .end = text + size, .err = err};
    int bad_line = ini_parse_stream(next_line, &ini, on_pair, &ini);
    if (bad_line > 0)
        return tw_fail(err, TW_MALFORMED, "line %d: a section's name must end in \"]\"", bad_line);
    TW_TRY(ini.status);
    if (!ini.has_section)
        return tw_fail(err, TW_MALFORMED, "expected a CANN platform file, with SoC_version in a [version] section");

    *out_platform = (tw_platform){0};
    if (!name)
        TW_TRY(require(&ini, SOC_VERSION));
    TW_TRY(read_target(&ini, &out_platform->target));
    return tw_platform_set_name(out_platform, name ? name : ini.values[SOC_VERSION].text, err);
}
