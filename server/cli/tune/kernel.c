#include "server/cli/tune/kernel.h"

#include <errno.h>
#include <string.h>

#include "server/cli/file.h"
#include "server/formats/json_write.h"

char *const tw_kernel_command[] = {(char[]){"python3"}, (char[]){"{kernel}"}, NULL};

bool tw_command_takes_kernel(char *const *command)
{
    while (*command && !strstr(*command, "{kernel}"))
        command++;
    return *command != NULL;
}

static const char *export_path(tw_arena *arena, const char *workload, const char *platform, const cJSON *json)
{
    const char *text = tw_json_text(arena, json), *config = text ? tw_client_escape(arena, text) : NULL;
    if (!config || !(platform = tw_client_escape(arena, platform)))
        return NULL;
    return tw_arena_printf(arena, "/exports/python?workload=%s&platform=%s&config=%s", workload, platform, config);
}

tw_status tw_kernel_file_write(tw_kernel_file *file, tw_link *link, tw_arena *arena, const char *workload,
                               tw_trial_facts *facts, tw_error *err)
{
    if (!facts->definition)
        return tw_fail(err, TW_INVALID, "a custom workload has no kernel that Tilewright can write; give a COMMAND");
    if (!file->folder)
        TW_TRY(tw_scratch_open(&file->arena, &file->folder, err));
    const char *path = export_path(arena, workload, file->platform, facts->config);
    if (!path || !(facts->kernel = tw_arena_printf(arena, "%s/kernel.py", file->folder)))
        return tw_fail_memory(err);
    FILE *sink = fopen(facts->kernel, "we");
    tw_status status = sink ? tw_link_download(link, arena, path, sink, err) : TW_OK;
    if ((!sink || fclose(sink) != 0) && status == TW_OK)
        return tw_fail(err, TW_INTERNAL, "cannot write %s: %s", facts->kernel, strerror(errno));
    return status;
}

void tw_kernel_file_close(tw_kernel_file *file)
{
    tw_scratch_remove(file->folder);
    tw_arena_deinit(&file->arena);
}
