/* A limit on the time and memory that stored bitcode may take. */
#ifndef AB_IR_BUDGET_H
#define AB_IR_BUDGET_H

#include "codelet/analysis/ir_task.h"

/* Ends the program, with a message, once the task has taken far more than its inputs' size warrants. */
void ir_limit_work(const ab_ir_task *task);

#endif
