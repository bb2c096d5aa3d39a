#include "server/store/tokens.h"

#include <sodium.h>
#include <string.h>

#include "tiling/core/clock.h"

#define SELECT_TOKEN "SELECT id, name, role, created_ms, revoked_ms FROM tokens "

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} secret_hash;

/* Secrets are random and long, so a fast hash is enough. */
static secret_hash hash_of(const char *secret)
{
    secret_hash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, (const unsigned char *)secret, strlen(secret), NULL, 0);
    return hash;
}

static secret_hash make_secret(tw_secret *out_secret)
{
    unsigned char random[20];
    randombytes_buf(random, sizeof random);
    *out_secret = (tw_secret){"tw_"};
    sodium_bin2hex(out_secret->text + 3, sizeof out_secret->text - 3, random, sizeof random);
    return hash_of(out_secret->text);
}

static tw_token read_token(tw_rows *rows, tw_arena *arena)
{
    return (tw_token){tw_row_int(rows, 0), tw_row_strdup(rows, 1, arena), tw_row_strdup(rows, 2, arena),
                      tw_row_int(rows, 3), tw_row_int(rows, 4)};
}

tw_status tw_tokens_exist(tw_db *db, bool *out_exist, tw_error *err)
{
    int64_t exist;
    TW_TRY(tw_db_int(db, "SELECT 1 FROM tokens", NULL, &exist, err));
    *out_exist = exist;
    return TW_OK;
}

tw_status tw_tokens_add(tw_db *db, const char *name, const char *role, tw_secret *out_secret, tw_error *err)
{
    secret_hash hash = make_secret(out_secret);
    TW_TRY(tw_db_run(
        db,
        "INSERT INTO tokens (name, role, hash, created_ms) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO "
        "UPDATE SET role = ?2, hash = ?3, created_ms = ?4, revoked_ms = NULL WHERE revoked_ms IS NOT NULL",
        TW_ARGS(tw_sql_text(name), tw_sql_text(role), tw_sql_blob(&hash, sizeof hash), tw_sql_int(tw_unix_ms())), err));
    if (tw_db_changes(db) == 0)
        return tw_fail(err, TW_CONFLICT, "a token named \"%s\" exists; revoke it first, or pick another name", name);
    return TW_OK;
}

tw_status tw_tokens_revoke(tw_db *db, const char *name, tw_error *err)
{
    const tw_sql *args = TW_ARGS(tw_sql_text(name), tw_sql_int(tw_unix_ms()));
    TW_TRY(tw_db_run(db, "UPDATE tokens SET revoked_ms = coalesce(revoked_ms, ?2) WHERE name = ?1", args, err));
    if (tw_db_changes(db) == 0)
        return tw_fail(err, TW_NOT_FOUND, "no token is named \"%.64s\"", name);
    return tw_db_run(db, "DELETE FROM sessions WHERE token = (SELECT id FROM tokens WHERE name = ?1)", args, err);
}

tw_status tw_tokens_count_admins(tw_db *db, int64_t *out_count, tw_error *err)
{
    return tw_db_int(db, "SELECT count(*) FROM tokens WHERE role = 'admin' AND revoked_ms IS NULL", NULL, out_count,
                     err);
}

tw_status tw_tokens_list(tw_db *db, tw_arena *arena, tw_page *page, tw_token_list *out_tokens, tw_error *err)
{
    TW_TRY(tw_db_int(db, "SELECT count(*) FROM tokens", NULL, &page->total, err));
    tw_rows rows = tw_db_query(db, SELECT_TOKEN "WHERE id < ? ORDER BY id DESC", TW_ARGS(tw_sql_int(page->before)));
    for (tw_token *token;
         tw_rows_next_in_page(&rows, page) && (token = tw_rows_need(&rows, TW_PUSH(arena, out_tokens)));)
        *token = read_token(&rows, arena);
    return tw_rows_end(&rows, err);
}

static tw_status find(tw_db *db, tw_arena *arena, const char *sql, const char *secret, tw_token *out_token,
                      tw_error *err)
{
    secret_hash hash = hash_of(secret);
    tw_rows rows = tw_db_query(db, sql, TW_ARGS(tw_sql_blob(&hash, sizeof hash), tw_sql_int(tw_unix_ms())));
    *out_token = tw_rows_next(&rows) ? read_token(&rows, arena) : (tw_token){0};
    return tw_rows_end(&rows, err);
}

tw_status tw_tokens_find(tw_db *db, tw_arena *arena, const char *secret, tw_token *out_token, tw_error *err)
{
    return find(db, arena, SELECT_TOKEN "WHERE hash = ?1 AND revoked_ms IS NULL", secret, out_token, err);
}

tw_status tw_sessions_find(tw_db *db, tw_arena *arena, const char *secret, tw_token *out_token, tw_error *err)
{
    return find(db, arena, SELECT_TOKEN "WHERE id = (SELECT token FROM sessions WHERE hash = ?1 AND expires_ms > ?2)",
                secret, out_token, err);
}

tw_status tw_sessions_add(tw_db *db, int64_t token, int64_t expires_ms, tw_secret *out_secret, tw_error *err)
{
    TW_TRY(tw_db_run(db, "DELETE FROM sessions WHERE expires_ms <= ?", TW_ARGS(tw_sql_int(tw_unix_ms())), err));
    secret_hash hash = make_secret(out_secret);
    return tw_db_run(db, "INSERT INTO sessions (hash, token, expires_ms) VALUES (?, ?, ?)",
                     TW_ARGS(tw_sql_blob(&hash, sizeof hash), tw_sql_int(token), tw_sql_int(expires_ms)), err);
}

tw_status tw_sessions_end(tw_db *db, const char *secret, tw_error *err)
{
    secret_hash hash = hash_of(secret);
    return tw_db_run(db, "DELETE FROM sessions WHERE hash = ?", TW_ARGS(tw_sql_blob(&hash, sizeof hash)), err);
}
