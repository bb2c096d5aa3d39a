#include "server/cli/pypto/diff.h"

#include <string.h>

enum { CONTEXT_LINES = 3 };

static size_t line_start(const char *text, size_t at)
{
    while (at > 0 && text[at - 1] != '\n')
        at--;
    return at;
}

/* Past its newline. */
static size_t line_end(const char *text, size_t at)
{
    at += strcspn(text + at, "\n");
    return at + (text[at] == '\n');
}

static size_t lines_down(const char *text, size_t at, int count)
{
    for (int i = 0; i < count; i++)
        at = line_end(text, at);
    return at;
}

static long count_lines(const char *text, size_t start, size_t end)
{
    long count = 0;
    for (; start < end; start = line_end(text, start))
        count++;
    return count;
}

static void apply_between(const char *old, size_t start, size_t end, const tw_edit *edits, size_t count, tw_bytes *out)
{
    for (const tw_edit *edit = edits; edit < edits + count; start = edit++->end) {
        tw_bytes_append(out, old + start, edit->start - start);
        tw_bytes_puts(out, edit->text);
    }
    tw_bytes_append(out, old + start, end - start);
}

void tw_edits_apply(const char *old, const tw_edit *edits, size_t count, tw_bytes *out)
{
    apply_between(old, 0, strlen(old), edits, count, out);
}

/* Gives how many there were. */
static long put_lines(tw_bytes *out, char mark, const char *text, size_t start, size_t end)
{
    for (size_t at = start, next; at < end; at = next) {
        next = line_end(text, at);
        tw_bytes_append(out, &mark, 1);
        tw_bytes_append(out, text + at, next - at);
        tw_bytes_puts(out, text[next - 1] == '\n' ? "" : "\n\\ No newline at end of file\n");
    }
    return count_lines(text, start, end);
}

/* How many edits follow each other with no more than this many whole lines between. */
static size_t count_close(const char *old, const tw_edit *edits, size_t count, int gap)
{
    size_t close = 1;
    while (close < count && line_start(old, edits[close].start) <= lines_down(old, edits[close - 1].end, gap + 1))
        close++;
    return close;
}

/* `growth` is the lines that earlier hunks have added. */
static void put_hunk(const char *old, const tw_edit *edits, size_t count, long *growth, tw_bytes *out)
{
    size_t first = line_start(old, edits[0].start), end = lines_down(old, edits[count - 1].end, CONTEXT_LINES + 1);
    for (int i = 0; i < CONTEXT_LINES && first > 0; i++)
        first = line_start(old, first - 1);
    tw_bytes body = {0}, changed = {0};
    size_t at = first;
    long added = 0;
    for (size_t i = 0, run; i < count; i += run) {
        run = count_close(old, edits + i, count - i, 0);
        size_t start = line_start(old, edits[i].start);
        put_lines(&body, ' ', old, at, start);
        at = line_end(old, edits[i + run - 1].end);
        tw_bytes_clear(&changed);
        apply_between(old, start, at, edits + i, run, &changed);
        added -= put_lines(&body, '-', old, start, at);
        added += put_lines(&body, '+', changed.data, 0, changed.size);
        body.failed |= changed.failed;
    }
    put_lines(&body, ' ', old, at, end);
    long line = count_lines(old, 0, first) + 1, length = count_lines(old, first, end);
    tw_bytes_printf(out, "@@ -%ld,%ld +%ld,%ld @@\n", line, length, line + *growth, length + added);
    tw_bytes_append(out, body.data, body.size);
    out->failed |= body.failed;
    *growth += added;
    tw_bytes_deinit(&body);
    tw_bytes_deinit(&changed);
}

void tw_edits_put_diff(const char *name, const char *old, const tw_edit *edits, size_t count, tw_bytes *out)
{
    const char *ending = strchr(name, ' ') ? "\t" : ""; /* Or patch would take the name to end at the space. */
    tw_bytes_printf(out, "--- a/%s%s\n+++ b/%s%s\n", name, ending, name, ending);
    long growth = 0;
    for (size_t i = 0, run; i < count; i += run) {
        run = count_close(old, edits + i, count - i, 2 * CONTEXT_LINES);
        put_hunk(old, edits + i, run, &growth, out);
    }
}
