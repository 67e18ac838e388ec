/* When a waste of cycles is worth a finding. */
#include "profile/findings.h"

#include <math.h>

/* Ten thousand cycles are under ten microseconds, which is less than starting a run takes. */
enum { TRIFLING_CYCLES = 10000 };

double ab_share_at_stake(const ab_analysis *analysis, double stake, double least_share)
{
    const bool matters = stake >= (double)TRIFLING_CYCLES && stake >= least_share * analysis->serial_cycles;
    return matters ? fmin(stake / analysis->serial_cycles, 1) : 0;
}
