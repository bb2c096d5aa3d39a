#include "server/api/routes.h"

static const tw_route routes[] = {
    {0},
};

const tw_resource tw_platforms_resource = {.routes = routes};
