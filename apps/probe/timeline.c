#include "timeline.h"

#include "command_line.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 56, FIRST_LANES = 12, LAST_LANES = 4 };
enum { SENDS, RECEIVES, LANES_PER_TILE };

/* What one tile sends, or what it receives. */
typedef struct lane {
    size_t messages, begin, end; /* from the first word's cycle to the one after the last's */
    char bar[COLUMNS + 1];
} lane;

static size_t member(const json_t *object, const char *key)
{
    return (size_t)json_integer_value(json_object_get(object, key));
}

static void draw(lane *line, const json_t *transfer, size_t begin, size_t phase_cycles)
{
    const size_t end = begin + member(transfer, "cycles");
    if (line->messages++ == 0) {
        memset(line->bar, '.', COLUMNS);
        line->begin = begin;
    }
    line->begin = begin < line->begin ? begin : line->begin;
    line->end = end > line->end ? end : line->end;
    for (size_t c = begin * COLUMNS / phase_cycles; c < COLUMNS && c * phase_cycles < end * COLUMNS; c++)
        line->bar[c] = member(transfer, "width") == 64 ? '#' : '=';
}

static void draw_transfers(const json_t *phase, lane *lanes)
{
    const size_t cycles = member(phase, "cycles");
    const json_t *transfer, *receiver;
    for (size_t t = 0; (transfer = json_array_get(json_object_get(phase, "transfers"), t)); t++) {
        draw(&lanes[LANES_PER_TILE * member(transfer, "source") + SENDS], transfer, member(transfer, "start"),
             cycles);
        for (size_t r = 0; (receiver = json_array_get(json_object_get(transfer, "receivers"), r)); r++)
            draw(&lanes[LANES_PER_TILE * member(receiver, "tile") + RECEIVES], transfer,
                 member(receiver, "start"), cycles);
    }
}

static void print_lanes(const lane *lanes, size_t first, size_t end)
{
    size_t busy = 0;
    for (size_t i = first; i < end; i++)
        busy += lanes[i].messages > 0;
    printf("%6s %-8s  %-*s  %-13s %s\n", "tile", "", COLUMNS, "= 32 bits a cycle, # 64", "cycles",
           "messages");
    for (size_t i = first, seen = 0; i < end; i++) {
        if (lanes[i].messages == 0)
            continue;
        char span[48];
        snprintf(span, sizeof span, "%zu-%zu", lanes[i].begin, lanes[i].end);
        if (seen < FIRST_LANES || busy - seen <= LAST_LANES)
            printf("%6zu %-8s  %s  %-13s %8zu\n", i / LANES_PER_TILE,
                   i % LANES_PER_TILE == SENDS ? "sends" : "receives", lanes[i].bar, span, lanes[i].messages);
        else if (seen == FIRST_LANES)
            printf("%6s and %zu more, which --tile shows\n", "...", busy - FIRST_LANES - LAST_LANES);
        seen++;
    }
}

static bool print_exchange(const probe *request, const json_t *phase)
{
    printf("\nExchange%s: a sync of %zu cycles, and then %zu\n",
           json_is_true(json_object_get(phase, "global")) ? " between IPUs" : "", member(phase, "syncCycles"),
           member(phase, "cycles"));
    const size_t count = LANES_PER_TILE * abele_target_get(request->target, ABELE_TARGET_TILES);
    lane *lanes = allocate(count, sizeof *lanes);
    if (!lanes)
        return false;
    draw_transfers(phase, lanes);
    if (request->tile == ABELE_ALL_TILES)
        print_lanes(lanes, 0, count);
    else
        print_lanes(lanes, LANES_PER_TILE * request->tile, LANES_PER_TILE * (request->tile + 1));
    free(lanes);
    return true;
}

bool timeline_print(const probe *request, const json_t *phases)
{
    const json_t *phase;
    if (json_array_size(phases) == 0)
        printf("\nTile %zu has no part in it.\n", request->tile);
    for (size_t p = 0; (phase = json_array_get(phases, p)); p++) {
        if (json_array_size(json_object_get(phase, "transfers")) == 0)
            printf("\nA phase of %s: %zu cycles\n", json_string_value(json_object_get(phase, "kind")),
                   member(phase, "syncCycles") + member(phase, "cycles"));
        else if (!print_exchange(request, phase))
            return false;
    }
    return true;
}
