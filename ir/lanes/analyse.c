/* The analyses that every widened function needs, in their order. */
#include "lanes.h"

bool lanes_analyse(lanes_function *self)
{
    lanes_find_order(self);
    if (!lanes_find_spaces(self) || !lanes_check_memory(self))
        return false;
    lanes_find_divergence(self);
    lanes_find_groups(self);
    return true;
}
