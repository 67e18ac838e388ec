/* One exchange phase: messages in, timed transfers out.
 *
 * Cycle 0 is the end of the sync that opens the phase; the sync is the caller's to charge. The cost of a call
 * follows the number of messages, not of tiles, so a program may have thousands of small phases. */
#ifndef AB_IPU_EXCHANGE_H
#define AB_IPU_EXCHANGE_H

#include "ipu/parameters.h"

typedef struct ab_receiver {
    uint32_t tile;
    uint64_t address;
} ab_receiver;

/* A run of words, and where copies of it go. */
typedef struct ab_ipu_message {
    uint32_t source; /* a tile */
    uint64_t address, words;
    size_t first_receiver, receiver_count; /* in the phase's `receivers` */
} ab_ipu_message;

/* Addresses are multiples of AB_WORD_BYTES. A message has at least one word and one receiver, and no receiver
 * is on its source tile. No word is written twice, or both read and written, so transfers may be replayed in
 * any order. Messages may read the same words: the scheduler finds the multicast, so one receiver to each
 * message will do. It also joins messages that continue one another at both ends. */
typedef struct ab_exchange {
    AB_ARRAY(ab_ipu_message) messages;
    AB_ARRAY(ab_receiver) receivers;
} ab_exchange;

/* Leaves the exchange empty. */
void ab_exchange_free(ab_exchange *exchange);

/* Adds to `bytes[tile]` an estimate of the code that each tile needs for the phase. Addresses are not looked
 * at, so this can come before allocation, and it knows nothing of what the scheduler will join or cut. Give a
 * multicast as one message, or its sender is charged for each receiver. */
void ab_exchange_count_code(const ab_ipu_parameters *parameters, const ab_exchange *exchange,
                            uint64_t *bytes);

/* Where a tile keeps its exchange code. Fetching it occupies its elements, so no message may touch them. */
typedef struct ab_code_place {
    uint64_t address, bytes;
} ab_code_place;

/* The source sends during [start, start + cycles). Each receiver takes the words in as many cycles,
 * ab_ipu_route_cycles later. Receivers are on one IPU; if it is not the source's, this goes over a link. */
typedef struct ab_transfer {
    uint32_t source;
    uint32_t width; /* in bits: 32, or 64 with the bus of the source's partner */
    uint64_t address, words;
    uint64_t start, cycles;
    size_t first_receiver, receiver_count; /* in the schedule's `receivers`, by ascending tile */
} ab_transfer;

/* A tile that sends, receives or lends its bus. */
typedef struct ab_exchange_tile {
    uint32_t tile;
    uint64_t finish;                     /* the cycle after its last part in the phase */
    uint64_t words_sent, words_received; /* a multicast is sent once */
} ab_exchange_tile;

typedef struct ab_schedule {
    AB_ARRAY(ab_transfer) transfers; /* by start, then source */
    AB_ARRAY(ab_receiver) receivers;
    AB_ARRAY(ab_exchange_tile) tiles; /* ascending */
    uint64_t cycles;                  /* the latest finish, latency included */
    uint64_t busiest_cycles;          /* the longest that any tile spends sending, or receiving */
    bool crosses_ipus;                /* so the phase needs a global sync */
} ab_schedule;

/* Always succeeds, and gives the same schedule for the same exchange. Release it with ab_schedule_free. */
ab_schedule ab_exchange_schedule(const ab_ipu_parameters *parameters, const ab_exchange *exchange);

void ab_schedule_free(ab_schedule *schedule);

/* What the checker holds a schedule to. */
typedef enum ab_exchange_rule {
    AB_RULE_NONE,         /* nothing is breached */
    AB_RULE_WORDS,        /* a transfer is whole aligned words of tile memory, at the rate of its width */
    AB_RULE_REMOTE,       /* no tile sends to itself */
    AB_RULE_ONE_SEND,     /* a tile sends one stream at a time */
    AB_RULE_ONE_RECEIVE,  /* a tile listens to one source at a time */
    AB_RULE_ELEMENTS,     /* a tile sends and receives at once only in different elements */
    AB_RULE_CODE,         /* no transfer touches an element that holds exchange code */
    AB_RULE_PAIRED_SHAPE, /* 64 bits go to whole pairs, at equal and aligned addresses, on the source's IPU */
    AB_RULE_PAIRED_LENDER, /* the partner of a 64-bit sender is idle meanwhile, and is no destination */
    AB_RULE_LINKS,         /* a transfer goes to one IPU, and an IPU's links carry no more than their lanes */
    AB_RULE_DELIVERY,      /* each word of each message arrives once, and nothing else does */
    AB_RULE_HAZARD,        /* no word is written twice, or both read and written */
    AB_RULE_TOTALS         /* the schedule's cycles and each tile's finish are those of its transfers */
} ab_exchange_rule;

typedef struct ab_breach {
    ab_exchange_rule rule;
    char message[256]; /* names the tile, the transfers and the cycles or addresses */
} ab_breach;

/* The first breach found. `code` has an entry for each of the `tile_count` tiles, or is NULL for no code.
 * The checker shares no logic with the scheduler. */
ab_breach ab_schedule_check(const ab_ipu_parameters *parameters, size_t tile_count, const ab_code_place *code,
                            const ab_exchange *exchange, const ab_schedule *schedule);

#endif
