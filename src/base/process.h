/* What keeps the library's process-wide state usable in the child of a fork. */
#ifndef AB_BASE_PROCESS_H
#define AB_BASE_PROCESS_H

/* The one lock for all process-wide tables. A fork waits for it, so the child finds it free and the tables
 * whole. Hold it briefly, and take no other lock meanwhile, stdio's included. It is not recursive. */
void ab_process_lock(void);
void ab_process_unlock(void);

/* Go round a call of another library, which may hold locks of its own. A fork waits for such calls to end,
 * and new ones wait for the fork. They do not nest. */
void ab_process_enter_library(void);
void ab_process_leave_library(void);

/* How many forks lie between the process that loaded the library and this one. Threads that were started
 * under another count do not exist here. */
unsigned ab_process_generation(void);

#endif
