#include "cluster/costs.h"

ab_division_costs ab_division_costs_here(void)
{
    return (ab_division_costs){
        .exchange_ns = 1e4, .ns_per_byte_sent = 0.5, .most_redundancy = 0.15, .deepest = 16};
}
