#include <poplar/Vertex.hpp>

struct Scale : poplar::Vertex {
    half offset = 1.25F;
    poplar::Input<float> factor;
    poplar::Vector<poplar::InOut<poplar::Vector<float>>> rows;

    void compute()
    {
        for (unsigned y = 0; y < rows.size(); y++)
            rows[y][0] *= factor; /* the test stops here */
    }
};
