/* Gives each draft a tree that follows the outline of the whole executable. */
#include "cluster/mirror.h"

#include "cluster/rounds.h"
#include "executable/footprint.h"
#include "executable/tree.h"
#include "runtime/flow_plan.h"

typedef struct mirror {
    ab_team *team;
    ab_arena *arena;
    ab_flow_plan outline;
    ab_table numbers; /* of the nodes */
    size_t *steps;    /* by node and then by member: a sequence, or the work */
    AB_ARRAY(ab_port_map) maps;
} mirror;

static size_t step_for(mirror *self, const ab_flow_node *node, size_t member)
{
    if (!node)
        return ab_draft_add_sequence(&self->team->drafts[member], AB_ROLE_PLAIN, 0, &(ab_numbers){0});
    return self
        ->steps[ab_table_get(&self->numbers, &node, sizeof(ab_flow_node *)) * self->team->members + member];
}

/* Sequences are joined where they can be, which keeps a part's tree as shallow as the limit asks. */
static void append(mirror *self, ab_numbers *steps, const ab_flow_node *node, size_t member)
{
    const size_t index = step_for(self, node, member);
    const ab_step *step = &self->team->drafts[member].executable->steps.items[index];
    if (!node || node->kind != AB_FLOW_STEP)
        AB_PUSH(steps, index);
    for (size_t c = 0; node && node->kind == AB_FLOW_STEP && c < step->child_count; c++)
        AB_PUSH(steps, step->children[c]);
}

static bool is_written(const abele_executable *whole, const ab_step *step, size_t view)
{
    return ab_use_may_write(ab_step_view_use(whole, step, view));
}

/* The step's ports are the draft's latest. */
static void append_ports(const mirror *self, ab_numbers *steps, const ab_step *step, size_t member,
                         bool written)
{
    const ab_draft *draft = &self->team->drafts[member];
    for (size_t v = 0; v < step->view_count; v++) {
        const ab_step *port =
            &draft->executable->steps.items[draft->ports.items[draft->ports.count - step->view_count + v]];
        for (size_t c = 0; c < port->child_count && is_written(self->team->whole, step, v) == written; c++)
            AB_PUSH(steps, port->children[c]);
    }
}

static void append_step(mirror *self, ab_numbers *steps, const ab_flow_node *node, size_t member)
{
    const ab_step *step = node->step;
    ab_draft *draft = &self->team->drafts[member];
    ab_numbers children = {0};
    for (size_t c = 0; c < node->child_count; c++) {
        ab_numbers condition = {0};
        if (step->kind == AB_STEP_WHILE && c == 0) {
            append(self, &condition, node->children[0], member);
            append_ports(self, &condition, step, member, false);
            AB_PUSH(&children, ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &condition));
        } else {
            AB_PUSH(&children, step_for(self, node->children[c], member));
        }
        free(condition.items);
    }
    if (step->kind != AB_STEP_WHILE)
        append_ports(self, steps, step, member, false);
    if (node->child_count > 0 || step->kind == AB_STEP_CYCLE_STAMP)
        AB_PUSH(steps, ab_draft_add_control(draft, *step, children.items));
    if (ab_step_may_end_run(step))
        AB_PUSH(steps, ab_draft_add_view(draft, AB_ABSENT, AB_STEP_SEND, 0, (ab_view){.type = ABELE_UINT8}));
    append_ports(self, steps, step, member, true);
    free(children.items);
}

static void add_port(mirror *self, const ab_view *view, bool written)
{
    AB_PUSH(&self->maps, ab_add_port(self->team, view, written, self->arena));
}

static bool add_node(mirror *self, size_t number)
{
    ab_team *team = self->team;
    const ab_flow_node *node = self->outline.nodes.items[number];
    *ab_table_slot(&self->numbers, &node, sizeof(ab_flow_node *)) = number;
    if (node->kind == AB_FLOW_WORK && !ab_add_work(team, &node->stretch))
        return false;
    for (size_t v = 0; node->kind == AB_FLOW_STEP && v < node->step->view_count; v++)
        add_port(self, &node->step->views[v], is_written(team->whole, node->step, v));

    ab_numbers steps = {0};
    for (size_t member = 0; member < team->members; member++, steps.count = 0) {
        ab_draft *draft = &team->drafts[member];
        for (size_t c = 0; node->kind == AB_FLOW_SEQUENCE && c < node->child_count; c++)
            append(self, &steps, node->children[c], member);
        if (node->kind == AB_FLOW_STEP)
            append_step(self, &steps, node, member);
        self->steps[number * team->members + member] =
            node->kind == AB_FLOW_WORK ? draft->works.items[draft->works.count - 1]
                                       : ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &steps);
    }
    free(steps.items);
    return true;
}

static bool add_programs(mirror *self)
{
    ab_team *team = self->team;
    const abele_executable *whole = team->whole;
    for (size_t n = 0; n < self->outline.nodes.count; n++)
        if (!add_node(self, n))
            return false;
    for (size_t member = 0; member < team->members; member++)
        for (size_t p = 0; p < whole->programs.count; p++)
            AB_PUSH(&team->drafts[member].executable->programs,
                    step_for(self, self->outline.programs[p], member));
    for (size_t h = 0; h < whole->host_reads.count; h++)
        add_port(self, &whole->host_reads.items[h].view, false);
    for (size_t h = 0; h < whole->host_writes.count; h++)
        add_port(self, &whole->host_writes.items[h].view, true);
    return true;
}

ab_team *ab_team_create(const abele_executable *whole, size_t members, ab_division_aim aim,
                        const ab_port_map **maps, ab_arena *arena)
{
    ab_team *team = AB_NEW(ab_team, 1);
    *team = (ab_team){whole, members, .aim = aim};
    team->shares = AB_ARENA_NEW(&team->arena, struct ab_share *, whole->steps.count);
    team->set_shares = AB_ARENA_NEW(&team->arena, struct ab_share *, whole->sets.count);
    ab_owners_init(&team->owners, whole, members);
    for (size_t member = 0; member < members; member++)
        team->drafts[member] = ab_draft_of(whole);

    mirror self = {team, .arena = arena};
    ab_flow_plan_outline(&self.outline, whole);
    self.steps = AB_NEW(size_t, self.outline.nodes.count * members);
    const bool is_divided = add_programs(&self);
    *maps = AB_ARENA_COPY(arena, self.maps.items, self.maps.count);
    free(self.maps.items);
    free(self.steps);
    ab_table_free(&self.numbers);
    ab_flow_plan_free(&self.outline);
    if (is_divided)
        return team;
    ab_team_destroy(team);
    return NULL;
}

void ab_team_destroy(ab_team *team)
{
    if (!team)
        return;
    for (size_t member = 0; member < team->members; member++)
        ab_draft_free(&team->drafts[member]);
    ab_owners_free(&team->owners);
    ab_arena_free(&team->arena);
    free(team);
}
