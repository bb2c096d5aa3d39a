/* The store, the threads and the resources' shared state: all that runs a call, with or without HTTP in front. */
#ifndef TW_API_APP_H
#define TW_API_APP_H

#include "server/api/call.h"

/* With TW_STORE_SERVE it has threads enough for a server; otherwise for one call at a time. */
tw_status tw_app_open(const char *db_path, tw_store_mode mode, tw_app **out_app, tw_error *err);
/* Every call that was started must have finished. */
void tw_app_close(tw_app *app);
tw_store *tw_app_store(const tw_app *app);

/* Makes a call with no route and no body, from the machine's owner. */
void tw_app_init_call(tw_app *app, tw_call *out_call);
/* TW_BUSY if too many calls are already waiting for the threads that this one needs. */
tw_status tw_app_admit(const tw_call *call, tw_error *err);
/*
 * Runs a routed call; or, once its reply is streaming, makes the next part. `finished` is then called on some other
 * thread, with the reply or the problem document in the call.
 */
void tw_app_start(tw_call *call, void (*finished)(tw_call *call));
/* The same, and waits. Gives the status of `call->err`. */
tw_status tw_app_run(tw_call *call);
/* Runs `handler` on a worker as a call of its own, and waits. */
tw_status tw_app_run_handler(tw_app *app, tw_status (*handler)(tw_call *call, tw_error *err), tw_error *err);
/* Starts the resources' background work, unless the last round is still running. */
void tw_app_tick(tw_app *app);

#endif
