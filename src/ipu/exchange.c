/* Lists of messages, and the code that they need. */
#include "ipu/exchange.h"

void ab_exchange_free(ab_exchange *exchange)
{
    free(exchange->messages.items);
    free(exchange->receivers.items);
    *exchange = (ab_exchange){0};
}

void ab_schedule_free(ab_schedule *schedule)
{
    free(schedule->transfers.items);
    free(schedule->receivers.items);
    free(schedule->tiles.items);
    *schedule = (ab_schedule){0};
}

/* Charges for the phase's opening and closing instructions, the first time that a tile is met. */
static uint64_t phase_code(const ab_ipu_parameters *parameters, uint64_t *met, uint32_t tile)
{
    const uint64_t bit = UINT64_C(1) << (tile % 64);
    const bool is_first = !(met[tile / 64] & bit);
    met[tile / 64] |= bit;
    return is_first ? parameters->phase_code_bytes : 0;
}

void ab_exchange_count_code(const ab_ipu_parameters *parameters, const ab_exchange *exchange, uint64_t *bytes)
{
    uint32_t last_tile = 0;
    for (size_t i = 0; i < exchange->messages.count; i++)
        last_tile = AB_MAX(last_tile, exchange->messages.items[i].source);
    for (size_t i = 0; i < exchange->receivers.count; i++)
        last_tile = AB_MAX(last_tile, exchange->receivers.items[i].tile);
    uint64_t *met = AB_NEW(uint64_t, last_tile / 64 + 1);

    for (size_t i = 0; i < exchange->messages.count; i++) {
        const ab_ipu_message *message = &exchange->messages.items[i];
        const uint64_t rest = message->words - AB_MIN(message->words, parameters->send_instruction_words);
        bytes[message->source] +=
            phase_code(parameters, met, message->source) + parameters->send_code_bytes +
            ab_divide_up(rest, parameters->continuation_words) * parameters->continuation_code_bytes;
        for (size_t r = 0; r < message->receiver_count; r++) {
            const uint32_t tile = exchange->receivers.items[message->first_receiver + r].tile;
            bytes[tile] += phase_code(parameters, met, tile) + parameters->receive_code_bytes;
        }
    }
    free(met);
}
