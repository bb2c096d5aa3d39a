/* Takes a reader's rows: resolves and checks them as posted results are, and stages them a part at a time. */
#ifndef TW_SERVICE_IMPORTS_INTAKE_H
#define TW_SERVICE_IMPORTS_INTAKE_H

#include "server/service/imports.h"
#include "server/service/imports/staging.h"

/* Reads the whole file into `staging`. It fills the outcome's flags, subjects and profile, and its record's marks. */
tw_status tw_intake_read(tw_service *service, const tw_import_request *request, tw_import *file, tw_staging *staging,
                         tw_import_outcome *outcome, tw_error *err);

#endif
