#include "server/cli/tile_line.h"

#include <inttypes.h>
#include <string.h>

#include "server/cli/file.h"

enum { MAX_SCRIPT_BYTES = 16 << 20 };

/* The bytes before any comment. */
static size_t code_length(const char *line)
{
    return strcspn(line, "#\n");
}

static bool has_tile_call(const char *line)
{
    static const char setter[] = "_tile_shapes(";
    for (size_t at = 0, length = code_length(line); at < length; at++) {
        if (strncmp(line + at, setter, sizeof setter - 1) == 0)
            return true;
    }
    return false;
}

static bool leaves_bracket_open(const char *line)
{
    int depth = 0;
    for (size_t at = 0, length = code_length(line); at < length; at++)
        depth += (line[at] == '(') - (line[at] == ')');
    return depth > 0;
}

tw_status tw_find_tile_line(tw_arena *arena, const char *script, int64_t *out_line, tw_error *err)
{
    const char *line;
    size_t size;
    if (!script)
        return tw_fail(err, TW_INVALID, "give --script, whose own tile call the tuner's must follow, or --line");
    TW_TRY(tw_file_read(arena, script, MAX_SCRIPT_BYTES, &line, &size, err));
    *out_line = 0;
    for (int64_t number = 1; line; number++, line = (line = strchr(line, '\n')) ? line + 1 : NULL) {
        if (!has_tile_call(line))
            continue;
        if (*out_line > 0 && *out_line < number - 1)
            return tw_fail(err, TW_INVALID,
                           "%s sets tiles at lines %" PRId64 " and %" PRId64 "; choose one with --line", script,
                           *out_line, number);
        /* The tuner indents what it inserts like the line before. */
        if (leaves_bracket_open(line))
            return tw_fail(err, TW_INVALID,
                           "%s:%" PRId64
                           ": the tuner cannot follow a call that spans lines; put it on one, or give --line",
                           script, number);
        *out_line = number;
    }
    return *out_line > 0 ? TW_OK
                         : tw_fail(err, TW_INVALID, "%s sets no tile; give the --line before the operator", script);
}
