/* After two variables have exchanged their memory, the destination is right wherever it would have been
 * copied, and the source is *stale*: it holds an older value. Each element is kept from showing that.
 *
 * - A stale element of the head that the loop writes is written again before it is read, and one of another
 *   level is replaced by that level's own link.
 * - One that the loop never writes, as when a vertex always skips it, is the same at all levels once the
 * first iterations have run as they were written.
 * - Any other is still copied: if it is written below the head, as halos are, or may be read while stale.
 * - The rim may be read at one level only. That level's rim is put in the memory of all before the loop, and
 *   the part that the loop writes follows the level about. The others' rims are put back afterwards, and a
 * last iteration as it was written then repeats whatever the loop wrote there. */
#include "optimise/rotation.h"

/* Starting a run of elements costs about as much as copying so many. */
enum { RUN_COST = 16 };

typedef struct examiner {
    ab_chain *chain;
    size_t step_count;
    ab_cutter *cutter;
    ab_element_set *copied;

    /* Ranked by the time since the head's link, and the second by the time until it. */
    ab_element_set head_writes, head_overwrites;
    ab_element_set lower_writes;
    unsigned rim_readers; /* a bit for each level */
} examiner;

/* From 0 for the step after the link. */
static size_t time_since(const examiner *self, size_t link, size_t time)
{
    return (time + self->step_count - 1 - self->chain->links[link].last) % self->step_count;
}

/* Whether it could tell a link's moves from the same ones all made at the time of the last. */
static bool interrupts_link(const examiner *self, const ab_chain_access *access)
{
    const ab_chain *chain = self->chain;
    bool is_between = false;
    for (size_t l = 0; l < chain->link_count; l++)
        is_between |= access->time >= chain->links[l].first && access->time <= chain->links[l].last &&
                      (access->level == l + 1 || (access->level == l && ab_use_may_write(access->use)));
    ab_element_set own = {0};
    if (is_between)
        ab_elements_add(self->cutter, &own, &access->block, 0);
    is_between = is_between && ab_elements_cut(self->cutter, &own, self->copied, 0, NULL, NULL);
    ab_elements_free(&own);
    return is_between;
}

static const char *check_links(examiner *self)
{
    ab_chain *chain = self->chain;
    const size_t count = ab_elements_tidy(self->cutter, self->copied);
    for (size_t l = 1; l < chain->link_count; l++) {
        struct ab_link *link = &chain->links[l];
        ab_element_set more = {0};
        ab_elements_cut(self->cutter, &link->copied, self->copied, 0, NULL, &more);
        const bool differs = more.regions.count || ab_elements_tidy(self->cutter, &link->copied) != count;
        ab_elements_free(&more);
        if (differs)
            return "its copies cover different elements";
        for (const struct ab_link *other = chain->links; other < link; other++)
            if (other->first <= link->last && link->first <= other->last)
                return "its copies are interleaved";
    }
    for (size_t a = 0; a < chain->accesses.count; a++)
        if (interrupts_link(self, &chain->accesses.items[a]))
            return "it is used while only a part has been copied";
    return NULL;
}

/* A whole copy brings halos that the next level overwrites before it reads them. They count as rim if no
 * other level touches them, for then the last iteration's copies give them the values that they would have
 * had. With more than two links one iteration might not do that. */
static void leave_out_unread(examiner *self)
{
    ab_chain *chain = self->chain;
    const size_t handed_on =
        chain->link_count > 1 ? time_since(self, 0, chain->links[1].first) : self->step_count;
    ab_element_set overwritten = {0}, needed = {0}, unread = {0}, kept = {0};
    for (size_t a = 0; a < chain->accesses.count && chain->link_count <= 2; a++) {
        const ab_chain_access *access = &chain->accesses.items[a];
        const size_t time = time_since(self, 0, access->time);
        if (access->level == 1 && access->use == AB_USE_OVERWRITE && time < handed_on)
            ab_elements_add(self->cutter, &overwritten, &access->block, self->step_count - time);
    }
    for (size_t a = 0; a < chain->accesses.count && overwritten.regions.count; a++) {
        const ab_chain_access *access = &chain->accesses.items[a];
        const size_t earlier = self->step_count - time_since(self, 0, access->time) + 1;
        ab_element_set own = {0};
        ab_elements_add(self->cutter, access->level == 1 ? &own : &needed, &access->block, 0);
        if (access->use != AB_USE_OVERWRITE)
            ab_elements_cut(self->cutter, &own, &overwritten, earlier, NULL, &needed);
        ab_elements_free(&own);
    }
    ab_elements_cut(self->cutter, &overwritten, &needed, 0, NULL, &unread);
    if (ab_elements_cut(self->cutter, self->copied, &unread, 0, NULL, &kept)) {
        const ab_element_set all = *self->copied;
        *self->copied = kept;
        kept = all;
        self->rim_readers |= 1U << 1;
    }
    ab_elements_free(&overwritten);
    ab_elements_free(&needed);
    ab_elements_free(&unread);
    ab_elements_free(&kept);
}

static void note_writes(examiner *self)
{
    for (size_t a = 0; a < self->chain->accesses.count; a++) {
        const ab_chain_access *access = &self->chain->accesses.items[a];
        const size_t time = time_since(self, 0, access->time);
        if (ab_use_may_write(access->use))
            ab_elements_add(self->cutter, access->level ? &self->lower_writes : &self->head_writes,
                            &access->block, time);
        if (access->use == AB_USE_OVERWRITE && access->level == 0)
            ab_elements_add(self->cutter, &self->head_overwrites, &access->block, self->step_count - time);
    }
}

/* The pass `forward` has steps after a copy read its source, which this undoes. */
static void find_bypass_end(examiner *self)
{
    ab_chain *chain = self->chain;
    const uint32_t begin = chain->links->last;
    const bool is_handed_on = chain->link_count > 1 && chain->links[1].last > begin;
    chain->bypass_end = is_handed_on ? chain->links[1].last : (uint32_t)self->step_count;
    for (size_t a = 0; a < chain->accesses.count; a++) {
        const ab_chain_access *access = &chain->accesses.items[a];
        if (access->level > 0 || access->time <= begin || access->time >= chain->bypass_end)
            continue;
        ab_element_set own = {0}, beyond = {0};
        ab_elements_add(self->cutter, &own, &access->block, 0);
        ab_elements_cut(self->cutter, &own, self->copied, 0, NULL, &beyond);
        if (access->use != AB_USE_READ || beyond.regions.count ||
            ab_elements_cut(self->cutter, &own, &self->lower_writes, 0, NULL, NULL))
            chain->bypass_end = access->time;
        ab_elements_free(&own);
        ab_elements_free(&beyond);
    }
}

/* `inside` has the copied elements that the access touches. */
static void keep_from_going_stale(examiner *self, const ab_chain_access *access, const ab_element_set *inside)
{
    ab_chain *chain = self->chain;
    const size_t level = access->level,
                 time = level < chain->link_count ? time_since(self, level, access->time) : 0;
    if (level > 0) {
        if (ab_use_may_write(access->use) ||
            (level < chain->link_count && time <= time_since(self, level, chain->links[level - 1].last)))
            for (size_t r = 0; r < inside->regions.count; r++)
                ab_elements_add(self->cutter, &chain->still_copied, &inside->regions.items[r].block, 0);
        return;
    }
    if (access->use == AB_USE_OUTPUT || access->use == AB_USE_OVERWRITE ||
        (access->time > chain->links->last && access->time < chain->bypass_end))
        return;
    ab_element_set old = {0};
    ab_elements_cut(self->cutter, inside, &self->head_overwrites, self->step_count - time + 1, NULL, &old);
    ab_elements_cut(self->cutter, &old, &self->head_writes, time, &chain->still_copied, NULL);
    ab_elements_free(&old);
}

static const char *examine_accesses(examiner *self)
{
    ab_chain *chain = self->chain;

    for (size_t a = 0; a < chain->accesses.count && self->cutter->budget >= 0; a++) {
        const ab_chain_access *access = &chain->accesses.items[a];
        ab_element_set own = {0}, inside = {0}, rim = {0};
        ab_elements_add(self->cutter, &own, &access->block, 0);
        ab_elements_cut(self->cutter, &own, self->copied, 0, &inside, &rim);
        keep_from_going_stale(self, access, &inside);
        if (rim.regions.count && (access->use == AB_USE_READ || access->use == AB_USE_UPDATE))
            self->rim_readers |= 1U << access->level;
        for (size_t r = 0; ab_use_may_write(access->use) && r < rim.regions.count; r++)
            ab_elements_add(self->cutter, &chain->written_rim, &rim.regions.items[r].block, 0);
        ab_elements_free(&own);
        ab_elements_free(&inside);
        ab_elements_free(&rim);
    }
    const unsigned readers = self->rim_readers;
    chain->rim_reader = readers ? (uint32_t)__builtin_ctz(readers) : 1;

    return readers & (readers - 1) ? "what is not copied is read on both sides" : NULL;
}

static int64_t cost_of(const ab_element_set *set)
{
    int64_t cost = 0;
    for (const ab_region *at = set->regions.items; at != set->regions.items + set->regions.count; at++)
        cost += ab_block_count(&at->block) + RUN_COST * (ab_block_run_count(&at->block) - 1);
    return cost;
}

static const char *finish_sets(examiner *self)
{
    ab_chain *chain = self->chain;
    ab_element_set all = {0};
    ab_elements_add(self->cutter, &all,
                    ab_view_of_range(&self->cutter->arena, ABELE_UINT8, 0, 0, chain->count).blocks, 0);
    ab_elements_cut(self->cutter, &all, self->copied, 0, NULL, &chain->rim);
    ab_elements_free(&all);
    ab_elements_tidy(self->cutter, &chain->rim);
    ab_elements_tidy(self->cutter, &chain->written_rim);
    chain->saved_count -= ab_elements_tidy(self->cutter, &chain->still_copied);
    return 2 * cost_of(&chain->still_copied) > cost_of(self->copied)
               ? "too much of it is updated, or written by vertices that may skip some"
               : NULL;
}

const char *ab_chain_examine(ab_chain *chain, size_t step_count, ab_cutter *cutter)
{
    examiner self = {chain, step_count, cutter, .copied = &chain->links->copied};
    const char *obstacle = check_links(&self);
    if (!obstacle) {
        leave_out_unread(&self);
        chain->saved_count = ab_elements_tidy(cutter, self.copied);
        chain->rim_count = chain->count - chain->saved_count;
        obstacle = chain->rim_count > chain->saved_count ? "less than half of it is copied" : NULL;
    }
    if (!obstacle) {
        note_writes(&self);
        find_bypass_end(&self);
        obstacle = examine_accesses(&self);
    }
    obstacle = obstacle ? obstacle : finish_sets(&self);
    ab_elements_free(&self.head_writes);
    ab_elements_free(&self.head_overwrites);
    ab_elements_free(&self.lower_writes);
    return cutter->budget < 0 ? "it is in too many pieces" : obstacle;
}

void ab_chain_free(ab_chain *chain)
{
    for (size_t l = 0; l < AB_MOST_LINKS; l++)
        ab_elements_free(&chain->links[l].copied);
    free(chain->accesses.items);
    ab_elements_free(&chain->still_copied);
    ab_elements_free(&chain->rim);
    ab_elements_free(&chain->written_rim);
}
