/* Prices each block, and shares its price among the lines of source that it came from.
 *
 * A worker can issue an instruction of each pipeline together, and never waits for a result. So a block takes
 * between the sum of its instructions and the most that one pipeline, or one chain of results, has. */
#include "worker.h"

#include <llvm-c/DebugInfo.h>

/* Of the cycles that issue in pairs could save, the part that compiled code does save. It is fitted; see
 * docs/ipu-calibration.md. */
static const double paired_share = 0.375;

enum { INSTRUCTION_BYTES = 4, ROUTINE_BYTES = 400 /* assumed */ };

typedef struct pricer {
    worker_program *program;
    worker_function *function;
    ab_table builtins; /* the calls of them that the block has paid for */
    ab_table routines;
} pricer;

static uint32_t line_of(worker_program *self, LLVMValueRef instruction)
{
    const ab_code_line line =
        ir_users_line(self->arena, self->files, LLVMInstructionGetDebugLoc(instruction));
    const char *key = ab_arena_format(self->arena, "%u:%s", line.number, line.file);
    size_t *number = ab_table_slot(&self->line_numbers, key, strlen(key));
    if (*number == AB_ABSENT) {
        *number = self->code->lines.count;
        AB_APPEND(self->arena, &self->code->lines, line);
    }
    return (uint32_t)*number;
}

static void add_share(ab_arena *arena, ab_cost_site *site, uint32_t line, unsigned weight)
{
    size_t i = 0;
    while (i < site->shares.count && site->shares.items[i].line != line)
        i++;
    if (i == site->shares.count)
        AB_APPEND(arena, &site->shares, (ab_line_share){line, 0});
    site->shares.items[i].weight += weight;
}

/* A builtin is one instruction, however many stand for it here. Its accesses and its maths count as they are.
 */
static worker_price price_in_place(pricer *self, LLVMValueRef instruction)
{
    const worker_price price = worker_price_of(self->program->program, instruction);
    LLVMMetadataRef builtin = worker_builtin_call_of(instruction);
    if (!builtin || (price.auxiliary > 2 && ir_is_call(instruction)))
        return price;
    const bool is_access = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
    if (is_access) {
        LLVMValueRef base = ir_base(LLVMGetOperand(instruction, LLVMIsAStoreInst(instruction) ? 1 : 0));
        if (LLVMIsALoadInst(base) && LLVMIsAGlobalValue(ir_base(LLVMGetOperand(base, 0))))
            base = ir_base(LLVMGetOperand(base, 0)); /* the random state, which an IPU has in registers */
        if (!LLVMIsAGlobalValue(base) && !LLVMIsAAllocaInst(base))
            return price;
    }
    return (worker_price){.auxiliary = !is_access && price.main + price.auxiliary + price.routine > 0 &&
                                       ir_visit(&self->builtins, builtin)};
}

static void note_extras(pricer *self, LLVMValueRef instruction, const worker_price *price, uint32_t line)
{
    worker_program *program = self->program;
    for (size_t lack = 0; lack < AB_LACK_KINDS; lack++)
        if (price->lacks[lack])
            self->function->lacks[lack] = AB_MIN(self->function->lacks[lack], line);
    if (price->routine && ir_visit(&self->routines, ir_is_call(instruction) ? ir_callee(instruction) : NULL))
        self->function->code_bytes += ROUTINE_BYTES;
    if (price->per_word) {
        *ab_table_slot(&program->bulk_sites, &instruction, sizeof instruction) = program->code->sites.count;
        ab_cost_site site = {.ticks = price->per_word * AB_TICKS_PER_CYCLE};
        add_share(program->arena, &site, line, 1);
        AB_APPEND(program->arena, &program->code->sites, site);
    }
}

/* The cycle at which an instruction could end, if only its operands within the block held it up. */
static size_t finish_of(ab_table *finishes, LLVMValueRef instruction, unsigned cycles)
{
    size_t ready = 0;
    for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        const size_t finish = ab_table_get(finishes, &operand, sizeof operand);
        ready = finish == AB_ABSENT ? ready : AB_MAX(ready, finish);
    }
    return *ab_table_slot(finishes, &instruction, sizeof instruction) = ready + cycles;
}

static ab_cost_site price_block(pricer *self, const ir_node *node, const worker_addressing *addressing)
{
    ab_cost_site site = {0};
    ab_table finishes = {0};
    size_t main = worker_count_spills(self->program->program, node), auxiliary = 0, routines = 0, chain = 0;
    main += node->loop && node->loop->latch == node ? addressing->overheads : 0;
    self->function->code_bytes += main * INSTRUCTION_BYTES;
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction) {
        const bool is_free = ab_table_get(&addressing->free, &instruction, sizeof instruction) != AB_ABSENT;
        const worker_price price = is_free ? (worker_price){0} : price_in_place(self, instruction);
        const unsigned issued = price.main + price.auxiliary;
        const size_t finish = finish_of(&finishes, instruction, issued);
        chain = AB_MAX(chain, finish);
        if (issued + price.routine == 0)
            continue;
        main += price.main;
        auxiliary += price.auxiliary;
        routines += price.routine;
        self->function->code_bytes += INSTRUCTION_BYTES * (size_t)AB_MIN(issued + (price.routine > 0), 16);
        const uint32_t line = line_of(self->program, instruction);
        add_share(self->program->arena, &site, line, issued + price.routine);
        note_extras(self, instruction, &price, line);
    }
    ab_table_free(&finishes);
    ab_table_free(&self->builtins);
    self->builtins = (ab_table){0};
    if (site.shares.count == 0 && main > 0)
        add_share(self->program->arena, &site,
                  line_of(self->program, LLVMGetBasicBlockTerminator(node->block)), 1);
    const size_t saving = main + auxiliary - AB_MAX(AB_MAX(main, auxiliary), chain);
    const double cycles = (double)(main + auxiliary + routines) - paired_share * (double)saving;
    site.ticks = (uint32_t)AB_MIN(cycles * (double)AB_TICKS_PER_CYCLE + 0.5, (double)UINT32_MAX);
    return site;
}

void worker_price_function(worker_program *self, worker_function *function)
{
    const ir_nodes *nodes = &function->graph.nodes;
    for (size_t lack = 0; lack < AB_LACK_KINDS; lack++)
        function->lacks[lack] = AB_ABSENT;
    function->first_site = self->code->sites.count;
    bool *holds_loop = AB_ARENA_NEW(self->arena, bool, nodes->count);
    for (size_t n = 0; n < nodes->count; n++) {
        AB_APPEND(self->arena, &self->code->sites, (ab_cost_site){0});
        if (nodes->items[n]->outer)
            holds_loop[nodes->items[n]->outer->index] = true;
    }
    worker_addressing *loops = AB_ARENA_NEW(self->arena, worker_addressing, nodes->count + 1);
    for (size_t n = 0; n < nodes->count; n++)
        if (nodes->items[n]->latch && !holds_loop[n])
            loops[n] = worker_address_loop(function, nodes->items[n]);

    pricer own = {.program = self, .function = function};
    for (size_t n = 0; n < nodes->count; n++) {
        const ir_node *node = nodes->items[n];
        const ab_cost_site site =
            price_block(&own, node, &loops[node->loop ? node->loop->index : nodes->count]);
        self->code->sites.items[function->first_site + n] = site;
    }
}
