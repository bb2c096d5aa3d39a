/* Stored graphs. */
#ifndef TW_STORE_GRAPHS_H
#define TW_STORE_GRAPHS_H

#include "server/store/db.h"

typedef struct {
    int64_t id; /* 0 until it is stored. */
    const char *digest;
    const char *name;
    int64_t node_count;
    const char *dims; /* JSON. */
    int64_t created_ms;
    bool is_model;           /* It is a model's config, whose nodes are made for each plan. */
    const char *body;        /* JSON; NULL in a list. */
    const char *fingerprint; /* The digest of all but its name; NULL in a list. */
} tw_graph_row;

typedef TW_LIST(tw_graph_row) tw_graph_rows;

/* Stores it unless an equal one is there, and sets its id and time either way. */
tw_status tw_graphs_add(tw_db *db, tw_graph_row *row, bool *out_is_new, tw_error *err);
tw_status tw_graphs_get(tw_db *db, tw_arena *arena, int64_t id, tw_graph_row *out_row, tw_error *err);
/* The newest graph that has it; 0 if none has. */
tw_status tw_graphs_find(tw_db *db, const char *fingerprint, int64_t *out_id, tw_error *err);
/* `text`, unless NULL, must be part of the name, in any letter case. */
tw_status tw_graphs_list(tw_db *db, tw_arena *arena, const char *text, tw_page *page, tw_graph_rows *out_rows,
                         tw_error *err);
/* Its plans go with it. Results belong to workloads, and stay. */
tw_status tw_graphs_delete(tw_db *db, int64_t id, tw_error *err);

#endif
