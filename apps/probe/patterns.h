/* The patterns of exchange that abele-probe builds. Each has a few whole numbers as parameters, of which the
 * first is the size of a message. */
#ifndef PROBE_PATTERNS_H
#define PROBE_PATTERNS_H

#include <abele/abele.h>

enum { SIZE, MOST_PARAMETERS = 5 };

enum { PIVOT_SOURCE = 1, PIVOT_TILE, PIVOT_DESTINATION, PIVOT_REVERSE, PIVOT_PARAMETERS };
enum { MULTICAST_SOURCE = 1, MULTICAST_FIRST, MULTICAST_PAIRS, MULTICAST_PARAMETERS };
enum { GATHER_DESTINATION = 1, GATHER_FIRST, GATHER_SENDERS, GATHER_PARAMETERS };
enum { ALL_FIRST = 1, ALL_TILES, ALL_PARAMETERS };

/* Both tensors have a row for each message. */
typedef struct traffic {
    const abele_tensor *sent, *received;
    abele_program *copies;
} traffic;

typedef struct pattern {
    abele_type type;
    size_t parameter_count;
    size_t usual[MOST_PARAMETERS];

    /* The highest tile that it uses, and how many messages arrive. */
    size_t (*last_tile)(const size_t *parameters);
    size_t (*message_count)(const size_t *parameters);

    traffic (*build)(abele_graph *graph, const size_t *parameters);

    /* The row of `sent` that a row of `received` must end up equal to. */
    size_t (*origin)(const size_t *parameters, size_t row);
} pattern;

extern const pattern pivot, multicast, gather, all_to_all;

#endif
