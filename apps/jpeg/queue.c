#include "queue.h"

#include <stdlib.h>
#include <string.h>

band *queue_back(band_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->pushed - queue->popped == QUEUE_LENGTH && !queue->is_closed)
        pthread_cond_wait(&queue->has_changed, &queue->lock);
    band *back = queue->is_closed ? NULL : &queue->bands[queue->pushed % QUEUE_LENGTH];
    pthread_mutex_unlock(&queue->lock);
    return back;
}

band *queue_front(band_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->pushed == queue->popped)
        pthread_cond_wait(&queue->has_changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return &queue->bands[queue->popped % QUEUE_LENGTH];
}

void queue_push(band_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->pushed++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
}

/* A producer that waits is woken only when it has a good run ahead of it, as waking is dear. */
void queue_pop(band_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const size_t waiting = queue->pushed - ++queue->popped;
    pthread_mutex_unlock(&queue->lock);
    if (waiting <= QUEUE_LENGTH / 2)
        pthread_cond_signal(&queue->has_changed);
}

void queue_close(band_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
}

void queue_free(band_queue *queue)
{
    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        free(queue->bands[i].mcus.bytes);
}

bool band_clear(band *target, size_t length, size_t mcu_bytes)
{
    const size_t bytes = length * mcu_bytes;
    if (bytes > target->capacity) {
        free(target->mcus.bytes);
        target->mcus.bytes = malloc(bytes);
        target->capacity = target->mcus.bytes ? bytes : 0;
    }
    if (!target->mcus.bytes)
        return false;
    target->mcus.length = length;
    target->mcus.position = 0;
    memset(target->mcus.bytes, 0, bytes);
    return true;
}
