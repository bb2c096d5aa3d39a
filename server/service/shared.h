/* Opens the store and the caches that services share. A new cache is a member of `tw_shared` and two lines here. */
#ifndef TW_SERVICE_SHARED_H
#define TW_SERVICE_SHARED_H

#include "server/service/service.h"

/* `shared` starts zeroed, and must be ended even if this fails. */
tw_status tw_shared_init(tw_shared *shared, const char *db_path, tw_store_mode mode, tw_error *err);
/* Every service must have ended, and every reader be closed. */
void tw_shared_deinit(tw_shared *shared);

#endif
