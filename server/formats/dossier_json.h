/* The evidence for and against a proposal. A decision stores it as JSON, as it then stood. */
#ifndef TW_FORMATS_DOSSIER_JSON_H
#define TW_FORMATS_DOSSIER_JSON_H

#include "server/formats/result_json.h"
#include "tiling/evidence/judge.h"
#include "tiling/kernel/python.h"

typedef enum { TW_SIDE_PROPOSED, TW_SIDE_CHOICE, TW_SIDE_BEST_OTHER, TW_SIDE_VENDOR, TW_SIDE_COUNT } tw_side_role;

typedef struct {
    const char *config; /* Canonical JSON; NULL if there is no such side. */
    bool is_tile;
    tw_config tile; /* This and the next two are set if `is_tile`. */
    tw_python python;
    tw_findings warnings;
    double predicted_us; /* 0 if there is none. */
    tw_measured_figures measured;
    int64_t failures;
    bool is_wrong;

    /* How the proposed config stands against this one. */
    tw_comparison verdict;
    bool has_enough_samples;
    double speedup;
} tw_side;

typedef struct {
    const char *env; /* Canonical JSON. */
    tw_side sides[TW_SIDE_COUNT];
} tw_dossier;

/* A reason to look again at a choice. */
typedef struct {
    const char *name, *detail;
    const char *config, *env; /* Canonical JSON; NULL unless the flag concerns one. */
} tw_choice_flag;

typedef struct {
    tw_choice_flag items[3];
    size_t count;
} tw_choice_flags;

/* Ends with NULL. */
extern const char *const tw_comparison_names[];

void tw_put_dossier(tw_bytes *out, const char *key, const tw_dossier *dossier);
/* What `tw_put_dossier` wrote, in this release or an earlier one. */
tw_status tw_dossier_of_text(tw_arena *arena, const char *text, tw_dossier *out_dossier, tw_error *err);
void tw_put_choice_flags(tw_bytes *out, const char *key, const tw_choice_flags *flags);

#endif
