/* One thread at a time reads from a peer, and keeps what comes for whichever thread will want it. */
#include "cluster/letters.h"

#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <string.h>
#include <xxhash.h>

typedef struct envelope {
    XXH128_hash_t name;
    size_t bytes;
} envelope;

typedef struct letter {
    envelope envelope;
    void *data;
    struct letter *next;
} letter;

typedef struct mailbox {
    pthread_mutex_t sending;
    bool is_being_read;
    letter *oldest;
} mailbox;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrival = PTHREAD_COND_INITIALIZER;
static mailbox *mailboxes;

static mailbox *mailbox_of(size_t peer)
{
    pthread_mutex_lock(&lock);
    if (!mailboxes) {
        mailboxes = AB_NEW(mailbox, ab_world_get()->ranks);
        for (size_t rank = 0; rank < ab_world_get()->ranks; rank++)
            pthread_mutex_init(&mailboxes[rank].sending, NULL);
    }
    pthread_mutex_unlock(&lock);
    return &mailboxes[peer];
}

void ab_letter_send(size_t peer, const char *name, const void *data, size_t bytes)
{
    mailbox *box = mailbox_of(peer);
    envelope outside = {XXH3_128bits(name, strlen(name)), bytes};
    pthread_mutex_lock(&box->sending);
    ab_pass((ab_message[]){{peer, true, &outside, sizeof outside}, {peer, true, (void *)data, bytes}}, 2,
            AB_TAG_LETTERS);
    pthread_mutex_unlock(&box->sending);
}

/* The link to the oldest letter of the name, or else the one at the end. */
static letter **find(mailbox *box, const XXH128_hash_t *name)
{
    letter **link = &box->oldest;
    while (*link && !(name && XXH128_isEqual((*link)->envelope.name, *name)))
        link = &(*link)->next;
    return link;
}

/* Gives up the lock meanwhile. */
static void read_next(mailbox *box, size_t peer)
{
    box->is_being_read = true;
    pthread_mutex_unlock(&lock);
    letter *next = AB_NEW(letter, 1);
    ab_receive_idly(peer, AB_TAG_LETTERS, &next->envelope, sizeof next->envelope);
    next->data = ab_alloc(next->envelope.bytes, 1);
    ab_receive(peer, AB_TAG_LETTERS, next->data, next->envelope.bytes);
    pthread_mutex_lock(&lock);
    *find(box, NULL) = next;
    box->is_being_read = false;
    pthread_cond_broadcast(&arrival);
}

void ab_letter_take(size_t peer, const char *name, void *data, size_t bytes)
{
    mailbox *box = mailbox_of(peer);
    const XXH128_hash_t wanted = XXH3_128bits(name, strlen(name));
    pthread_mutex_lock(&lock);
    letter **link;
    while (!*(link = find(box, &wanted)))
        if (box->is_being_read)
            pthread_cond_wait(&arrival, &lock);
        else
            read_next(box, peer);
    letter *found = *link;
    *link = found->next;
    pthread_mutex_unlock(&lock);

    if (found->envelope.bytes != bytes)
        ab_world_end("in the collective '%s', rank %zu gave %zu bytes where rank %zu expected %zu; every "
                     "instance must make the same collective calls",
                     ab_plain_phrase(name).text, peer, found->envelope.bytes, ab_world_get()->rank, bytes);
    if (bytes)
        memcpy(data, found->data, bytes);
    free(found->data);
    free(found);
}

void ab_letters_broadcast(const char *name, void *data, size_t bytes, size_t root)
{
    const ab_world *world = ab_world_get();
    if (world->rank != root)
        ab_letter_take(root, name, data, bytes);
    for (size_t rank = 0; world->rank == root && rank < world->ranks; rank++)
        if (rank != root)
            ab_letter_send(rank, name, data, bytes);
}

void ab_letters_gather(const char *name, void *all, size_t bytes)
{
    const ab_world *world = ab_world_get();
    if (world->rank != 0)
        ab_letter_send(0, name, (char *)all + world->rank * bytes, bytes);
    for (size_t rank = 1; world->rank == 0 && rank < world->ranks; rank++)
        ab_letter_take(rank, name, (char *)all + rank * bytes, bytes);
    ab_letters_broadcast(name, all, world->ranks * bytes, 0);
}
