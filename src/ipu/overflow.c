#include "ipu/overflow.h"

#include "base/size.h"

static const char *advise(const ab_ipu_plan *plan, const ab_ipu_overflow *overflow)
{
    if (overflow->is_of_code)
        return "Repeat steps in loops, or exchange fewer and longer runs.";
    if (overflow->mean_bytes > (double)plan->parameters.memory_bytes)
        return "Use more IPUs, or keep less on them at one time: narrower types, remote buffers, or "
               "WriteUndef to end the lives of variables. Even the mean tile is over, so evening them out "
               "is not enough.";
    if (overflow->largest[0]->category == AB_MEMORY_TEMPORARY)
        return "Divide that step's work among more tiles, or map its data where it is used, so that less is "
               "copied to this tile. The others have room.";
    return overflow->largest[0]->variable == AB_ABSENT
               ? "Move some of this tile's vertices and variables to other tiles, which have room."
               : "Map this tile's largest variables over more tiles. The others have room.";
}

static void rank_allocation(ab_ipu_overflow *overflow, const ab_ipu_allocation *next)
{
    size_t at = overflow->largest_count;
    overflow->largest_count += at < AB_LISTED_ALLOCATIONS;
    for (; at > 0 && overflow->largest[at - 1]->bytes < next->bytes; at--)
        if (at < AB_LISTED_ALLOCATIONS)
            overflow->largest[at] = overflow->largest[at - 1];
    if (at < AB_LISTED_ALLOCATIONS)
        overflow->largest[at] = next;
}

ab_ipu_overflow ab_ipu_overflow_of(const ab_ipu_plan *plan)
{
    const ab_ipu_tile *tiles = plan->tiles;
    ab_ipu_overflow overflow = {.is_of_code = plan->overfull_tiles > 0 && tiles[plan->fullest_tile].bytes <=
                                                                              plan->parameters.memory_bytes};
    size_t most_code = 0;
    for (size_t t = 0; t < plan->tile_count; t++) {
        overflow.mean_bytes += (double)tiles[t].bytes / (double)plan->tile_count;
        most_code = ab_ipu_code_bytes(&tiles[t]) > ab_ipu_code_bytes(&tiles[most_code]) ? t : most_code;
    }
    overflow.tile = overflow.is_of_code ? most_code : plan->fullest_tile;
    const ab_ipu_tile *tile = &tiles[overflow.tile];
    overflow.largest[overflow.largest_count++] = &plan->allocations.items[tile->allocations[0]];
    for (size_t a = 1; a < tile->allocation_count; a++)
        rank_allocation(&overflow, &plan->allocations.items[tile->allocations[a]]);
    overflow.advice = plan->overfull_tiles > 0 ? advise(plan, &overflow) : NULL;
    return overflow;
}

static ab_phrase size_of(uint64_t bytes)
{
    return ab_bytes_phrase((double)bytes);
}

char *ab_ipu_plan_describe_overflow(const ab_ipu_plan *plan)
{
    const ab_ipu_overflow overflow = ab_ipu_overflow_of(plan);
    const ab_ipu_tile *tile = &plan->tiles[overflow.tile];
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "Out of memory on %zu of %zu tiles: tile %zu ", plan->overfull_tiles, plan->tile_count,
            overflow.tile);
    if (overflow.is_of_code) {
        fprintf(out, "has %s of code, %s of it for exchange, but code must fit in the %s of region 0",
                size_of(ab_ipu_code_bytes(tile)).text,
                size_of(tile->category_bytes[AB_MEMORY_EXCHANGE_CODE]).text,
                size_of(ab_ipu_room_for_code(plan)).text);
    } else {
        fprintf(out, "is %s over its %s. It has %s always live and %s of gaps. The most goes to",
                size_of(tile->bytes - plan->parameters.memory_bytes).text,
                size_of(plan->parameters.memory_bytes).text, size_of(tile->always_live_bytes).text,
                size_of(tile->bytes - tile->occupied_bytes).text);
        for (size_t a = 0; a < overflow.largest_count; a++) {
            const ab_ipu_allocation *part = overflow.largest[a];
            const char *quote = part->variable == AB_ABSENT ? "" : "'";
            fprintf(out, "%s %s%.80s%s (%s)", a ? "," : "", quote, part->name, quote,
                    size_of(part->bytes).text);
        }
    }
    fprintf(out, ". %s", overflow.advice);
    return ab_text_close(&text);
}
