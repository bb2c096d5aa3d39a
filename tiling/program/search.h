/* Finds good choices for all of a program's sites and settings together, by their predicted time. */
#ifndef TW_PROGRAM_SEARCH_H
#define TW_PROGRAM_SEARCH_H

#include "tiling/core/random.h"
#include "tiling/program/alternatives.h"

/* One thing that can vary: a site's tile, or a kernel's setting. Its value 0 is as written. */
typedef struct {
    size_t owner; /* The site or the kernel. */
    bool is_site;
    tw_kernel_setting setting;
    tw_alternatives tiles;
    size_t value_count;
    double work; /* That it bears on, roughly. Knobs with more come first. */
} tw_knob;

/* Running out of memory is sticky. One thread uses it at a time. */
typedef struct {
    const tw_program_model *model;
    tw_arena *arena;
    TW_LIST(tw_knob) knobs;
    tw_program_choice choice; /* Where it stands. */
    double *launch_us;        /* Under that choice. */
    double *saved_us;
    double work_left; /* Searches end early once it is spent, so that any program takes a bounded time. */
    bool failed;
} tw_search;

/* Starts as written, but with invalid tiles mended. */
void tw_search_init(tw_search *search, tw_arena *arena, const tw_program_model *model, bool varies_settings);
/* Of where it stands. A choice that would overflow a buffer is marked up, as its data spills to memory. */
double tw_search_time_us(const tw_search *search);
/* Gives the knob another value, and the program's time with it. */
double tw_search_set(tw_search *search, const tw_knob *knob, size_t value);
size_t tw_search_value(const tw_search *search, const tw_knob *knob);
void tw_search_go_to(tw_search *search, const tw_program_choice *choice);

/* Gives each knob its best value in turn, until none can do better. */
void tw_search_descend(tw_search *search);
/* Takes random steps among the first `knob_count` knobs, and keeps one that is `heat` slower about one time in three.
 */
void tw_search_wander(tw_search *search, tw_random *random, size_t knob_count, size_t steps, double heat);
/* Puts back each of those knobs that makes no difference, so that a patch changes no more than it must. */
void tw_search_tidy(tw_search *search, size_t knob_count);

#endif
