#include "server/cli/tune/invocation.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "server/formats/config_json.h"
#include "tiling/config/text.h"
#include "tiling/core/suggest.h"

typedef struct {
    const char *name, *variable, *text;
} value;

/* Running out of memory is sticky. */
typedef struct {
    tw_arena *arena;
    TW_LIST(value) values; /* Where two share a name, the first counts. */
    const char *warning;
    bool failed;
} builder;

static void add_value(builder *b, const char *name, const char *variable, const char *text)
{
    value *added = name && variable && text ? TW_PUSH(b->arena, &b->values) : NULL;
    if (added)
        *added = (value){name, variable, text};
    b->failed |= !added;
}

static bool sets_variable(const builder *b, const char *name, size_t length)
{
    for (const value *each = b->values.items; each && each < b->values.items + b->values.count; each++) {
        if (strncmp(each->variable, name, length) == 0 && each->variable[length] == '\0')
            return true;
    }
    return false;
}

/* "cube.m.0" gives TW_CUBE_M_0. Beside a parameter "N", which sorts first, "n" gives TW_n. */
static const char *variable_of(const builder *b, const char *name)
{
    char *as_spelt = tw_arena_printf(b->arena, "TW_%s", name), *upper = tw_arena_printf(b->arena, "TW_%s", name);
    if (!as_spelt || !upper)
        return NULL;
    for (size_t i = 0; upper[i]; i++) {
        if (!isalnum((unsigned char)upper[i]))
            as_spelt[i] = '_';
        upper[i] = (char)toupper((unsigned char)as_spelt[i]);
    }
    return sets_variable(b, upper, strlen(upper)) ? as_spelt : upper;
}

/* A string is itself, and a list is its items with commas between. */
static const char *plain_text(tw_arena *arena, const cJSON *json)
{
    if (cJSON_IsString(json))
        return json->valuestring;
    const char *text = tw_json_text(arena, json);
    return text && cJSON_IsArray(json) ? tw_arena_strndup(arena, text + 1, strlen(text) - 2) : text;
}

static void add_members(builder *b, const char *prefix, const cJSON *parent)
{
    int index = 0;
    for (const cJSON *json = parent->child; json && !b->failed; json = json->next, index++) {
        const char *name = json->string ? tw_arena_printf(b->arena, "%s%s%s", prefix, *prefix ? "." : "", json->string)
                                        : tw_arena_printf(b->arena, "%s.%d", prefix, index);
        add_value(b, name, name ? variable_of(b, name) : NULL, plain_text(b->arena, json));
        add_members(b, name, json);
    }
}

static const value *find_value(const builder *b, const char *name, size_t length)
{
    for (size_t i = 0; i < b->values.count; i++) {
        const value *each = &b->values.items[i];
        if (strncmp(each->name, name, length) == 0 && each->name[length] == '\0')
            return each;
    }
    return NULL;
}

static void check_spelling(builder *b, const char *name, size_t length)
{
    tw_suggestion suggestion = {.wanted = tw_arena_strndup(b->arena, name, length)};
    for (size_t i = 0; suggestion.wanted && i < b->values.count; i++)
        tw_suggestion_offer(&suggestion, b->values.items[i].name);
    if (length > 2 && tw_suggestion_is_close(&suggestion))
        b->warning = tw_arena_printf(b->arena, "{%s} is no placeholder and stays as it is; did you mean {%s}?",
                                     suggestion.wanted, suggestion.nearest);
}

/* Other braces stay, since awk, JSON and a shell's ${NAME} have them too. What is put in is not read again. */
static char *fill_in(builder *b, const char *word)
{
    tw_bytes text = {0};
    for (const char *c = word; *c; c++) {
        size_t length = *c == '{' && (c == word || c[-1] != '$') ? strcspn(c + 1, "{}") : 0;
        bool is_braced = length > 0 && c[length + 1] == '}';
        const value *found = is_braced ? find_value(b, c + 1, length) : NULL;
        if (found) {
            tw_bytes_puts(&text, found->text);
            c += length + 1;
            continue;
        }
        if (is_braced)
            check_spelling(b, c + 1, length);
        tw_bytes_append(&text, c, 1);
    }
    char *filled = tw_bytes_finish(&text, b->arena);
    b->failed |= !filled;
    return filled;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static char **build_environment(builder *b)
{
    static const char token[] = "TILEWRIGHT_TOKEN="; /* A benchmark has no use for it, and may log its environment. */
    char **environment = TW_NEW(b->arena, char *, count_words(environ) + b->values.count + 1), **next = environment;
    if (!environment)
        return NULL;
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, token, sizeof token - 1) != 0 && !sets_variable(b, *entry, strcspn(*entry, "=")))
            *next++ = *entry;
    }
    for (size_t i = 0; i < b->values.count; i++) {
        if (!(*next++ = tw_arena_printf(b->arena, "%s=%s", b->values.items[i].variable, b->values.items[i].text)))
            return NULL;
    }
    return environment;
}

tw_status tw_invocation_build(tw_arena *arena, char *const *command, const tw_trial_facts *trial,
                              tw_invocation *out_invocation, tw_error *err)
{
    builder b = {arena};
    const char *config_text = tw_json_text(arena, trial->config);
    add_members(&b, "", trial->config);
    add_value(&b, "config", "TILEWRIGHT_CONFIG", config_text);
    add_value(&b, "trial", "TILEWRIGHT_TRIAL", trial->id);
    if (trial->definition) {
        tw_config config;
        tw_bytes python = {0};
        TW_TRY(tw_config_read(trial->config, &config, err));
        tw_config_print_python(&config, &python);
        add_value(&b, "python", "TILEWRIGHT_PYTHON", tw_bytes_finish(&python, arena));
        add_value(&b, "workload", "TILEWRIGHT_WORKLOAD", trial->definition);
    }
    if (trial->kernel)
        add_value(&b, "kernel", "TILEWRIGHT_KERNEL", trial->kernel);
    if (trial->is_simulated)
        add_value(&b, "simulated", "TILEWRIGHT_SIMULATED", "1");
    char **argv = TW_NEW(arena, char *, count_words(command) + 1);
    for (size_t i = 0; argv && command[i]; i++)
        argv[i] = fill_in(&b, command[i]);
    *out_invocation = (tw_invocation){argv, build_environment(&b), config_text, b.warning};
    return b.failed || !argv || !out_invocation->environment ? tw_fail_memory(err) : TW_OK;
}
