/* What a generation picks from the scheduler. */
#ifndef TW_SCHEDULE_RULES_H
#define TW_SCHEDULE_RULES_H

#include <stdbool.h>

typedef struct tw_schedule_rules {
    bool has_vector_functions;
} tw_schedule_rules;

#endif
