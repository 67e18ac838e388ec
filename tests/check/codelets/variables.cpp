// Locals that are read before they are set, and statics that workers share.
#include <poplar/Vertex.hpp>

#include <cmath>

template <class Base> struct Fields : Base {
    poplar::Input<poplar::Vector<float>> in;
    poplar::Output<poplar::Vector<float>> out;
    int at;
};

__attribute__((noinline)) static float element(const float *numbers, int index)
{
    return numbers[index]; /* line: element */
}

struct Sums : Fields<poplar::Vertex> {
    void compute()
    {
        float sum;
        if (at)
            sum = 0;
        for (unsigned i = 0; i < out.size(); i++)
            out[i] = sum += in[i]; /* line: sum */
    }
};

struct Tables : Fields<poplar::Vertex> {
    void compute()
    {
        for (unsigned round = 0; round < out.size(); round++) {
            float table[4];
            for (unsigned i = 0; i < 4 - round; i++)
                table[i] = in[i];
            out[round] = element(table, at);
        }
    }
};

struct Hit {
    double distance, normal;
    unsigned is_found : 1, rest : 7;
};

__attribute__((noinline)) static double distance_of(Hit hit)
{
    return hit.is_found ? hit.distance : hit.normal;
}

// Each of these handles bytes that are not set, or that look so, and uses none.
struct Innocent : Fields<poplar::Vertex> {
    void compute()
    {
        Hit hit, copy;
        hit.is_found = 1;
        hit.distance = in[0];
        copy = hit;
        float2 pair;
        pair[0] = in[1];
        int exponent;
        std::frexp(in[2], &exponent);
        unsigned char bytes[256];
        for (unsigned i = 0; i < 256; i++)
            bytes[i] = static_cast<unsigned char>(i);
        out[0] = static_cast<float>(distance_of(copy) + pair.x + exponent + bytes[at]);
    }
};

struct Scratch : Fields<poplar::MultiVertex> {
    void compute(unsigned worker)
    {
        static float scratch[12];
        scratch[worker * at] = in[worker]; /* line: scratch */
        out[worker] = scratch[worker * at];
    }
};

float total;

struct Totals : Fields<poplar::MultiVertex> {
    void compute(unsigned worker)
    {
        static const float first = in[0];
        if (worker == static_cast<unsigned>(at))
            total = first;   /* line: total */
        out[worker] = total; /* line: share */
    }
};

struct Meets : Fields<poplar::MultiVertex> {
    void compute(unsigned worker)
    {
        static volatile unsigned turn;
        while (turn != 5 - worker) {
        }
        out[worker] = in[worker];
        turn = turn + 1;
    }
};

struct Triple {
    unsigned char bytes[3];
};

// A store of one lane, and one whose size is no power of two.
struct Parts : Fields<poplar::Vertex> {
    void compute()
    {
        reinterpret_cast<float4 *>(&out[0])[0][at] = in[0];              /* line: lane */
        reinterpret_cast<Triple *>(&out[0])[2 - at] = Triple{{1, 2, 3}}; /* line: triple */
    }
};

const float *kept;

struct Keeps : Fields<poplar::Vertex> {
    void compute() { kept = &in[1]; }
};

struct Follows : Fields<poplar::Vertex> {
    void compute() { out[0] = *kept + in[0]; }
};
