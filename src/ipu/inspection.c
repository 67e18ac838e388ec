/* What the text and the JSON of an inspection share. */
#include "ipu/inspect.h"

bool ab_inspection_shows_stage(const ab_inspection *inspection, const ab_ipu_stage *stage)
{
    if (inspection->tile == ABELE_ALL_TILES)
        return stage->phase_count > 0;
    for (const ab_ipu_phase *phase = stage->phases; phase < stage->phases + stage->phase_count; phase++)
        for (size_t i = 0; i < phase->load_count; i++)
            if (phase->loads[i].tile == inspection->tile)
                return true;
    return false;
}

bool ab_inspection_shows_transfer(const ab_inspection *inspection, const ab_schedule *schedule,
                                  const ab_transfer *transfer)
{
    const size_t tile = inspection->tile, per_ipu = inspection->plan->parameters.tiles_per_ipu;
    const size_t partner = transfer->source / per_ipu * per_ipu + (transfer->source % per_ipu ^ 1);
    if (tile == ABELE_ALL_TILES || tile == transfer->source || (transfer->width == 64 && tile == partner))
        return true;
    for (size_t r = 0; r < transfer->receiver_count; r++)
        if (schedule->receivers.items[transfer->first_receiver + r].tile == tile)
            return true;
    return false;
}

const char *ab_endpoint_kind_name(abele_endpoint_kind kind)
{
    static const char *const names[] = {[ABELE_ENDPOINT_HOST_WRITE] = "host write",
                                        [ABELE_ENDPOINT_HOST_READ] = "host read",
                                        [ABELE_ENDPOINT_STREAM_IN] = "stream in",
                                        [ABELE_ENDPOINT_STREAM_BROADCAST] = "broadcast stream",
                                        [ABELE_ENDPOINT_STREAM_OUT] = "stream out"};
    return names[kind];
}
