#include "server/formats/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tiling/core/arithmetic.h"

#define MAX_CORE_TRACKS 256

/* A trace has processes and threads; ours are groups of tracks, and tracks. */
typedef enum { KERNELS = 1, PIPES, CUBE_CORES, VECTOR_CORES, TRACK_GROUP_END } track_group;

static const char *const track_group_names[TRACK_GROUP_END] = {
    [KERNELS] = "Kernels",
    [PIPES] = "Pipes of the busiest core (predicted)",
    [CUBE_CORES] = "Cube cores (predicted)",
    [VECTOR_CORES] = "Vector cores (predicted)",
};

typedef struct {
    tw_bytes *out;
    const tw_plan_record *plan;
    int64_t core_tracks[TRACK_GROUP_END];
    int64_t core_slices;
    size_t kernels_with_cores;
} tracer;

static void begin_event(tw_bytes *out, const char *phase, const char *name, track_group group, int64_t track)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "ph", phase);
    tw_put_string(out, "name", name);
    tw_put_int(out, "pid", group);
    tw_put_int(out, "tid", track + 1);
}

/* Both ends are cut to whole nanoseconds, as a viewer would cut them, so that neighbours never seem to overlap. */
static void begin_slice(tw_bytes *out, const char *name, track_group group, int64_t track, double start_us,
                        double end_us)
{
    double start_ns = floor(start_us * 1e3), end_ns = floor(end_us * 1e3);
    begin_event(out, "X", name, group, track);
    tw_put_double(out, "ts", start_ns / 1e3);
    tw_put_double(out, "dur", (end_ns - start_ns) / 1e3);
}

static void put_name(tw_bytes *out, const char *kind, track_group group, int64_t track, const char *name)
{
    begin_event(out, "M", kind, group, track);
    tw_put_object(out, "args");
    tw_put_string(out, "name", name);
    tw_end_object(out);
    tw_end_object(out);
}

static void put_track_names(const tracer *t)
{
    put_name(t->out, "thread_name", KERNELS, 0, "stream");
    for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++)
        put_name(t->out, "thread_name", PIPES, pipe, tw_pipe_names[pipe]);
    for (track_group group = KERNELS; group < TRACK_GROUP_END; group++) {
        put_name(t->out, "process_name", group, 0, track_group_names[group]);
        for (int64_t core = 0; core < t->core_tracks[group]; core++) {
            char name[32];
            snprintf(name, sizeof name, "core %02" PRId64, core);
            put_name(t->out, "thread_name", group, core, name);
        }
    }
}

static double end_of(const tw_plan_record *plan, size_t kernel)
{
    const tw_kernel_record *record = &plan->kernels.items[kernel];
    return record->start_us + tw_group_time_us(&plan->groups.items[record->group]);
}

/* One slice for the kernels from `first` up to `end`, and the most memory that they have in use. */
static void put_run(const tracer *t, size_t first, size_t end)
{
    const tw_kernel_record *kernels = t->plan->kernels.items;
    const tw_group_record *group = &t->plan->groups.items[kernels[first].group];
    char name[64];
    snprintf(name, sizeof name, "kernels %zu to %zu", first, end - 1);
    bool is_single = end - first == 1;
    begin_slice(t->out, is_single ? group->title : name, KERNELS, 0, kernels[first].start_us, end_of(t->plan, end - 1));
    tw_put_object(t->out, "args");
    tw_put_int(t->out, "kernel", (int64_t)first);
    if (is_single) {
        tw_put_string(t->out, "workload", group->workload);
        tw_put_string(t->out, "source", group->source);
        tw_put_string(t->out, "time", group->measured_us > 0 ? "measured" : "predicted");
        tw_put_string(t->out, "config", group->config);
    }
    tw_end_object(t->out);
    tw_end_object(t->out);

    int64_t bytes = 0;
    for (size_t k = first; k < end; k++)
        bytes = tw_max(bytes, kernels[k].memory_bytes);
    begin_event(t->out, "C", "Device memory", KERNELS, 0);
    tw_put_double(t->out, "ts", kernels[first].start_us);
    tw_put_object(t->out, "args");
    tw_put_int(t->out, "bytes", bytes);
    tw_end_object(t->out);
    tw_end_object(t->out);
}

static void put_cores(tracer *t, const tw_group_profile *profile, const char *title, double start_us, double end_us)
{
    track_group group = profile->is_cube ? CUBE_CORES : VECTOR_CORES;
    int64_t core = 0, working = tw_min(profile->waves > 1 ? profile->cores : profile->busiest_cores, MAX_CORE_TRACKS);
    for (; core < working; core++) {
        double share = core < profile->busiest_cores ? 1 : (double)(profile->waves - 1) / (double)profile->waves;
        begin_slice(t->out, title, group, core, start_us, fmin(end_us, start_us + (end_us - start_us) * share));
        tw_end_object(t->out);
    }
    t->core_slices += core;
    t->core_tracks[group] = tw_max(t->core_tracks[group], core);
    t->kernels_with_cores++;
}

static void put_inside(tracer *t, size_t k)
{
    const tw_kernel_record *kernel = &t->plan->kernels.items[k];
    const tw_group_record *group = &t->plan->groups.items[kernel->group];

    /* A measured kernel keeps its predicted proportions. */
    double scale = tw_group_time_us(group) / group->predicted_us, end_us = end_of(t->plan, k);
    double start_us = fmin(end_us, kernel->start_us + scale * group->profile.lead_us);
    for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++) {
        double busy_us = scale * group->profile.pipe_us[pipe];
        if (busy_us > 0) {
            begin_slice(t->out, group->title, PIPES, pipe, start_us, fmin(end_us, start_us + busy_us));
            tw_end_object(t->out);
        }
    }
    if (t->core_slices + MAX_CORE_TRACKS <= TW_TRACE_MAX_CORE_SLICES)
        put_cores(t, &group->profile, group->title, start_us, end_us);
}

void tw_put_trace(tw_bytes *out, const tw_plan_record *plan)
{
    tracer t = {.out = out, .plan = plan};
    size_t count = plan->kernels.count;
    size_t run = (size_t)tw_max(1, tw_ceil_div((int64_t)count, TW_TRACE_MAX_KERNEL_SLICES));

    tw_put_object(out, NULL);
    tw_put_array(out, "traceEvents");
    for (size_t k = 0; k < count; k += run)
        put_run(&t, k, k + run < count ? k + run : count);
    size_t detailed = count < TW_TRACE_MAX_KERNEL_SLICES ? count : TW_TRACE_MAX_KERNEL_SLICES;
    for (size_t k = 0; k < detailed; k++)
        put_inside(&t, k);
    put_track_names(&t);
    tw_end_array(out);

    tw_put_object(out, "otherData");
    tw_put_string(out, "plan", plan->id);
    tw_put_string(out, "platform", plan->platform);
    tw_put_int(out, "kernels", (int64_t)count);
    tw_put_int(out, "kernels_per_slice", (int64_t)run);
    tw_put_int(out, "kernels_with_pipes", (int64_t)detailed);
    tw_put_int(out, "kernels_with_cores", (int64_t)t.kernels_with_cores);
    tw_end_object(out);
    tw_end_object(out);
}
