#include "tiling/tile/text.h"

tw_status tw_config_parse(const char *text, tw_config *out_config, tw_error *err)
{
    (void)text;
    (void)out_config;
    return tw_fail(err, TW_UNSUPPORTED, "tile text is not read yet");
}
