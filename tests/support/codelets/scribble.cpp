// Vertices whose order on a tile matters.
#include <poplar/Vertex.hpp>

struct Scribble : poplar::Vertex {
    poplar::Input<poplar::Vector<unsigned>> block;
    unsigned salt;

    void compute()
    {
        for (unsigned i = 0; i < block.size(); i++)
            block[i] = block[i] * 3 + salt;
    }
};

static unsigned tile_counter = 7;

struct Count : poplar::Vertex {
    poplar::Output<poplar::Vector<unsigned>> out;

    void compute()
    {
        for (unsigned i = 0; i < out.size(); i++)
            out[i] = tile_counter++;
    }
};
