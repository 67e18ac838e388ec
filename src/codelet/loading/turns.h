/* Workers that wait for each other run as coroutines, on the thread that runs their vertex. They take turns
 * in a fixed order, as on an IPU, so results repeat, and a thread is never held up by one that has no core.
 */
#ifndef AB_CODELET_LOADING_TURNS_H
#define AB_CODELET_LOADING_TURNS_H

#include <abele/common.h>

/* Returns how many of its calls failed. */
typedef size_t ab_worker(void *context, uint32_t number);

/* Runs workers [first, end) to their ends, and returns the sum of their results. If that takes seconds it
 * warns, with the name of their vertex type. */
size_t ab_take_turns(const char *type, ab_worker *worker, void *context, uint32_t first, uint32_t end);

/* Lets each of the other workers run on. Outside ab_take_turns it does nothing. */
void ab_end_turn(void);

/* How a library calls those; abele_codelet/entry.h has the same. */
typedef struct ab_services {
    size_t (*take_turns)(const char *type, ab_worker *worker, void *context, uint32_t first, uint32_t end);
    void (*end_turn)(void);
} ab_services;

#endif
