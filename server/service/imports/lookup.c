#include "server/service/imports/lookup.h"

#include <string.h>

#include "server/formats/digest.h"
#include "server/formats/json_build.h"

/* The page shows 8 or 12. */
enum { MAX_CANDIDATES = 6 };

static tw_status take_only(tw_service *service, const char *word, const tw_workload_rows *rows,
                           tw_known_workload *out_workload, tw_error *err)
{
    if (rows->count == 1)
        return tw_service_workload_by_id(service, rows->items[0].id, out_workload, err);
    tw_bytes ids = {0};
    for (size_t i = 0; i < rows->count; i++)
        tw_bytes_printf(&ids, i ? ", %s" : "%s", i + 1 < MAX_CANDIDATES ? rows->items[i].id : "and more");
    tw_status status =
        ids.failed
            ? tw_fail_memory(err)
            : tw_fail(err, TW_INVALID, "several workloads go by \"%.200s\"; give the id of one: %s", word, ids.data);
    tw_bytes_deinit(&ids);
    return status;
}

tw_status tw_look_up_workload(tw_service *service, const char *word, tw_known_workload *out_workload, tw_error *err)
{
    if (*word == '{') {
        const cJSON *definition;
        TW_TRY(tw_json_parse(&service->arena, word, strlen(word), &definition, err));
        return tw_service_workload(service, definition, out_workload, err);
    }
    size_t digits = strspn(word, "0123456789abcdef");
    if (!word[digits] && digits == sizeof(tw_digest) - 1)
        return tw_service_workload_by_id(service, word, out_workload, err);
    tw_workload_rows rows = {0};
    if (!word[digits] && digits >= TW_SHORTEST_WORKLOAD_ID)
        TW_TRY(tw_workloads_by_id_start(service->db, &service->arena, word, MAX_CANDIDATES, &rows, err));
    if (rows.count > 0)
        return take_only(service, word, &rows, out_workload, err);

    cJSON custom = {.type = cJSON_Object};
    TW_TRY(tw_json_add(&service->arena, &custom, "name", TW_JSON_STRING(word), err));
    TW_TRY(tw_service_workload(service, &custom, out_workload, err));
    if (!out_workload->row.number)
        TW_TRY(tw_workloads_by_title(service->db, &service->arena, word, MAX_CANDIDATES, &rows, err));
    return rows.count > 0 ? take_only(service, word, &rows, out_workload, err) : TW_OK;
}
