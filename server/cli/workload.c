#include "server/cli/workload.h"

#include <string.h>
#include <unistd.h>

#include "server/cli/file.h"

enum { MAX_WORKLOAD_BYTES = 32 << 20 };

tw_status tw_cli_read_workload(tw_arena *arena, const char *given, const cJSON **out_definition, tw_error *err)
{
    *out_definition = NULL;
    if (given[strspn(given, "0123456789abcdef")] == '\0' && access(given, F_OK) != 0)
        return TW_OK;
    const char *text = given;
    size_t size = strlen(given);
    if (*given != '{')
        TW_TRY(tw_file_read(arena, given, MAX_WORKLOAD_BYTES, &text, &size, err));
    if (tw_json_parse(arena, text, size, out_definition, err) == TW_OK)
        return TW_OK;
    tw_error_prefix(err, "%s", *given == '{' ? "--workload" : given);
    return err->status;
}
