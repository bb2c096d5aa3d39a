#include "server/formats/dossier_json.h"

#include <math.h>
#include <string.h>

#include "server/formats/config_json.h"
#include "server/formats/option_json.h"

const char *const tw_comparison_names[] = {
    [TW_NOT_MEASURED] = "not_measured", [TW_FASTER] = "faster", [TW_SLOWER] = "slower", [TW_TIE] = "tie", NULL};

static const char *const side_keys[TW_SIDE_COUNT] = {"proposed", "choice", "best_other", "vendor"};

static void put_side(tw_bytes *out, tw_side_role role, const tw_side *side)
{
    if (!side->config) {
        tw_put_null(out, side_keys[role]);
        return;
    }
    tw_put_object(out, side_keys[role]);
    if (side->is_tile) {
        tw_put_config_forms(out, &side->tile, &side->python);
        tw_put_findings(out, "warnings", &side->warnings);
    } else {
        tw_put_raw(out, "config", side->config);
    }
    if (side->predicted_us > 0)
        tw_put_rounded(out, "predicted_us", side->predicted_us);
    tw_put_measured_figures(out, "measured", &side->measured);
    tw_put_int(out, "failures", side->failures);
    tw_put_bool(out, "wrong_result", side->is_wrong);
    if (role != TW_SIDE_PROPOSED) {
        tw_put_string(out, "verdict", tw_comparison_names[side->verdict]);
        tw_put_bool(out, "enough_samples", side->has_enough_samples);
    }
    if (side->verdict != TW_NOT_MEASURED)
        tw_put_rounded(out, "speedup", side->speedup);
    tw_end_object(out);
}

void tw_put_dossier(tw_bytes *out, const char *key, const tw_dossier *dossier)
{
    tw_put_object(out, key);
    tw_put_raw(out, "env", dossier->env);
    for (tw_side_role role = 0; role < TW_SIDE_COUNT; role++)
        put_side(out, role, &dossier->sides[role]);
    tw_end_object(out);
}

/* 0 if it is absent. */
static double figure(const cJSON *object, const char *key)
{
    return fmax(tw_json_number(object, key), 0);
}

static const char *member_text(tw_arena *arena, const cJSON *object, const char *key)
{
    return tw_json_get(object, key) ? tw_json_text(arena, tw_json_get(object, key)) : "null";
}

static tw_status read_side(tw_arena *arena, const cJSON *json, tw_side *out_side, tw_error *err)
{
    const cJSON *measured = tw_json_get(json, "measured");
    int verdict = TW_NOT_MEASURED;
    TW_TRY(tw_json_field_word(json, "verdict", TW_OPTIONAL, tw_comparison_names, &verdict, err));
    *out_side = (tw_side){
        .config = member_text(arena, json, "config"),
        .is_tile = tw_json_get(json, "python") != NULL,
        .predicted_us = figure(json, "predicted_us"),
        .measured = {figure(measured, "median_us"), (int64_t)figure(measured, "count"),
                     (int64_t)figure(measured, "results"), figure(measured, "low_us"), figure(measured, "high_us")},
        .failures = (int64_t)figure(json, "failures"),
        .is_wrong = cJSON_IsTrue(tw_json_get(json, "wrong_result")),
        .verdict = (tw_comparison)verdict,
        .has_enough_samples = cJSON_IsTrue(tw_json_get(json, "enough_samples")),
        .speedup = figure(json, "speedup"),
    };
    if (!out_side->config)
        return tw_fail_memory(err);
    return out_side->is_tile ? tw_config_read(tw_json_get(json, "config"), &out_side->tile, err) : TW_OK;
}

tw_status tw_dossier_of_text(tw_arena *arena, const char *text, tw_dossier *out_dossier, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    *out_dossier = (tw_dossier){member_text(arena, json, "env")};
    for (tw_side_role role = 0; role < TW_SIDE_COUNT; role++) {
        if (tw_json_get(json, side_keys[role]))
            TW_TRY(read_side(arena, tw_json_get(json, side_keys[role]), &out_dossier->sides[role], err));
    }
    return out_dossier->env ? TW_OK : tw_fail_memory(err);
}

void tw_put_choice_flags(tw_bytes *out, const char *key, const tw_choice_flags *flags)
{
    tw_put_array(out, key);
    for (const tw_choice_flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "flag", flag->name);
        tw_put_string(out, "detail", flag->detail);
        if (flag->config)
            tw_put_raw(out, "config", flag->config);
        if (flag->env)
            tw_put_raw(out, "env", flag->env);
        tw_end_object(out);
    }
    tw_end_array(out);
}
