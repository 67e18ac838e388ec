// The vertices that the tests of the host headers connect.
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T> class Scale : public Vertex {
public:
    Input<Vector<T>> in;
    Input<T> factor;
    Output<Vector<T>> out;
    T offset;

    void compute()
    {
        for (unsigned i = 0; i < in.size(); ++i)
            out[i] = in[i] * *factor + offset;
    }
};

template class Scale<int>;
template class Scale<float>;

class WeighRows : public Vertex {
public:
    Vector<Input<Vector<int>>> rows;
    Vector<int> weights;
    Output<int> total;

    void compute()
    {
        *total = 0;
        for (unsigned y = 0; y < rows.size(); ++y)
            for (unsigned x = 0; x < rows[y].size(); ++x)
                *total += weights[y] * rows[y][x];
    }
};

class Add : public Vertex {
public:
    InOut<int> value;
    short amount;

    void compute() { *value += amount; }
};
