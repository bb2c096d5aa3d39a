#include "server/api/calibration.h"

#include "server/api/routes.h"

static const tw_route routes[] = {
    {0},
};

const tw_resource tw_calibration_resource = {.routes = routes};

tw_status tw_api_calibration(tw_call *call, const tw_platform *platform, const tw_calibration **out_calibration,
                             tw_error *err)
{
    (void)call, (void)platform, (void)err;
    *out_calibration = NULL;
    return TW_OK;
}
