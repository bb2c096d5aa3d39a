#include "server/formats/user_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uniconv.h>
#include <unistr.h>
#define ZLIB_CONST
#include <zlib.h>

#include "tiling/core/arithmetic.h"

typedef struct {
    size_t offset;
    const char *magic;
    size_t magic_size;
    const char *holds; /* NULL, or text that must come soon after. */
    const char *what;
    const char *advice; /* NULL where there is only the other file to give. */
} file_kind;

#define MAGIC(offset, bytes) (offset), (bytes), sizeof(bytes) - 1
#define SAVE_AS_CSV "save the sheet as CSV UTF-8"
#define EXPORT_MODEL "export the model to ONNX, or plan its config.json"
#define UNPACK "unpack it first; only gzip is read as it is"

/* The first that fits names the file. */
static const file_kind kinds[] = {
    {MAGIC(0, "version https://git-lfs"), NULL, "a Git LFS pointer", "fetch the file itself with `git lfs pull`"},
    {MAGIC(0, "\x89PNG"), NULL, "a PNG image"},
    {MAGIC(0, "\xff\xd8\xff"), NULL, "a JPEG image"},
    {MAGIC(0, "GIF87a"), NULL, "a GIF image"},
    {MAGIC(0, "GIF89a"), NULL, "a GIF image"},
    {MAGIC(8, "WEBPVP8"), NULL, "a WebP image"},
    {MAGIC(0, "II*\0"), NULL, "a TIFF image"},
    {MAGIC(0, "MM\0*"), NULL, "a TIFF image"},
    {MAGIC(6, "\0\0\0\0\x36\0\0\0\x28\0"), NULL, "a BMP image"},
    {MAGIC(0, "<"), "<svg", "an SVG image"},
    {MAGIC(0, "%PDF-"), NULL, "a PDF document"},
    {MAGIC(0, "PK\3\4"), "xl/", "an Excel workbook", SAVE_AS_CSV},
    {MAGIC(0, "PK\3\4"), "opendocument.spreadsheet", "an OpenDocument workbook", SAVE_AS_CSV},
    {MAGIC(0, "PK\3\4"), "word/", "a Word document"},
    {MAGIC(0, "PK\3\4"), "data.pkl", "a PyTorch checkpoint", EXPORT_MODEL},
    {MAGIC(0, "PK\3\4"), NULL, "a zip archive or an Excel workbook", "unpack it, or " SAVE_AS_CSV},
    {MAGIC(0, "\xd0\xcf\x11\xe0"), NULL, "an Excel 97 workbook or another Office file", SAVE_AS_CSV},
    {MAGIC(257, "ustar"), NULL, "a tar archive", UNPACK},
    {MAGIC(0, "\x1f\x8b"), NULL, "compressed with gzip twice", "unpack it once"},
    {MAGIC(4, "1AY&SY"), NULL, "compressed with bzip2", UNPACK},
    {MAGIC(0, "\3757zXZ"), NULL, "compressed with xz", UNPACK},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), NULL, "compressed with zstd", UNPACK},
    {MAGIC(0, "7z\xbc\xaf"), NULL, "a 7-Zip archive", UNPACK},
    {MAGIC(0, "Rar!\x1a"), NULL, "a RAR archive", UNPACK},
    {MAGIC(0, "SQLite format 3\0"), NULL, "an SQLite database", "for a profile, have msprof export it as CSV"},
    {MAGIC(0, "PAR1\x15"), NULL, "a Parquet table", "save it as CSV"},
    {MAGIC(0, "GGUF"), NULL, "a GGUF model", EXPORT_MODEL},
    {MAGIC(4, "\0\0\0\0{\""), NULL, "a safetensors file, with weights but no graph", EXPORT_MODEL},
    {MAGIC(0, "\x80\2\x8a\nl\xfc"), NULL, "a PyTorch checkpoint", EXPORT_MODEL},
    {MAGIC(0, "\x80\4\x95"), NULL, "a Python pickle", EXPORT_MODEL},
    {MAGIC(0, "\x89HDF"), NULL, "an HDF5 file, such as a Keras model", EXPORT_MODEL},
    {MAGIC(4, "TFL3"), NULL, "a TensorFlow Lite model", EXPORT_MODEL},
    {MAGIC(4, "ORTM"), NULL, "a model in ONNX Runtime's own format", "give the ONNX file that it was made from"},
    {MAGIC(0, "IMOD\0"), NULL, "a compiled Ascend model", "give the ONNX file that it was made from"},
    {MAGIC(0, "\x93NUMPY"), NULL, "a NumPy array"},
    {MAGIC(0, "\177ELF"), NULL, "a program or a compiled kernel"},
    {MAGIC(0, "<"), "<html", "a web page", "download the raw file in place of its page"},
};

bool tw_file_is_gzip(const void *start, size_t size)
{
    return size >= 2 && memcmp(start, "\x1f\x8b", 2) == 0;
}

static bool is_of_kind(const char *start, size_t size, const file_kind *kind)
{
    enum { SEARCHED_BYTES = 32 << 10 };
    return size >= kind->offset + kind->magic_size &&
           memcmp(start + kind->offset, kind->magic, kind->magic_size) == 0 &&
           (!kind->holds ||
            memmem(start, (size_t)tw_min((int64_t)size, SEARCHED_BYTES), kind->holds, strlen(kind->holds)));
}

/* A model starts with its IR version, a small number in field 1. No text starts so. */
static bool is_onnx(const unsigned char *start, size_t size)
{
    return size > 2 && start[0] == 0x08 && start[1] > 0 && start[1] < 0x20;
}

tw_status tw_file_check_kind(const void *start, size_t size, const tw_file_wanted *wanted, tw_error *err)
{
    if (is_onnx(start, size))
        return wanted->takes_models
                   ? TW_OK
                   : tw_fail(err, TW_MALFORMED,
                             "this is an ONNX model, not %s; give it to `tilewright plan` or POST /graphs",
                             wanted->noun);
    for (const file_kind *kind = kinds; kind < kinds + TW_COUNT(kinds); kind++) {
        if (is_of_kind(start, size, kind))
            return tw_fail(err, TW_MALFORMED, "this is %s, not %s; %s", kind->what, wanted->noun,
                           kind->advice ? kind->advice : "check which file was meant");
    }
    return TW_OK;
}

struct tw_gunzip {
    z_stream stream;
    bool is_between_members;
    size_t size, max_size;
    tw_byte_sink *sink;
    void *context;
};

tw_gunzip *tw_gunzip_open(size_t max_size, tw_byte_sink *sink, void *context)
{
    enum { GZIP_ONLY = 16 };
    tw_gunzip *gunzip = malloc(sizeof *gunzip);
    if (!gunzip)
        return NULL;
    *gunzip = (tw_gunzip){.max_size = max_size, .sink = sink, .context = context};
    if (inflateInit2(&gunzip->stream, MAX_WBITS + GZIP_ONLY) == Z_OK)
        return gunzip;
    free(gunzip);
    return NULL;
}

tw_status tw_gunzip_feed(tw_gunzip *gunzip, const char *data, size_t size, tw_error *err)
{
    assert(size <= UINT32_MAX);
    z_stream *stream = &gunzip->stream;
    stream->next_in = (const Bytef *)data;
    stream->avail_in = (uInt)size;
    for (bool has_more = size > 0; has_more;) {
        char part[32 << 10];
        if (gunzip->is_between_members)
            inflateReset(stream);
        stream->next_out = (Bytef *)part;
        stream->avail_out = sizeof part;
        int code = inflate(stream, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR)
            return tw_fail_memory(err);
        if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
            return tw_fail(err, TW_MALFORMED, "the gzip file is damaged: %s",
                           stream->msg ? stream->msg : "no cause given");
        size_t made = sizeof part - stream->avail_out;
        if ((gunzip->size += made) > gunzip->max_size)
            return tw_fail(err, TW_TOO_LARGE, "the gzip file holds more than the limit of %zu bytes", gunzip->max_size);
        if (made > 0)
            TW_TRY(gunzip->sink(gunzip->context, part, made, err));
        gunzip->is_between_members = code == Z_STREAM_END;
        has_more = stream->avail_in > 0 || (stream->avail_out == 0 && code != Z_STREAM_END);
    }
    return TW_OK;
}

tw_status tw_gunzip_finish(const tw_gunzip *gunzip, tw_error *err)
{
    return gunzip->is_between_members ? TW_OK : tw_fail(err, TW_MALFORMED, "the gzip file is cut short");
}

void tw_gunzip_close(tw_gunzip *gunzip)
{
    if (gunzip)
        inflateEnd(&gunzip->stream);
    free(gunzip);
}

typedef struct {
    char *data; /* NULL to count only. */
    size_t size;
} gathering;

static tw_status gather(void *context, const char *data, size_t size, tw_error *err)
{
    (void)err;
    gathering *whole = context;
    if (whole->data)
        memcpy(whole->data + whole->size, data, size);
    whole->size += size;
    return TW_OK;
}

static tw_status inflate_into(const tw_text *file, size_t max_size, gathering *whole, tw_error *err)
{
    tw_gunzip *gunzip = tw_gunzip_open(max_size, gather, whole);
    tw_status status = gunzip ? tw_gunzip_feed(gunzip, file->data, file->size, err) : tw_fail_memory(err);
    if (status == TW_OK)
        status = tw_gunzip_finish(gunzip, err);
    tw_gunzip_close(gunzip);
    return status;
}

/* It is measured first, so that a file past the limit takes no memory and any other is held once. */
static tw_status inflate_whole(tw_arena *arena, tw_text *file, size_t max_size, tw_error *err)
{
    gathering measured = {0};
    TW_TRY(inflate_into(file, max_size, &measured, err));
    gathering whole = {tw_arena_alloc(arena, measured.size + 1, 1)};
    if (!whole.data)
        return tw_fail_memory(err);
    TW_TRY(inflate_into(file, max_size, &whole, err));
    *file = (tw_text){whole.data, whole.size};
    return TW_OK;
}

static tw_status convert(tw_arena *arena, tw_text *file, const char *encoding, tw_error *err)
{
    size_t size = 0;
    uint8_t *text = u8_conv_from_encoding(encoding, iconveh_error, file->data, file->size, NULL, NULL, &size);
    if (!text && errno == ENOMEM)
        return tw_fail_memory(err);
    if (!text && errno == EILSEQ)
        return tw_fail(err, TW_MALFORMED, "the file is not %.40s text; name another --encoding", encoding);
    if (!text)
        return tw_fail(err, TW_INVALID, "unknown --encoding \"%.40s\"; `iconv --list` gives the names", encoding);
    *file = (tw_text){tw_arena_strndup(arena, (const char *)text, size), size};
    free(text);
    return file->data ? TW_OK : tw_fail_memory(err);
}

static tw_status decode(tw_arena *arena, tw_text *file, const tw_file_wanted *wanted, tw_error *err)
{
    if (wanted->encoding)
        TW_TRY(convert(arena, file, wanted->encoding, err));
    const char *fault = (const char *)u8_check((const uint8_t *)file->data, file->size);
    fault = fault ? fault : memchr(file->data, '\0', file->size);
    if (fault)
        return tw_fail(err, TW_MALFORMED, "line %zu: this is not %.40s text; save the file as UTF-8%s",
                       tw_line_of(file->data, fault), wanted->encoding ? wanted->encoding : "UTF-8",
                       wanted->takes_encoding ? ", or name its encoding with --encoding, such as GB18030 or UTF-16"
                                              : "");
    if (strncmp(file->data, "\xef\xbb\xbf", 3) == 0)
        *file = (tw_text){file->data + 3, file->size - 3};
    return TW_OK;
}

tw_status tw_file_to_text(tw_arena *arena, tw_text *file, const tw_file_wanted *wanted, bool *out_needs_encoding,
                          tw_error *err)
{
    if (tw_file_is_gzip(file->data, file->size))
        TW_TRY(inflate_whole(arena, file, wanted->max_size, err));
    TW_TRY(tw_file_check_kind(file->data, file->size, wanted, err));
    tw_status status = decode(arena, file, wanted, err);
    if (out_needs_encoding)
        *out_needs_encoding = status == TW_MALFORMED || status == TW_INVALID;
    return status;
}

size_t tw_line_size(const char *text)
{
    size_t size = strcspn(text, "\r\n");
    size += text[size] == '\r';
    return size + (text[size] == '\n');
}

size_t tw_line_of(const char *text, const char *place)
{
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}
