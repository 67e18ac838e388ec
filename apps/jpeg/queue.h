/* Bands on their way from the entropy decoder's thread to the engine's. The queue is short and its memory is
 * used again, so coefficients stay in cache and a large picture costs no page faults. */
#ifndef JPEG_QUEUE_H
#define JPEG_QUEUE_H

#include "image.h"

#include <pthread.h>

enum { QUEUE_LENGTH = 16, FAULT_SIZE = 256 };

typedef struct band {
    mcu_row mcus;           /* none marks the end of a file, */
    char fault[FAULT_SIZE]; /* and then this says what was wrong with it, or is empty */
    size_t capacity;
} band;

typedef struct band_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t pushed, popped;
    bool is_closed;
    band bands[QUEUE_LENGTH];
} band_queue;

#define QUEUE_EMPTY                                                                                          \
    {                                                                                                        \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER                           \
    }

/* Waits for a band to fill. Returns NULL once the queue is closed. */
band *queue_back(band_queue *queue);
void queue_push(band_queue *queue);

/* Waits for the oldest band. */
band *queue_front(band_queue *queue);
void queue_pop(band_queue *queue);

/* Says that nothing more will be popped. */
void queue_close(band_queue *queue);

void queue_free(band_queue *queue);

/* Makes a band `length` MCUs of zeros. Returns false if there is no memory. */
bool band_clear(band *target, size_t length, size_t mcu_bytes);

#endif
