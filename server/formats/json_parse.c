/* Bytes to a cJSON tree, refusing first what cJSON would accept and then misread. */
#include "server/formats/json_read.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "tiling/core/bytes.h"

/* cJSON's allocator is global and takes no argument, so the arena of the parse in progress travels by thread. */
static _Thread_local tw_arena *parse_arena;

static void *allocate(size_t size)
{
    return parse_arena ? tw_arena_alloc(parse_arena, size, 1) : malloc(size);
}

static void release(void *memory)
{
    if (!parse_arena)
        free(memory);
}

static void install_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

static tw_status fail_at(const char *text, const char *place, const char *cause, tw_error *err)
{
    size_t line = 1, column = 1;
    for (const char *at = text; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return tw_fail(err, TW_MALFORMED, "not valid JSON at line %zu, column %zu: %s", line, column, cause);
}

/* Moves `*at` from an opening quote to the closing one. Returns what is wrong, or NULL. */
static const char *scan_string(const char **at)
{
    for (++*at; **at != '"'; ++*at) {
        if ((unsigned char)**at < ' ')
            return **at ? "a string holds a raw control character; escape it" : "a string is not closed";
        if (**at != '\\' || (*at)[1] == '\0')
            continue;
        if (*++*at != 'u')
            continue;
        for (int i = 1; i <= 4; i++) {
            if (!isxdigit((unsigned char)(*at)[i]))
                return "\\u needs four hexadecimal digits";
        }
        if (strncmp(*at, "u0000", 5) == 0)
            return "a string may not hold \\u0000";
    }
    return NULL;
}

static tw_status scan(const char *text, size_t size, tw_error *err)
{
    const uint8_t *invalid = u8_check((const uint8_t *)text, size);
    if (invalid)
        return fail_at(text, (const char *)invalid, "the text is not UTF-8", err);
    size_t depth = 0, values = 0;
    for (const char *at = text; at < text + size; at++) {
        const char *fault = NULL;
        switch (*at) {
        case '"':
            fault = scan_string(&at);
            break;
        case '[':
        case '{':
            values++;
            if (++depth > TW_JSON_MAX_DEPTH)
                fault = "nested more than 64 levels deep";
            break;
        case ']':
        case '}':
            depth -= depth > 0;
            break;
        case ',':
            values++;
            break;
        case '\0':
            fault = "a NUL byte; the text must be UTF-8";
            break;
        default:
            break;
        }
        if (fault)
            return fail_at(text, at, fault, err);
    }
    if (values > TW_JSON_MAX_VALUES)
        return tw_fail(err, TW_TOO_LARGE, "a JSON document holds at most %d values", TW_JSON_MAX_VALUES);
    return TW_OK;
}

static const char *describe_syntax_error(const char *place)
{
    if (strncmp(place, "NaN", 3) == 0 || strncmp(place + (*place == '-'), "Infinity", 8) == 0)
        return "JSON has no NaN or Infinity; a number must be finite";
    return *place ? "unexpected text" : "it ends too early";
}

tw_status tw_json_parse(tw_arena *arena, const char *text, size_t size, const cJSON **out_json, tw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    assert(text[size] == '\0');
    TW_TRY(scan(text, size, err));

    pthread_once(&once, install_allocator);
    const char *end = text;
    parse_arena = arena;
    *out_json = cJSON_ParseWithLengthOpts(text, size + 1, &end, true);
    parse_arena = NULL;
    return *out_json ? TW_OK : fail_at(text, end, describe_syntax_error(end), err);
}

static size_t bare_number_size(const char *at)
{
    for (const char *const *word = TW_KEYS("NaN", "Infinity", "-Infinity"); *word; word++) {
        if (*at == **word && strncmp(at, *word, strlen(*word)) == 0)
            return strlen(*word);
    }
    return 0;
}

tw_status tw_json_parse_python(tw_arena *arena, const char *text, size_t size, const cJSON **out_json, tw_error *err)
{
    if (!strstr(text, "NaN") && !strstr(text, "Infinity"))
        return tw_json_parse(arena, text, size, out_json, err);
    tw_bytes strict = {0};
    const char *copied = text;
    bool is_in_string = false;
    for (const char *at = text; *at; at++) {
        size_t bare = is_in_string ? 0 : bare_number_size(at);
        if (bare > 0) {
            tw_bytes_append(&strict, copied, (size_t)(at - copied));
            tw_bytes_puts(&strict, "null");
            copied = at + bare;
            at = copied - 1;
        } else if (*at == '\\' && at[1]) {
            at++;
        } else {
            is_in_string ^= *at == '"';
        }
    }
    tw_bytes_puts(&strict, copied);
    tw_status status =
        strict.failed ? tw_fail_memory(err) : tw_json_parse(arena, strict.data, strict.size, out_json, err);
    tw_bytes_deinit(&strict);
    return status;
}
