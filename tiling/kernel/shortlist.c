#include "tiling/kernel/shortlist.h"

#include <math.h>
#include <string.h>

tw_status tw_shortlist_init(tw_shortlist *shortlist, tw_arena *arena, size_t limit, tw_error *err)
{
    *shortlist = (tw_shortlist){.limit = limit > 0 ? limit : 1};
    shortlist->options.items = TW_NEW(arena, tw_option, shortlist->limit);
    return shortlist->options.items ? TW_OK : tw_fail_memory(err);
}

double tw_shortlist_limit_us(const tw_shortlist *shortlist)
{
    const tw_options *options = &shortlist->options;
    return options->count < shortlist->limit ? INFINITY : options->items[options->count - 1].prediction.time_us;
}

void tw_shortlist_offer(tw_shortlist *shortlist, const tw_option *option)
{
    tw_options *options = &shortlist->options;
    double time_us = option->prediction.time_us;
    if (time_us >= tw_shortlist_limit_us(shortlist))
        return;
    size_t place = options->count;
    while (place > 0 && options->items[place - 1].prediction.time_us > time_us)
        place--;
    for (size_t i = place; i > 0 && options->items[i - 1].prediction.time_us == time_us; i--) {
        if (tw_config_compare(&options->items[i - 1].config, &option->config) == 0)
            return;
    }
    options->count += options->count < shortlist->limit;
    memmove(&options->items[place + 1], &options->items[place], (options->count - 1 - place) * sizeof *option);
    options->items[place] = *option;
}
