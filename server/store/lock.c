#include "server/store/lock.h"

#include <errno.h>
#include <fcntl.h>

/* Holding the QUEUE byte while waiting for the TURN byte keeps a busy server from starving a command. */
enum { SERVING_BYTE = 0, QUEUE_BYTE = 2, TURN_BYTE = 4, IMPORT_BYTE = 6 };

static bool set_lock(int file, int command, short type, int byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = ((off_t)1 << 62) + byte, .l_len = 1};
    int outcome;
    do {
        outcome = fcntl(file, command, &lock);
    } while (outcome != 0 && errno == EINTR);
    return outcome == 0;
}

bool tw_lock_serving(int file)
{
    return set_lock(file, F_OFD_SETLK, F_WRLCK, SERVING_BYTE);
}

bool tw_lock_begin_import(int file, bool waits)
{
    return set_lock(file, waits ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK, IMPORT_BYTE);
}

void tw_lock_end_import(int file)
{
    set_lock(file, F_OFD_SETLK, F_UNLCK, IMPORT_BYTE);
}

void tw_lock_begin_turn(int file)
{
    set_lock(file, F_OFD_SETLKW, F_WRLCK, QUEUE_BYTE);
    set_lock(file, F_OFD_SETLKW, F_WRLCK, TURN_BYTE);
    set_lock(file, F_OFD_SETLK, F_UNLCK, QUEUE_BYTE);
}

void tw_lock_end_turn(int file)
{
    set_lock(file, F_OFD_SETLK, F_UNLCK, TURN_BYTE);
}
