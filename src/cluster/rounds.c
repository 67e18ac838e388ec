#include "cluster/rounds.h"

#include "cluster/halos.h"
#include "cluster/standing.h"
#include "executable/hazards.h"

/* What one member does. */
typedef struct script {
    ab_numbers steps;
    ab_numbers open;  /* work after those, up to the round in hand */
    ab_numbers round; /* work in it */
} script;

typedef struct scheduler {
    ab_team *team;
    script scripts[ABELE_MAX_IPUS];
    size_t exchanges;
    bool has_returns;
    bool *stands; /* by variable */
    ab_transfers standing;

    /* Of the round in hand. */
    ab_transfers transfers;
    ab_hazards written;
    AB_ARRAY(const ab_piece *) unrecorded; /* whose writes have yet to be put in `written` */
} scheduler;

static void end_round(scheduler *self)
{
    ab_team *team = self->team;
    size_t exchanges[ABELE_MAX_IPUS];
    self->exchanges += self->transfers.count > 0;
    ab_add_exchange(team, &self->transfers, AB_ROLE_EXCHANGE, exchanges);
    for (size_t member = 0; member < team->members; member++) {
        script *own = &self->scripts[member];
        if (exchanges[member] != AB_ABSENT) {
            ab_draft_end_stretch(&team->drafts[member], AB_ROLE_STRETCH, 1, &own->open, &own->steps);
            AB_PUSH(&own->steps, exchanges[member]);
        }
        for (size_t s = 0; s < own->round.count; s++)
            AB_PUSH(&own->open, own->round.items[s]);
        own->round.count = 0;
    }
    ab_hazards_free(&self->written);
    self->written = (ab_hazards){0};
    self->unrecorded.count = 0;
    team->rounds++;
}

static bool record_write(void *written, const ab_block *block, ab_use use)
{
    if (ab_use_may_write(use))
        ab_hazards_record(written, block, AB_USE_OVERWRITE, 0);
    return true;
}

static bool needs_new_round(scheduler *self, const ab_share *wave)
{
    for (; wave->fetch_count > 0 && self->unrecorded.count > 0; self->unrecorded.count--) {
        const ab_piece *piece = self->unrecorded.items[self->unrecorded.count - 1];
        const abele_executable *own = self->team->drafts[piece->member].executable;
        ab_step_footprint(own, &own->steps.items[piece->step], record_write, &self->written);
    }
    for (size_t t = 0; t < wave->fetch_count; t++)
        if (!ab_hazards_search(&self->written, &wave->fetches[t].move.source, AB_USE_READ, 0, NULL, NULL))
            return true;
    return false;
}

static void add_piece(scheduler *self, const ab_piece *piece)
{
    script *own = &self->scripts[piece->member];
    AB_PUSH(&own->round, piece->step);
    AB_PUSH(&self->unrecorded, piece);
    if (!piece->prints)
        return;
    end_round(self);
    ab_draft *drafts = self->team->drafts;
    ab_draft_end_stretch(&drafts[piece->member], AB_ROLE_PRINTING, 1, &own->open, &own->steps);
    if (piece->member != 0)
        AB_PUSH(&self->scripts->steps,
                ab_draft_add_sequence(drafts, AB_ROLE_HEARING, piece->member, &(ab_numbers){0}));
}

static void add_wave(scheduler *self, ab_share *wave)
{
    if (needs_new_round(self, wave))
        end_round(self);
    const size_t work = self->team->drafts->works.count + 1;
    for (size_t t = 0; t < wave->fetch_count && wave->fetched_in != self->team->rounds + 1; t++)
        if (!ab_is_standing(self->team, self->stands, &wave->fetches[t]))
            AB_PUSH(&self->transfers, wave->fetches[t]);
        else if (wave->stood_in != work)
            AB_PUSH(&self->standing, wave->fetches[t]);
    wave->fetched_in = self->team->rounds + 1;
    wave->stood_in = work;
    for (size_t p = 0; p < wave->piece_count; p++)
        add_piece(self, &wave->pieces[p]);
    if (wave->return_count == 0)
        return;
    self->has_returns = true;
    end_round(self);
    for (size_t t = 0; t < wave->return_count; t++) {
        AB_PUSH(&self->transfers, wave->returns[t]);
        record_write(&self->written, &wave->returns[t].move.source, AB_USE_OVERWRITE);
    }
}

/* A member that only computes leaves the loop to its host back end. */
static size_t finish_script(ab_draft *draft, script *own, uint64_t repeats)
{
    const bool is_alone = own->steps.count == 0;
    ab_draft_end_stretch(draft, AB_ROLE_STRETCH, is_alone ? repeats : 1, &own->open, &own->steps);
    return ab_draft_add_repeat(draft, AB_ROLE_PLAIN, is_alone ? 1 : repeats, &own->steps);
}

bool ab_add_work(ab_team *team, const ab_stretch *stretch)
{
    scheduler self = {.team = team, .stands = ab_find_standing(team, stretch)};
    if (!self.stands)
        return false;
    for (size_t s = 0; s < stretch->step_count; s++)
        for (ab_share *wave = ab_share_of(team, stretch->steps[s]); wave; wave = wave->next_wave)
            add_wave(&self, wave);
    end_round(&self);
    const bool is_deep =
        self.exchanges > 0 && !self.has_returns && ab_add_deep_loop(team, stretch, self.exchanges);
    for (size_t member = 0; member < team->members; member++) {
        script *own = &self.scripts[member];
        ab_draft *draft = &team->drafts[member];
        if (!is_deep)
            AB_PUSH(&draft->works, finish_script(draft, own, stretch->repeats));
        free(own->steps.items);
        free(own->open.items);
        free(own->round.items);
    }
    if (!is_deep)
        ab_add_standing_fetches(team, &self.standing);
    free(self.stands);
    free(self.standing.items);
    free(self.transfers.items);
    free(self.unrecorded.items);
    return true;
}
