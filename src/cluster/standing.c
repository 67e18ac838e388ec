#include "cluster/standing.h"

#include "base/clock.h"
#include "executable/footprint.h"
#include "runtime/port.h"

/* ---- Dividing ---- */

static bool note_write(void *is_written, const ab_block *block, ab_use use)
{
    ((bool *)is_written)[block->variable] |= use != AB_USE_READ;
    return true;
}

bool *ab_find_standing(ab_team *team, const ab_stretch *stretch)
{
    const abele_executable *whole = team->whole;
    const size_t count = whole->variables.count;
    bool *stands = AB_NEW(bool, count), *is_written = AB_NEW(bool, count), is_accepted = true;
    double *bytes = AB_NEW(double, count);
    for (size_t s = 0; s < stretch->step_count && is_accepted; s++) {
        const ab_share *wave = ab_share_of(team, stretch->steps[s]);
        if (team->members > 1)
            ab_step_footprint(whole, &whole->steps.items[stretch->steps[s]], note_write, is_written);
        for (is_accepted = wave != NULL; wave; wave = wave->next_wave)
            for (const ab_transfer *at = wave->fetches; at < wave->fetches + wave->fetch_count; at++) {
                const ab_block *block = &at->move.source;
                if (block->variable < count)
                    bytes[block->variable] +=
                        (double)ab_block_count(block) *
                        (double)abele_type_size(whole->variables.items[block->variable].type);
            }
    }
    /* Asking what has changed takes an exchange. */
    const ab_division_costs *costs = &team->aim.costs;
    for (size_t v = 0; v < count; v++)
        stands[v] = !is_written[v] &&
                    (stretch->repeats > 1 || bytes[v] * costs->ns_per_byte_sent >= costs->exchange_ns);
    free(is_written);
    free(bytes);
    if (is_accepted)
        return stands;
    free(stands);
    return NULL;
}

/* As one side of a branch, so that the optimiser lets the ghosts last. */
void ab_add_standing_fetches(ab_team *team, ab_transfers *fetches)
{
    size_t exchanges[ABELE_MAX_IPUS];
    ab_add_exchange(team, fetches, AB_ROLE_STANDING, exchanges);
    for (size_t member = 0; member < team->members; member++) {
        if (exchanges[member] == AB_ABSENT)
            continue;
        ab_draft *draft = &team->drafts[member];
        size_t *work = &draft->works.items[draft->works.count - 1];
        const size_t sides[] = {exchanges[member],
                                ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &(ab_numbers){0})};
        size_t steps[] = {ab_draft_add_control(draft, (ab_step){AB_STEP_IF, .child_count = 2}, sides), *work};
        *work = ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &(ab_numbers){steps, 2, 2});
    }
}

/* ---- Linking ---- */

typedef AB_ARRAY(bool *) flag_list;

typedef struct linker {
    const abele_executable *executable;
    flag_list *senders; /* by variable */
    size_t *met_in;     /* likewise, the latest search */
    size_t search;
    flag_list found;
} linker;

static void note_senders(linker *self, const ab_cue *cue)
{
    for (size_t p = 0; p < cue->count; p++) {
        const ab_step *step = cue->parcels[p].step;
        self->search++;
        for (size_t b = 0; step->kind == AB_STEP_SEND && b < step->views->block_count; b++) {
            const uint32_t variable = step->views->blocks[b].variable;
            if (self->met_in[variable] != self->search)
                AB_PUSH(&self->senders[variable], &cue->is_fresh[p]);
            self->met_in[variable] = self->search;
        }
    }
}

static bool find_senders(void *context, const ab_block *block, ab_use use)
{
    linker *self = context;
    const flag_list *senders = &self->senders[block->variable];
    if (use == AB_USE_READ || self->met_in[block->variable] == self->search)
        return true;
    self->met_in[block->variable] = self->search;
    for (size_t s = 0; s < senders->count; s++)
        AB_PUSH(&self->found, senders->items[s]);
    return true;
}

/* Standing data that arrives changes nothing that this rank owns. */
static void search_step(linker *self, size_t number)
{
    const ab_step *step = &self->executable->steps.items[number];
    if (step->kind == AB_STEP_IF)
        return;
    ab_step_footprint(self->executable, step, find_senders, self);
    for (size_t c = 0; c < step->child_count; c++)
        search_step(self, step->children[c]);
}

static void link_cues(linker *self, ab_cue *cues, const ab_numbers *steps, ab_arena *arena)
{
    for (size_t c = 0; c < steps->count; c++) {
        self->search++;
        self->found.count = 0;
        search_step(self, steps->items[c]);
        cues[c].spoiled_count = self->found.count;
        cues[c].spoiled = AB_ARENA_COPY(arena, self->found.items, self->found.count);
    }
}

void ab_standing_link(ab_script *script, const ab_part *part)
{
    if (script->standing.count == 0)
        return;
    const size_t count = part->executable->variables.count;
    linker self = {part->executable, AB_NEW(flag_list, count), .met_in = AB_NEW(size_t, count)};
    for (size_t s = 0; s < script->standing.count; s++)
        note_senders(&self, script->standing.items[s]);
    link_cues(&self, script->works, &part->works, &script->arena);
    link_cues(&self, script->ports, &part->ports, &script->arena);
    for (size_t v = 0; v < count; v++)
        free(self.senders[v].items);
    free(self.senders);
    free(self.met_in);
    free(self.found.items);
}

/* ---- Running ---- */

void ab_standing_spoil(const ab_cue *cue)
{
    for (size_t s = 0; s < cue->spoiled_count; s++)
        *cue->spoiled[s] = false;
}

void ab_standing_reset(const ab_script *script)
{
    for (size_t s = 0; s < script->standing.count; s++)
        for (size_t p = 0; p < script->standing.items[s]->count; p++)
            script->standing.items[s]->is_fresh[p] = false;
}

/* The senders first say which parcels are fresh. Each of the others then goes as a message. */
void ab_standing_refresh(const ab_cue *cue, char *room, ab_backend *host, unsigned tag)
{
    uint64_t start = ab_nanoseconds();
    ab_pass(cue->messages, cue->message_count, tag);
    ab_sent sent = {.exchanges = 1, .waiting_ns = ab_nanoseconds() - start};

    ab_message *messages = cue->messages + cue->message_count;
    size_t count = 0;
    for (size_t m = 0, p = 0; m < cue->message_count; m++)
        for (const size_t end = p + cue->messages[m].bytes; p < end; p++) {
            const ab_parcel *parcel = &cue->parcels[p];
            if (cue->is_fresh[p])
                continue;
            const ab_message *added = &messages[count];
            messages[count++] = (ab_message){cue->messages[m].peer, cue->messages[m].is_sent,
                                             room + parcel->offset, ab_view_bytes(parcel->step->views)};
            *(added->is_sent ? &sent.bytes : &sent.bytes_received) += added->bytes;
            if (!added->is_sent)
                continue;
            host->read(host, parcel->step, parcel->access, 0, added->data);
            sent.messages++;
            sent.largest_message = AB_MAX(sent.largest_message, added->bytes);
        }
    start = ab_nanoseconds();
    ab_pass(messages, count, tag);
    sent.waiting_ns += ab_nanoseconds() - start;
    ab_world_count(sent);

    for (size_t p = 0; p < cue->count; p++) {
        const ab_parcel *parcel = &cue->parcels[p];
        if (!cue->is_fresh[p] && parcel->step->kind == AB_STEP_RECEIVE)
            host->write(host, parcel->step, parcel->access, 0, room + parcel->offset);
        cue->is_fresh[p] = true;
    }
}
