#include "tests/unit/support/targets.h"

#include "platform/catalogue.h"
#include "tests/unit/support/test.h"

tw_target *test_target(const char *name)
{
    tw_error err;
    tw_platform *platform = TW_NEW(test_arena, tw_platform, 1);
    assert_ok(tw_catalogue_find(name, platform, &err));
    return &platform->target;
}
