#include <poplar/Vertex.hpp>

class Square : public poplar::Vertex {
public:
    poplar::InOut<int> value;

    void compute() { *value *= *value; }
};
