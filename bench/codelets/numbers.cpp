/* Vertices in the IPU's own number types, and twins in plain floats that give the same bits. */
#include <ipu_memory_intrinsics>
#include <poplar/Vertex.hpp>

using namespace poplar;

/* Its input has a halo one cell wide. */
class HalfAverage5 : public Vertex {
public:
    Vector<Input<Vector<half>>> in;
    Vector<Output<Vector<half>>> out;

    void compute()
    {
        for (unsigned y = 0; y < out.size(); y++)
            for (unsigned x = 0; x < out[y].size(); x++)
                out[y][x] =
                    (in[y][x + 1] + in[y + 1][x] + in[y + 1][x + 1] + in[y + 1][x + 2] + in[y + 2][x + 1]) *
                    half(0.2F);
    }
};

/* The rest work on rows of an even length. */
class Rows : public Vertex {
public:
    Vector<Input<Vector<float, VectorLayout::SPAN, 8>>> in;
    Vector<Output<Vector<float, VectorLayout::SPAN, 8>>> out;
    const float rate = 0.125F;
};

/* Mixes each row with the next. */
class Blend : public Rows {
public:
    void compute()
    {
        for (unsigned y = 0; y < out.size(); y++) {
            const float *here = &in[y][0], *below = &in[y + 1][0];
            float *to = &out[y][0];
            for (unsigned x = 0; x < out[y].size(); x++)
                to[x] = rate * here[x] + below[x];
        }
    }
};

class BlendPairs : public Rows {
public:
    void compute()
    {
        for (unsigned y = 0; y < out.size(); y++) {
            auto *here = reinterpret_cast<const float2 *>(&in[y][0]);
            auto *below = reinterpret_cast<const float2 *>(&in[y + 1][0]);
            auto *to = reinterpret_cast<float2 *>(&out[y][0]);
            for (unsigned x = 0; x < out[y].size() / 2; x++)
                ipu::store_postinc(&to, rate * ipu::load_postinc(&here, 1) + ipu::load_postinc(&below, 1), 1);
        }
    }
};

/* A step of diffusion. The input has one more row above and below, and two more cells at each side. */
class Diffuse : public Rows {
public:
    void compute()
    {
        for (unsigned y = 0; y < out.size(); y++) {
            const float *above = &in[y][2], *here = &in[y + 1][2], *below = &in[y + 2][2];
            float *to = &out[y][0];
            for (int x = 0; x < int(out[y].size()); x++)
                to[x] = (1 - 4 * rate) * here[x] + rate * (here[x - 1] + here[x + 1] + above[x] + below[x]);
        }
    }
};

/* An IPU loads pairs only from even places, so the neighbours in a row are picked from lanes. */
class DiffusePairs : public Rows {
public:
    void compute()
    {
        for (unsigned y = 0; y < out.size(); y++) {
            auto *above = reinterpret_cast<const float2 *>(&in[y][2]);
            auto *here = reinterpret_cast<const float2 *>(&in[y + 1][2]);
            auto *below = reinterpret_cast<const float2 *>(&in[y + 2][2]);
            auto *to = reinterpret_cast<float2 *>(&out[y][0]);
            for (int x = 0; x < int(out[y].size() / 2); x++) {
                const float2 beside = {here[x - 1].y + here[x].y, here[x].x + here[x + 1].x};
                to[x] = (1 - 4 * rate) * here[x] + rate * (beside + above[x] + below[x]);
            }
        }
    }
};
