/* A workload on a platform, and what its configs come to there. What these give is good until the service ends. */
#ifndef TW_SERVICE_SUBJECT_H
#define TW_SERVICE_SUBJECT_H

#include "server/formats/config_json.h"
#include "server/formats/result_json.h"
#include "server/service/workloads.h"
#include "server/store/options.h"

/* Do not copy it: the context points at the platform. */
typedef struct {
    tw_known_workload workload;
    tw_platform platform;
    tw_tiling_context context; /* Under ascendc, until `tw_subject_use`. */
    const char *unpredictable; /* Why there is no context, or NULL. */
} tw_subject;

/* What the rules and the cost model say of one config. */
typedef struct {
    bool is_tile; /* The workload is a planned one, and this is not the vendor's kernel. */
    bool is_predicted;
    tw_tiling_context context; /* With the backend that judged it; empty if nothing can. Set if `is_tile`. */
    tw_option option;          /* Its config is set if `is_tile`, and the rest if `is_predicted`. */
    tw_verdict verdict;
} tw_assessment;

/* Finishes a subject whose workload and platform are set. */
tw_status tw_subject_prepare(tw_service *service, tw_subject *subject, tw_error *err);
tw_status tw_subject_by_names(tw_service *service, const char *workload_id, const char *platform,
                              tw_subject *out_subject, tw_error *err);
/* From the fields "workload" and "platform" of a body. */
tw_status tw_subject_read(tw_service *service, const cJSON *object, tw_subject *out_subject, tw_error *err);

/* Puts the context under a backend, or under the workload's default for TW_NO_BACKEND. Gives the one now in use. */
tw_backend tw_subject_use(tw_subject *subject, tw_backend backend);

/*
 * A config's canonical text, which with its backend identifies it in the store. `backend` comes in as the one that
 * was named, or TW_NO_BACKEND, and leaves as the one to file it under. A JSON null is TW_VENDOR_CONFIG. Checks no rule.
 */
tw_status tw_subject_config(tw_service *service, const tw_subject *subject, const cJSON *json, tw_backend *backend,
                            const char **out_text, tw_error *err);
/*
 * The same for a planned workload's config that has been read already. It gives the built-in model's time if that came
 * of it, which shows the config to be valid; or else 0.
 */
tw_status tw_subject_file(tw_service *service, const tw_subject *subject, const tw_config *tile, tw_backend *backend,
                          const char **out_text, double *out_predicted_us, tw_error *err);
/* Breaking a rule, or lying outside a custom workload's space, is a violation in the verdict and not a failure. */
tw_status tw_subject_assess(const tw_subject *subject, const char *config_text, tw_backend backend,
                            tw_assessment *out_assessment, tw_error *err);

/* 0 if it has no prediction. */
static inline double tw_assessed_us(const tw_assessment *assessment)
{
    return assessment->is_predicted ? assessment->option.prediction.time_us : 0;
}

/* The canonical text of an "env": a string, or an object of strings and numbers. NULL gives TW_NO_ENV. */
tw_status tw_env_read(tw_arena *arena, const cJSON *json, const char **out_env, tw_error *err);
/* The same from a query or a flag, which holds JSON or a bare string. NULL stays NULL. */
tw_status tw_env_parse(tw_arena *arena, const char *text, const char **out_env, tw_error *err);

tw_status tw_service_figures(tw_service *service, const tw_measured *measured, tw_measured_figures *out_figures,
                             tw_error *err);
/* "measured": its median, counts and interval, or null if it has no time. */
tw_status tw_put_measured(tw_service *service, tw_bytes *out, const char *key, const tw_measured *measured,
                          tw_error *err);

#endif
