#include "server/api/routes.h"

static const tw_route routes[] = {
    {0},
};

const tw_resource tw_options_resource = {.routes = routes};
