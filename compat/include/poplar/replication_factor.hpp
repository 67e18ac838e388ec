// How many replicas a Graph has.
#ifndef ABELE_POPLAR_REPLICATION_FACTOR_HPP
#define ABELE_POPLAR_REPLICATION_FACTOR_HPP

namespace poplar {

struct replication_factor {
    explicit replication_factor(unsigned replicas) : value(replicas) {}
    unsigned value;
};

} // namespace poplar

#endif
