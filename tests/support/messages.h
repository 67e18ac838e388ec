/* Exchanges by hand. */
#ifndef TESTS_MESSAGES_H
#define TESTS_MESSAGES_H

#include "ipu/exchange.h"

/* Appends a message with one receiver. */
static inline void add_message(ab_exchange *exchange, uint32_t source, uint64_t address, uint64_t words,
                               uint32_t destination, uint64_t destination_address)
{
    AB_PUSH(&exchange->messages, (ab_ipu_message){source, address, words, exchange->receivers.count, 1});
    AB_PUSH(&exchange->receivers, (ab_receiver){destination, destination_address});
}

#endif
