#include "cluster/script.h"

#include "base/pages.h"
#include "runtime/port.h"

typedef struct planner {
    ab_script *script;
    const ab_step *steps;
    ab_backend *host;
    size_t first_rank;
    AB_ARRAY(ab_cue *) exchanges;
    bool is_planned;
} planner;

static void plan_parcels(planner *self, const ab_step *step, ab_cue *cue)
{
    cue->count = step->child_count;
    cue->parcels = AB_ARENA_NEW(&self->script->arena, ab_parcel, step->child_count);
    for (size_t c = 0; c < step->child_count; c++) {
        ab_parcel *parcel = &cue->parcels[c];
        parcel->step = &self->steps[step->children[c]];
        parcel->access = self->host->plan_access(self->host, parcel->step->views);
        self->is_planned &= parcel->access != NULL;
    }
}

/* The messages get their data once there is room. */
static void plan_messages(planner *self, ab_cue *cue)
{
    cue->messages = AB_ARENA_NEW(&self->script->arena, ab_message, cue->count);
    size_t end = 0;
    ab_message *message = NULL;
    for (ab_parcel *parcel = cue->parcels; parcel < cue->parcels + cue->count; parcel++) {
        const ab_message own = {self->first_rank + parcel->step->number, parcel->step->kind == AB_STEP_SEND,
                                NULL, sizeof(uint64_t)};
        if (!message || message->peer != own.peer || message->is_sent != own.is_sent) {
            message = &cue->messages[cue->message_count++];
            *message = own;
            end = ab_round_up(end, AB_CACHE_LINE) + own.bytes;
            cue->sent.messages += own.is_sent;
        }
        const size_t bytes = ab_view_bytes(parcel->step->views);
        parcel->offset = end;
        end += bytes;
        message->bytes += bytes;
        if (own.is_sent) {
            cue->sent.bytes += bytes;
            cue->sent.largest_message = AB_MAX(cue->sent.largest_message, message->bytes - own.bytes);
        } else {
            cue->sent.bytes_received += bytes;
        }
    }
    cue->sent.exchanges = 1;
    cue->sent.most_neighbours = cue->sent.messages;
    self->script->room_bytes = AB_MAX(self->script->room_bytes, end);
    AB_PUSH(&self->exchanges, cue);
}

static void plan_standing(planner *self, ab_cue *cue)
{
    ab_script *script = self->script;
    cue->messages = AB_ARENA_NEW(&script->arena, ab_message, 2 * cue->count);
    cue->is_fresh = AB_ARENA_NEW(&script->arena, bool, cue->count);
    size_t end = 0;
    for (size_t p = 0; p < cue->count; p++) {
        const ab_step *step = cue->parcels[p].step, *before = p ? cue->parcels[p - 1].step : NULL;
        if (!before || before->number != step->number || before->kind != step->kind)
            cue->messages[cue->message_count++] = (ab_message){
                self->first_rank + step->number, step->kind == AB_STEP_SEND, &cue->is_fresh[p], 0};
        cue->messages[cue->message_count - 1].bytes++;
        cue->parcels[p].offset = end;
        end += ab_round_up(ab_view_bytes(step->views), AB_CACHE_LINE);
    }
    script->room_bytes = AB_MAX(script->room_bytes, end);
    AB_PUSH(&script->standing, cue);
}

static void plan_cue(planner *self, const ab_step *step, double frequency, ab_cue *cue)
{
    if (step->kind == AB_STEP_IF)
        step = &self->steps[*step->children];
    const bool is_repeat = step->kind == AB_STEP_REPEAT;
    const ab_step *body = is_repeat ? &self->steps[*step->children] : step;
    *cue = (ab_cue){step->index, .number = is_repeat || step->index == AB_ROLE_HEARING ? step->number : 1};
    if (cue->role == AB_ROLE_STRETCH || cue->role == AB_ROLE_PRINTING) {
        cue->work = self->host->plan_work(
            self->host, &(ab_stretch){body->child_count, body->children, step->number, frequency});
        self->is_planned &= cue->work != NULL;
    } else if (cue->role == AB_ROLE_EXCHANGE) {
        plan_parcels(self, step, cue);
        plan_messages(self, cue);
    } else if (cue->role == AB_ROLE_STANDING) {
        plan_parcels(self, step, cue);
        plan_standing(self, cue);
    } else {
        cue->cues = AB_ARENA_NEW(&self->script->arena, ab_cue, body->child_count);
        for (size_t c = 0; c < body->child_count; c++)
            if (self->steps[body->children[c]].kind != AB_STEP_WHILE)
                plan_cue(self, &self->steps[body->children[c]], frequency * (double)cue->number,
                         &cue->cues[cue->count++]);
    }
}

static void place_messages(const ab_cue *exchange, char *room)
{
    size_t end = 0;
    for (ab_message *message = exchange->messages; message < exchange->messages + exchange->message_count;
         message++) {
        end = ab_round_up(end, AB_CACHE_LINE);
        message->data = room + end;
        end += message->bytes;
    }
}

ab_script *ab_script_create(const ab_part *part, ab_backend *host, size_t first_rank)
{
    ab_script *script = AB_NEW(ab_script, 1);
    planner self = {script, part->executable->steps.items, host, first_rank, .is_planned = true};
    script->works = AB_ARENA_NEW(&script->arena, ab_cue, part->works.count);
    script->ports = AB_ARENA_NEW(&script->arena, ab_cue, part->ports.count);
    for (size_t w = 0; w < part->works.count; w++)
        plan_cue(&self, &self.steps[part->works.items[w]], 1, &script->works[w]);
    for (size_t p = 0; p < part->ports.count; p++)
        plan_parcels(&self, &self.steps[part->ports.items[p]], &script->ports[p]);
    script->room = self.is_planned
                       ? ab_pages_reserve(script->room_bytes, AB_PAGES_DENSE, "the messages of one exchange")
                       : NULL;
    for (size_t e = 0; e < self.exchanges.count && script->room; e++)
        place_messages(self.exchanges.items[e], script->room);
    free(self.exchanges.items);
    if (script->room)
        return script;
    ab_script_destroy(script);
    return NULL;
}

void ab_script_destroy(ab_script *script)
{
    if (!script)
        return;
    ab_pages_release(script->room, script->room_bytes);
    free(script->standing.items);
    ab_arena_free(&script->arena);
    free(script);
}
