/* Paging for a list in memory that only ever grows at its end, so that a cursor can be a position. */
#ifndef TW_API_POSITIONS_H
#define TW_API_POSITIONS_H

#include "server/api/call.h"

/* Reads `limit` and `cursor`, and gives the items on that page of `total`. */
static inline tw_status tw_api_page_of(const tw_call *call, size_t total, tw_page *out_page, size_t *out_first,
                                       size_t *out_end, tw_error *err)
{
    TW_TRY(tw_call_page(call, out_page, err));
    out_page->total = (int64_t)total;
    int64_t first = tw_call_query(call, "cursor") ? tw_min(out_page->before, out_page->total) : 0;
    int64_t end = tw_min(first + out_page->limit, out_page->total);
    out_page->next = end < out_page->total ? end : 0;
    *out_first = (size_t)first;
    *out_end = (size_t)end;
    return TW_OK;
}

#endif
