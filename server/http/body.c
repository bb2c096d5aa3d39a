#include "server/http/body.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "server/api/app.h"

enum { MAX_MEMORY_BYTES = 256 << 10 };

static tw_status check_size(const tw_call *call, int64_t size, tw_error *err)
{
    /* A route that reads no body still lets a client send a token one, such as `{}`. */
    const tw_body_filter *filter = call->route->filter;
    int64_t limit = filter && call->filtered ? filter->body_limit : tw_max(call->route->body_limit, TW_KIB(1));
    if (size > limit)
        return tw_fail(err, TW_TOO_LARGE, "the body is larger than this route's limit of %" PRId64 " bytes", limit);
    return TW_OK;
}

tw_status tw_body_begin(tw_call *call, int64_t declared_size, tw_error *err)
{
    const tw_body_filter *filter = call->route->filter;
    if (filter && strcmp(call->content_type, filter->content_type) == 0 && !(call->filtered = filter->open()))
        return tw_fail_memory(err);
    return check_size(call, declared_size, err);
}

static tw_status move_to_file(tw_body *body, tw_call *call, tw_error *err)
{
    if (!(body->file = tw_store_open_scratch(call->service.shared->store)))
        return tw_store_fail_scratch(errno, err);
    if (body->memory.size > 0 && fwrite(body->memory.data, body->memory.size, 1, body->file) != 1)
        return tw_store_fail_scratch(errno, err);
    tw_bytes_deinit(&body->memory);
    return TW_OK;
}

tw_status tw_body_add(tw_body *body, tw_call *call, const char *data, size_t size, tw_error *err)
{
    body->size += (int64_t)size;
    TW_TRY(check_size(call, body->size, err));
    if (call->filtered)
        return call->route->filter->feed(call->filtered, data, size, err);
    if (body->size <= MAX_MEMORY_BYTES) {
        tw_bytes_append(&body->memory, data, size);
        return body->memory.failed ? tw_fail_memory(err) : TW_OK;
    }
    if (!body->file)
        TW_TRY(move_to_file(body, call, err));
    return fwrite(data, size, 1, body->file) == 1 ? TW_OK : tw_store_fail_scratch(errno, err);
}

tw_status tw_body_finish(tw_body *body, tw_call *call, tw_error *err)
{
    if (call->filtered || body->size == 0)
        return TW_OK;
    if (body->file) {
        if (fputc('\0', body->file) == EOF || fflush(body->file) != 0)
            return tw_store_fail_scratch(errno, err);
        void *mapping = mmap(NULL, (size_t)body->size + 1, PROT_READ, MAP_PRIVATE, fileno(body->file), 0);
        if (mapping == MAP_FAILED)
            return tw_store_fail_scratch(errno, err);
        body->mapping = mapping;
    }
    call->body = body->file ? body->mapping : body->memory.data;
    call->body_size = (size_t)body->size;
    return TW_OK;
}

void tw_body_deinit(tw_body *body)
{
    if (body->mapping)
        munmap(body->mapping, (size_t)body->size + 1);
    if (body->file)
        fclose(body->file);
    tw_bytes_deinit(&body->memory);
}
