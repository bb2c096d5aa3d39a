/* CANN's platform files. */
#ifndef TW_PLATFORM_INI_H
#define TW_PLATFORM_INI_H

#include "platform/platform.h"

#define TW_MAX_INI_LINE 8192

/*
 * Reads the text of one. `name` may be NULL, for the file's SoC_version. A failure gives the line or key and the
 * cause: TW_MALFORMED for text that is no .ini file, otherwise TW_INVALID.
 */
tw_status tw_platform_read_ini(const char *text, size_t size, const char *name, tw_platform *out_platform,
                               tw_error *err);

#endif
