#include "tiling/kernel/canonical.h"

#include <string.h>

#include "tiling/kernel/tiling.h"

/* Unsets the choices whose bits are clear. False if one that stays was unset already: a smaller set says the same. */
static bool keep_choices(tw_stage *schedule, unsigned kept)
{
    const tw_tile_info *info = &tw_tile_kinds[TW_TILE_SCHEDULE];
    for (size_t i = 0; i < info->field_count; i++) {
        const tw_tile_field *field = &info->fields[i];
        void *place = tw_field_place(schedule, field);
        bool is_word = field->holds == TW_HOLDS_WORD;
        if (!(kept >> i & 1))
            memset(place, 0, is_word ? field->count : sizeof(int64_t));
        else if (is_word ? *(const char *)place == '\0' : *(const int64_t *)place == 0)
            return false;
    }
    return true;
}

void tw_name_fewest_choices(tw_config *config, const tw_schedule_choice *resolved,
                            bool (*means_it)(void *state, const tw_config *config), void *state)
{
    const tw_stage all = {.kind = TW_TILE_SCHEDULE, .schedule = *resolved};
    for (unsigned kept = 0; kept < 1U << tw_tile_kinds[TW_TILE_SCHEDULE].field_count; kept++) {
        tw_stage some = all;
        if (!keep_choices(&some, kept))
            continue;
        tw_config_put(config, &some);
        if (means_it(state, config))
            return;
    }
    tw_config_put(config, &all);
}

/* The kernel that a config builds, in the shortest spelling found so far. */
typedef struct {
    const tw_tiling_context *context;
    const tw_tiler *tiler;
    tw_arena scratch;
    tw_option option;
} meaning;

static bool evaluate(meaning *m, const tw_config *config, tw_option *out_option)
{
    tw_error ignored;
    return m->tiler->evaluate(m->context, &m->scratch, config, out_option, NULL, &ignored) == TW_OK;
}

static bool adopt_if_same(void *state, const tw_config *config)
{
    meaning *m = state;
    tw_option other;
    if (!evaluate(m, config, &other) || other.prediction.time_us != m->option.prediction.time_us ||
        tw_stage_compare(&(tw_stage){.kind = TW_TILE_SCHEDULE, .schedule = other.schedule},
                         &(tw_stage){.kind = TW_TILE_SCHEDULE, .schedule = m->option.schedule}) != 0)
        return false;
    m->option = other;
    return true;
}

static void shorten(meaning *m)
{
    tw_config config = m->option.config;
    if (m->tiler->trim) {
        m->tiler->trim(m->context, &config);
        if (tw_config_compare(&config, &m->option.config) != 0 && !adopt_if_same(m, &config))
            config = m->option.config;
    }
    if (tw_config_has(&config, TW_TILE_SCHEDULE))
        tw_name_fewest_choices(&config, &m->option.schedule, adopt_if_same, m);
}

double tw_tiling_canonical(const tw_tiling_context *context, const tw_config *config, tw_config *out_config)
{
    meaning m = {.context = context};
    tw_error ignored;
    bool is_tiled = tw_tiling_select(context, &m.tiler, &ignored) == TW_OK;
    *out_config = is_tiled && m.tiler->stages ? tw_config_only(config, m.tiler->stages) : *config;
    bool is_valid = is_tiled && evaluate(&m, out_config, &m.option);
    if (is_valid) {
        shorten(&m);
        *out_config = m.option.config;
    }
    tw_arena_deinit(&m.scratch);
    return is_valid ? m.option.prediction.time_us : 0;
}

static bool makes_choices(const tw_tiling_context *context, const tw_config *config)
{
    tw_tiling_context under = *context;
    tw_config canonical;
    if (!tw_config_has(config, TW_TILE_SCHEDULE))
        return false;
    under.backend = TW_BACKEND_ASCENDC;
    tw_tiling_canonical(&under, config, &canonical);
    return tw_config_has(&canonical, TW_TILE_SCHEDULE);
}

tw_backend tw_tiling_backend(const tw_tiling_context *context, const tw_config *config)
{
    if (config && makes_choices(context, config))
        return TW_BACKEND_ASCENDC;
    tw_tiling_context under = *context;
    const tw_tiler *tiler;
    tw_error ignored;
    under.backend = TW_BACKEND_PYPTO;
    tw_status status = tw_tiling_select(&under, &tiler, &ignored);
    if (status == TW_OK && !config && tiler->builds && tiler->builds(&under, &ignored) != TW_OK)
        return TW_BACKEND_ASCENDC;
    return status == TW_UNSUPPORTED ? TW_BACKEND_ASCENDC : TW_BACKEND_PYPTO;
}

bool tw_tiling_check_backend(const tw_tiling_context *context, const tw_config *config, tw_verdict *verdict)
{
    return TW_RULE(verdict, context->backend != TW_BACKEND_PYPTO || !makes_choices(context, config), "backend.schedule",
                   "PyPTO's tile calls cannot make schedule choices; leave them out, or use the backend ascendc");
}
