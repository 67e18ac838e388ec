#include "cluster/relay.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Text goes in sheets, of which the last is not full. They are small enough for MPI to send without waiting.
 */
typedef struct sheet {
    uint32_t length;
    char text[2044];
} sheet;

bool ab_relay_open(ab_relay *relay)
{
    *relay = (ab_relay){true, memfd_create("printed by vertices", MFD_CLOEXEC), -1};
    return relay->file >= 0 ||
           ab_fail(ABELE_ERROR_FILE, "cannot make a file for what vertices print: %s", strerror(errno));
}

void ab_relay_close(ab_relay *relay)
{
    if (relay->is_open && relay->file >= 0)
        close(relay->file);
}

void ab_relay_catch(ab_relay *relay)
{
    fflush(stdout);
    relay->usual = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(relay->file, STDOUT_FILENO);
}

void ab_relay_send(ab_relay *relay, const ab_world *world)
{
    fflush(stdout);
    dup2(relay->usual, STDOUT_FILENO);
    close(relay->usual);

    sheet next = {0};
    off_t left = lseek(relay->file, 0, SEEK_CUR);
    lseek(relay->file, 0, SEEK_SET);
    do {
        const ssize_t length =
            read(relay->file, next.text, left < (off_t)sizeof next.text ? (size_t)left : sizeof next.text);
        next.length = length > 0 ? (uint32_t)length : 0;
        left -= next.length;
        world->transport->pass(&(ab_message){0, true, &next, offsetof(sheet, text) + next.length}, 1);
    } while (next.length == sizeof next.text);
    lseek(relay->file, 0, SEEK_SET);
}

void ab_relay_print(const ab_world *world, size_t rank)
{
    sheet next;
    do {
        world->transport->pass(&(ab_message){rank, false, &next, sizeof next}, 1);
        fwrite(next.text, 1, next.length, stdout);
    } while (next.length == sizeof next.text);
}
