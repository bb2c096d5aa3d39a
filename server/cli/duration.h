/* Times as a command prints them. */
#ifndef TW_CLI_DURATION_H
#define TW_CLI_DURATION_H

typedef struct {
    char text[32];
} tw_time_text;

/* In the unit that suits it. */
tw_time_text tw_time_text_of(double time_us);

#endif
