/* Access tokens and browser sessions. Secrets go in and come back as text; only their hashes are stored. */
#ifndef TW_STORE_TOKENS_H
#define TW_STORE_TOKENS_H

#include "server/store/db.h"

typedef struct {
    char text[48];
} tw_secret;

typedef struct {
    int64_t id; /* 0 where a look-up found none. */
    const char *name;
    const char *role;
    int64_t created_ms;
    int64_t revoked_ms; /* 0 while it is in force. */
} tw_token;

typedef TW_LIST(tw_token) tw_token_list;

/* Whether any token was ever made. */
tw_status tw_tokens_exist(tw_db *db, bool *out_exist, tw_error *err);
/* A name in use is TW_CONFLICT. That of a revoked token may be given a new secret. */
tw_status tw_tokens_add(tw_db *db, const char *name, const char *role, tw_secret *out_secret, tw_error *err);
tw_status tw_tokens_revoke(tw_db *db, const char *name, tw_error *err);
/* Of those that are not revoked. */
tw_status tw_tokens_count_admins(tw_db *db, int64_t *out_count, tw_error *err);
tw_status tw_tokens_list(tw_db *db, tw_arena *arena, tw_page *page, tw_token_list *out_tokens, tw_error *err);
/* The token in force that has this secret. */
tw_status tw_tokens_find(tw_db *db, tw_arena *arena, const char *secret, tw_token *out_token, tw_error *err);

tw_status tw_sessions_add(tw_db *db, int64_t token, int64_t expires_ms, tw_secret *out_secret, tw_error *err);
tw_status tw_sessions_end(tw_db *db, const char *secret, tw_error *err);
/* The token behind a session that has not expired. */
tw_status tw_sessions_find(tw_db *db, tw_arena *arena, const char *secret, tw_token *out_token, tw_error *err);

#endif
