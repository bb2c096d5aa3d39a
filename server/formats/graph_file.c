#include "server/formats/graph_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "server/formats/graph_json.h"
#include "server/formats/onnx.h"

typedef struct {
    FILE *file;
    char chunk[32 << 10];
    size_t size; /* Of what `chunk` holds. */
} source;

static tw_status read_chunk(source *in, tw_error *err)
{
    in->size = fread(in->chunk, 1, sizeof in->chunk, in->file);
    return ferror(in->file) ? tw_fail(err, TW_INVALID, "cannot read the file: %s", strerror(errno)) : TW_OK;
}

/* By its contents; but a ".json" file that is neither gets JSON's account of what is wrong. */
static bool is_json(const char *path, const char *start, size_t size)
{
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".json") == 0)
        return size > 0 && start[0] != TW_ONNX_FIRST_BYTE;
    size_t i = size >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (i < size && start[i] && strchr(" \t\r\n", start[i]))
        i++;
    /* UTF-16's byte-order marks too, so that the JSON parser can name the cause. */
    return i < size && start[i] && strchr("{[\xFF\xFE", start[i]);
}

static tw_status gather_text(source *in, tw_bytes *text, tw_error *err)
{
    while (in->size > 0) {
        if (text->size + in->size > (size_t)TW_MAX_GRAPH_JSON_BYTES)
            return tw_fail(err, TW_TOO_LARGE, "a JSON graph may have at most %lld MiB",
                           (long long)(TW_MAX_GRAPH_JSON_BYTES >> 20));
        tw_bytes_append(text, in->chunk, in->size);
        TW_TRY(read_chunk(in, err));
    }
    return text->failed ? tw_fail_memory(err) : TW_OK;
}

static tw_status read_json(tw_arena *arena, source *in, const tw_graph **out_graph, tw_error *err)
{
    tw_bytes text = {0};
    const cJSON *json = NULL;
    tw_status status = gather_text(in, &text, err);
    if (status == TW_OK)
        status = tw_json_parse(arena, text.data, text.size, &json, err);
    tw_bytes_deinit(&text);
    return status == TW_OK ? tw_graph_read(arena, json, out_graph, err) : status;
}

static tw_status sift(source *in, tw_onnx_sieve *sieve, tw_error *err)
{
    struct stat info;
    bool can_seek = fstat(fileno(in->file), &info) == 0 && S_ISREG(info.st_mode);
    while (in->size > 0) {
        TW_TRY(tw_onnx_feed(sieve, in->chunk, in->size, err));
        /* Never past the end, where a seek would hide that the file is cut short. */
        uint64_t skipped = can_seek ? tw_onnx_skip(sieve, (uint64_t)tw_max(info.st_size - ftello(in->file), 0)) : 0;
        if (skipped > 0 && fseeko(in->file, (off_t)skipped, SEEK_CUR) != 0)
            return tw_fail(err, TW_INVALID, "cannot seek in the file: %s", strerror(errno));
        TW_TRY(read_chunk(in, err));
    }
    return TW_OK;
}

static tw_status read_onnx(tw_arena *arena, source *in, const tw_graph **out_graph, tw_error *err)
{
    tw_onnx_sieve *sieve = tw_onnx_open();
    tw_status status = sieve ? sift(in, sieve, err) : tw_fail_memory(err);
    if (status == TW_OK)
        status = tw_onnx_finish(sieve, arena, out_graph, err);
    tw_onnx_close(sieve);
    return status;
}

const tw_graph *tw_graph_renamed(tw_arena *arena, const tw_graph *graph, const char *name)
{
    tw_graph *renamed = name ? tw_arena_copy(arena, graph, 1, sizeof *graph) : NULL;
    if (renamed)
        renamed->name = name;
    return renamed;
}

tw_status tw_graph_file_read(tw_arena *arena, const char *path, const tw_graph **out_graph, tw_error *err)
{
    source in = {fopen(path, "rbe")};
    if (!in.file)
        return tw_fail(err, TW_NOT_FOUND, "cannot open %.400s: %s", path, strerror(errno));
    tw_status status = read_chunk(&in, err);
    if (status == TW_OK)
        status = (is_json(path, in.chunk, in.size) ? read_json : read_onnx)(arena, &in, out_graph, err);
    (void)fclose(in.file);
    if (status != TW_OK || (*out_graph)->name)
        return status;
    const char *name = basename(path), *extension = strrchr(name, '.');
    size_t length = extension && extension > name ? (size_t)(extension - name) : strlen(name);
    *out_graph = tw_graph_renamed(arena, *out_graph, tw_arena_strndup(arena, name, length));
    return *out_graph ? TW_OK : tw_fail_memory(err);
}
