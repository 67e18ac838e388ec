// The vertices of faults.c, and those that only C++ can have.
#include <algorithm>
#include <math.h>
#include <poplar/Vertex.hpp>
#include <stdio.h>

using namespace poplar;

template <class Base = Vertex, class T = float> struct Vectors : Base {
    Input<Vector<T>> in;
    Output<Vector<T>> out;
    int at, row;
};

struct Double : Vectors<> {
    void compute()
    {
        for (unsigned i = 0; i < in.size(); i++)
            out[i] = 2 * in[i]; /* line: double */
    }
};

struct Pick : Vectors<> {
    void compute() { out[0] = in[unsigned(at)]; /* line: pick */ }
};

struct Poke : Vectors<> {
    void compute()
    {
        float *raw = &out[0];
        raw[at] = 1; /* line: poke */
    }
};

struct Scribble : Vectors<> {
    void compute() { in[at] += 1; /* line: scribble */ }
};

struct Accumulate : Vectors<> {
    void compute()
    {
        for (float value : in)
            out[0] += value; /* line: accumulate */
    }
};

struct Move : Vectors<> {
    void compute() { std::copy(in.begin(), in.begin() + at, out.begin()); /* line: move */ }
};

struct Clear : Vectors<> {
    void compute() { std::memset(&out[0], 0, 8 * sizeof(float)); /* line: clear */ }
};

struct Wide : Vectors<> {
    void compute()
    {
        *reinterpret_cast<float4 *>(&out[0]) = *reinterpret_cast<const float4 *>(&in[at]); /* line: wide */
    }
};

struct Invert : Vectors<> {
    void compute()
    {
        for (unsigned i = 0; i < in.size(); i++)
            out[i] = 1 / in[i]; /* line: invert */
    }
};

struct Wild : Vectors<> {
    void compute() { *reinterpret_cast<volatile float *>(uintptr_t(at)) = 1; /* line: wild */ }
};

struct PickRow : Vertex {
    Vector<Input<Vector<float>>> in;
    Output<Vector<float>> out;
    int at, row;

    void compute() { out[0] = in[row][at]; /* line: pick row */ }
};

struct Halves : Vectors<Vertex, half> {
    void compute()
    {
        for (unsigned i = 0; i < out.size(); i++)
            out[i] = in[i + at] * half(2); /* line: halves */
    }
};

// Each worker has two elements, and `at` more.
struct Share : Vectors<MultiVertex> {
    void compute(unsigned worker)
    {
        float *begin = &out[2 * worker], *end = &out[out.size()];
        for (int i = 0; i < 2 + at && begin + i < end; i++)
            begin[i] = in[0]; /* line: share */
    }
};

// The workers take turns, last first.
struct Relay : Vectors<MultiVertex> {
    void compute(unsigned worker)
    {
        while (__atomic_load_n(&at, __ATOMIC_ACQUIRE) != int(numWorkers() - 1 - worker)) {
        }
        out[worker] = in[0];
        __atomic_fetch_add(&at, 1, __ATOMIC_RELEASE);
    }
};

static const float table[] = {3, 1, 2};
static unsigned calls;

// Uses all the memory that a vertex has besides its fields.
struct Busy : Vectors<> {
    Vector<float> kept;

    void compute()
    {
        float local[32];
        for (unsigned i = 0; i < 32; i++)
            local[i] = table[(i + calls++) % 3] + kept[i % kept.size()] + __builtin_ipu_urand_f32();
        std::sort(local, local + 32);
        kept[0] = local[at++] + float(__builtin_ipu_get_tile_id());
        std::copy(local, local + out.size(), &out[0]);
        std::sort(out.begin(), out.end(), [](float a, float b) { return a > b; });
    }
};

__attribute__((noinline)) float4 twice(float4 value)
{
    return value + value;
}

struct Called : Vectors<> {
    void compute()
    {
        *reinterpret_cast<float4 *>(&out[0]) = twice(*reinterpret_cast<float4 *>(&in[at])); /* line: called */
    }
};

// Zeros that the C library stores over zeros, and a value that it copies without a hook.
struct Library : Vectors<> {
    void compute()
    {
        const float fraction = modff(in[0], &out[at]); /* line: library */
        sincosf(fraction, &out[1], &out[2]);
        snprintf(reinterpret_cast<char *>(&out[3]), sizeof(float), "%d", 100 + at);
        out[4] = out[0] + out[1] + out[2] + out[3];
    }
};

struct Branch : Vectors<> {
    void compute()
    {
        for (unsigned i = 0; i < out.size(); i++)
            if (in[i] > 0)
                out[i] = 1;
            else
                out[i + at] = 2; /* line: branch */
    }
};

// The first `at` workers add to the same state, and the last has some of its own.
struct Count : Vectors<MultiVertex> {
    void compute(unsigned worker)
    {
        if (int(worker) < at)
            row += 1; /* line: count */
        if (worker == numWorkers() - 1)
            at = 0;
    }
};

// Worker 2 updates element 2, and worker `at` reads it.
struct Peek : MultiVertex {
    Input<Vector<float>> in;
    InOut<Vector<float>> out;
    int at;

    void compute(unsigned worker)
    {
        if (worker == 2)
            out[2] += in[0]; /* line: peeked */
        if (int(worker) == at)
            out[0] = out[2]; /* line: peek */
    }
};

// Every worker adds to one element.
struct Total : Peek {
    void compute(unsigned) { out[0] += in[0]; }
};

// The workers are dealt `at` elements at a time.
struct Deal : Vectors<MultiVertex, half> {
    void compute(unsigned worker)
    {
        for (unsigned i = 0; i < out.size(); i++)
            if (i / at % numWorkers() == worker)
                out[i] = in[i]; /* line: deal */
    }
};
