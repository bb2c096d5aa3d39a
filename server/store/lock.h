/*
 * Locks between Tilewright processes on one database file. Each is one byte, far past the end of the file and past
 * SQLite's own, held by the open file description; the kernel drops it when its holder dies.
 *
 * Closing any descriptor of a file drops the process's POSIX locks on it, SQLite's included. So the descriptor used
 * here is opened before the first connection and closed after the last.
 */
#ifndef TW_STORE_LOCK_H
#define TW_STORE_LOCK_H

#include <stdbool.h>

/* False if another process serves this file. Held until the descriptor is closed. */
bool tw_lock_serving(int file);

/* False if another process has it and we do not wait. */
bool tw_lock_begin_import(int file, bool waits);
void tw_lock_end_import(int file);

/*
 * Brackets each write transaction and the checkpoint that may follow its commit. SQLite before 3.51.3 can corrupt a
 * WAL database when one connection checkpoints while another commits, and a command may write beside the server.
 */
void tw_lock_begin_turn(int file);
void tw_lock_end_turn(int file);

#endif
