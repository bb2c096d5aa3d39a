#include "server/api/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "server/api/app.h"
#include "server/api/routes.h"
#include "tiling/core/clock.h"

static const double bucket_seconds[] = {0.001, 0.005, 0.02, 0.1, 0.5, 2.5};

enum { BUCKET_COUNT = TW_COUNT(bucket_seconds), STATUS_CLASS_COUNT = 6 };

typedef struct {
    const tw_route *route; /* NULL in the last row, for requests that matched none. */
    const char *prefix;
    atomic_int_least64_t by_status_class[STATUS_CLASS_COUNT];
    atomic_int_least64_t by_bucket[BUCKET_COUNT + 1];
    atomic_int_least64_t total_us;
} route_counts;

typedef struct {
    int64_t started_ms;
    size_t row_count;
    route_counts rows[];
} metrics;

static void *open_metrics(void)
{
    size_t route_count = 0;
    for (size_t i = 0; i < tw_resource_count; i++) {
        for (const tw_route *route = tw_resources[i]->routes; route->pattern; route++)
            route_count++;
    }
    metrics *state = calloc(1, sizeof *state + (route_count + 1) * sizeof state->rows[0]);
    if (!state)
        return NULL;
    for (size_t i = 0; i < tw_resource_count; i++) {
        for (const tw_route *route = tw_resources[i]->routes; route->pattern; route++) {
            state->rows[state->row_count].prefix = tw_resources[i]->is_at_root ? "" : TW_API_PREFIX;
            state->rows[state->row_count++].route = route;
        }
    }
    state->row_count++;
    state->started_ms = tw_unix_ms();
    return state;
}

void tw_metrics_count_request(const tw_call *call, double seconds)
{
    metrics *state = tw_call_state(call, &tw_metrics_resource);
    route_counts *row = state->rows;
    while (row->route && row->route != call->route)
        row++;
    size_t bucket = 0;
    while (bucket < BUCKET_COUNT && seconds > bucket_seconds[bucket])
        bucket++;
    row->by_status_class[call->status / 100]++;
    row->by_bucket[bucket]++;
    row->total_us += (int64_t)(seconds * 1e6);
}

static void put_family(tw_bytes *out, const char *name, const char *type, const char *help)
{
    tw_bytes_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_single(tw_bytes *out, const char *name, const char *type, const char *help, double value)
{
    put_family(out, name, type, help);
    tw_bytes_printf(out, "%s %.15g\n", name, value);
}

static void put_labels(tw_bytes *out, const char *name, const route_counts *row)
{
    if (row->route)
        tw_bytes_printf(out, "%s{method=\"%s\",route=\"%s%s\"", name, tw_method_names[row->route->method], row->prefix,
                        row->route->pattern);
    else
        tw_bytes_printf(out, "%s{method=\"any\",route=\"unmatched\"", name);
}

static void put_request_counts(tw_bytes *out, const route_counts *row)
{
    for (int status_class = 0; status_class < STATUS_CLASS_COUNT; status_class++) {
        int64_t count = row->by_status_class[status_class];
        if (count > 0) {
            put_labels(out, "tilewright_requests_total", row);
            tw_bytes_printf(out, ",status=\"%dxx\"} %" PRId64 "\n", status_class, count);
        }
    }
}

static void put_durations(tw_bytes *out, const route_counts *row)
{
    int64_t count = 0;
    for (size_t bucket = 0; bucket <= BUCKET_COUNT; bucket++) {
        count += row->by_bucket[bucket];
        put_labels(out, "tilewright_request_duration_seconds_bucket", row);
        if (bucket < BUCKET_COUNT)
            tw_bytes_printf(out, ",le=\"%g\"} %" PRId64 "\n", bucket_seconds[bucket], count);
        else
            tw_bytes_printf(out, ",le=\"+Inf\"} %" PRId64 "\n", count);
    }
    put_labels(out, "tilewright_request_duration_seconds_sum", row);
    tw_bytes_printf(out, "} %.6f\n", (double)row->total_us / 1e6);
    put_labels(out, "tilewright_request_duration_seconds_count", row);
    tw_bytes_printf(out, "} %" PRId64 "\n", count);
}

static double file_bytes(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? (double)status.st_size : 0;
}

static void put_process(tw_call *call, const metrics *state)
{
    tw_bytes *out = &call->out;
    const char *path = tw_store_path(tw_app_store(call->app));
    put_single(out, "tilewright_database_bytes", "gauge", "Size of the database file.", file_bytes(path));
    put_single(out, "tilewright_wal_bytes", "gauge", "Size of its write-ahead log.",
               file_bytes(tw_arena_printf(&call->service.arena, "%s-wal", path)));
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    put_single(out, "tilewright_peak_memory_bytes", "gauge", "Most memory resident at once.",
               (double)usage.ru_maxrss * 1024);
    put_single(out, "process_cpu_seconds_total", "counter", "Processor time used.", (double)clock() / CLOCKS_PER_SEC);
    put_single(out, "process_start_time_seconds", "gauge", "When the server started.", (double)state->started_ms / 1e3);
}

static tw_status get_metrics(tw_call *call, tw_error *err)
{
    (void)err;
    const metrics *state = tw_call_state(call, &tw_metrics_resource);
    tw_bytes *out = &call->out;
    call->reply_type = "text/plain; version=0.0.4; charset=utf-8";
    put_family(out, "tilewright_requests_total", "counter", "Requests answered.");
    for (size_t i = 0; i < state->row_count; i++)
        put_request_counts(out, &state->rows[i]);
    put_family(out, "tilewright_request_duration_seconds", "histogram", "From a request's headers to its reply's end.");
    for (size_t i = 0; i < state->row_count; i++) {
        if (state->rows[i].total_us > 0)
            put_durations(out, &state->rows[i]);
    }
    put_single(out, "tilewright_results_written_total", "counter", "Results written since the start.",
               (double)call->service.shared->results_written);
    put_process(call, state);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/metrics", TW_VIEWER, TW_READER, 0, get_metrics},
    {0},
};

const tw_resource tw_metrics_resource = {.routes = routes, .is_at_root = true, .open = open_metrics, .close = free};
