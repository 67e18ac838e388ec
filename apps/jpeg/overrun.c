#include "overrun.h"

#include <jerror.h>
#include <jpegint.h>
#include <string.h>

/* The decoder meets the marker with three bytes or so unused. A block that is odd among its neighbours takes
 * more than a bit of those, and makes two changes. */
enum { MOST_CHANGES = 48 };

static boolean decode_and_compare(j_decompress_ptr decoder, JBLOCKROW *blocks)
{
    overrun_watch *watch = decoder->client_data;
    const int interval = decoder->marker->next_restart_num;
    const boolean is_decoded = watch->decode_mcu(decoder, blocks);
    if (!decoder->unread_marker || decoder->marker->next_restart_num != interval) {
        watch->mcus = watch->changes = 0;
        return is_decoded;
    }
    const int first = decoder->progressive_mode ? decoder->Ss : 1,
              last = decoder->progressive_mode ? decoder->Se : DCTSIZE2 - 1;
    for (int b = 0; b < decoder->blocks_in_MCU; b++) {
        int difference = 0;
        for (int k = first; k <= last; k++)
            difference |= (*blocks[b])[jpeg_natural_order[k]] ^ watch->last[b][jpeg_natural_order[k]];
        watch->changes += watch->mcus > 0 && difference;
        memcpy(watch->last[b], blocks[b], sizeof(JBLOCK));
    }
    watch->mcus++;
    if (watch->changes > MOST_CHANGES)
        ERREXIT(decoder, JERR_INPUT_EOF);
    return is_decoded;
}

void overrun_watch_scan(overrun_watch *watch, j_decompress_ptr decoder)
{
    const boolean gives_sign = !decoder->progressive_mode || (decoder->Ss > 0 && decoder->Ah == 0);
    if (!decoder->arith_code || !gives_sign || decoder->entropy->decode_mcu == decode_and_compare)
        return;
    *watch = (overrun_watch){.decode_mcu = decoder->entropy->decode_mcu};
    decoder->client_data = watch;
    decoder->entropy->decode_mcu = decode_and_compare;
}
