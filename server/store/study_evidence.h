/* What a study learns from: the results of its own series, and those of series like it. */
#ifndef TW_STORE_STUDY_EVIDENCE_H
#define TW_STORE_STUDY_EVIDENCE_H

#include "server/store/studies.h"

typedef struct {
    const char *config; /* Borrowed until the visitor returns. */
    bool is_pending;    /* It is spoken for, and has no result that stands. */
    double time_us;     /* 0 if it is pending, only failed, or gave a wrong result. */
    bool gave_wrong;
} tw_evidence_row;

/* False when memory runs out. */
typedef bool tw_evidence_visitor(void *context, const tw_evidence_row *row);

/* Another series that has results for some config other than the vendor's. */
typedef struct {
    int64_t series;
    const char *workload_id;
    bool is_same_workload, is_same_platform;
} tw_related_series;

typedef TW_LIST(tw_related_series) tw_related_list;

/*
 * Each config that the part must not hand out as new: measured in its series, leased there, in its own trials, or
 * wrong anywhere on the platform. Of
 * those that only others measured, it gives at most the `best_count` fastest, and says whether that is all of them.
 */
tw_status tw_evidence_of_part(tw_db *db, const tw_study_part *part, int64_t best_count, tw_evidence_visitor *visit,
                              void *context, bool *out_is_whole, tw_error *err);
/* The `best_count` fastest options of a series under a backend, and an even sample of about `other_count` of the rest.
 */
tw_status tw_evidence_of_series(tw_db *db, int64_t series, tw_backend backend, int64_t best_count, int64_t other_count,
                                tw_evidence_visitor *visit, void *context, tw_error *err);
/*
 * Series of the workloads that share its kinship, the simulated ones too.
 * The part's own workload comes first, then its own platform, then the most recently measured.
 */
tw_status tw_evidence_related(tw_db *db, tw_arena *arena, const tw_study_part *part, int64_t limit,
                              tw_related_list *out_related, tw_error *err);

#endif
