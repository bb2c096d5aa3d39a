#include "server/service/shared.h"

#include "server/service/calibration.h"
#include "server/service/studies/shared.h"
#include "server/service/upgrade.h"

enum { WORKLOAD_MEMO_BYTES = 24 << 20, COMPILE_INFO_MEMO_BYTES = 2 << 20, ANSWER_CACHE_BYTES = 8 << 20 };

tw_status tw_shared_init(tw_shared *shared, const char *db_path, tw_store_mode mode, tw_error *err)
{
    shared->workloads = tw_lru_open(WORKLOAD_MEMO_BYTES);
    shared->compile_infos = tw_lru_open(COMPILE_INFO_MEMO_BYTES);
    shared->answers = tw_lru_open(ANSWER_CACHE_BYTES);
    shared->calibrations = tw_calibrations_open();
    shared->studies = tw_study_shared_open();
    if (!shared->workloads || !shared->compile_infos || !shared->answers || !shared->studies || !shared->calibrations)
        return tw_fail_memory(err);
    return tw_store_open(db_path, mode, &(tw_upgrade){tw_service_upgrade, shared}, &shared->store, err);
}

void tw_shared_deinit(tw_shared *shared)
{
    tw_store_close(shared->store);
    tw_study_shared_close(shared->studies);
    tw_calibrations_close(shared->calibrations);
    tw_lru_close(shared->answers);
    tw_lru_close(shared->compile_infos);
    tw_lru_close(shared->workloads);
}
