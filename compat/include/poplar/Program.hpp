// Programs. All that a program is lies in the base class, so any of them can be copied into a Program.
#ifndef ABELE_POPLAR_PROGRAM_HPP
#define ABELE_POPLAR_PROGRAM_HPP

#include <poplar/DataStream.hpp>
#include <poplar/DebugContext.hpp>
#include <poplar/GraphElements.hpp>
#include <poplar/PrintTensor.hpp>
#include <poplar/SyncType.hpp>
#include <poplar/Tensor.hpp>
#include <poplar/detail/ownership.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace poplar {
namespace program {

class Program {
public:
    // Does nothing when it is run.
    Program() = default;

    // Takes over the reference.
    static Program fromAbele(abele_program *program, const DebugContext &context = {})
    {
        return Program(program, context);
    }

    // A new reference.
    abele_program *toAbele() const { return program_.get() ? program_.share() : nothing(); }

    bool isEmpty() const { return !program_.get() || abele_program_is_empty(program_.get()); }

protected:
    Program(abele_program *program, const DebugContext &context)
        : program_(abele::compat::check(abele_program_named(program, context.toAbele())))
    {
    }

    static abele_program *nothing() { return abele_program_sequence(0, nullptr); }

    abele::compat::ProgramReference program_;
};

class Sequence : public Program {
public:
    Sequence() = default;
    Sequence(const DebugContext &context) : Program(nothing(), context) {}

    Sequence(std::initializer_list<Program> steps, const DebugContext &context = {}) : Sequence(context)
    {
        for (const Program &step : steps)
            add(step);
    }

    // The form of SDK 1.x: Sequence(a, b, c).
    template <class... Rest,
              class = decltype(std::initializer_list<const Program *>{std::declval<const Rest *>()...})>
    Sequence(const Program &first, const Rest &...rest)
        : Sequence(std::initializer_list<Program>{first, rest...})
    {
    }

    void add(const Program &step) { abele::compat::check(abele_program_add(abeleSteps(), step.toAbele())); }

    // For the `steps` parameter of Abele's operators.
    abele_program **abeleSteps()
    {
        if (!program_.get())
            *program_.slot() = nothing();
        return program_.slot();
    }
};

// ---- Work ----

class Execute : public Program {
public:
    explicit Execute(const ComputeSet &set, const DebugContext &context = {})
        : Program(abele_program_execute(set.toAbele()), context)
    {
    }
};

// The flags of each form trade code size for memory on an IPU, and change no value.
class Copy : public Program {
public:
    Copy(const Tensor &from, const Tensor &to, bool /* dontOutline */ = false,
         const DebugContext &context = {})
        : Program(abele_program_copy(from.toAbele(), to.toAbele()), context)
    {
    }

    Copy(const DataStream &from, const Tensor &to, bool /* optimiseMemory */ = false,
         const DebugContext &context = {})
        : Program(abele_program_receive(from.toAbele(), to.toAbele()), context)
    {
    }

    Copy(const Tensor &from, const DataStream &to, bool /* optimiseMemory */ = false,
         const DebugContext &context = {})
        : Program(abele_program_send(from.toAbele(), to.toAbele()), context)
    {
    }

    // Programs put a name where the flag belongs, and it would otherwise be read as `true`.
    template <class From, class To, std::size_t length,
              abele::compat::If<!std::is_same<From, RemoteBuffer>::value &&
                                !std::is_same<To, RemoteBuffer>::value> = 0>
    Copy(const From &from, const To &to, const char (&name)[length]) : Copy(from, to, false, name)
    {
    }

    Copy(const RemoteBuffer &from, const Tensor &to, const Tensor &rows, const DebugContext &context = {})
        : Program(abele_program_load_rows(from.toAbele(), rows.toAbele(), to.toAbele()), context)
    {
    }

    Copy(const Tensor &from, const RemoteBuffer &to, const Tensor &rows, const DebugContext &context = {})
        : Program(abele_program_store_rows(from.toAbele(), to.toAbele(), rows.toAbele()), context)
    {
    }

    Copy(const RemoteBuffer &from, const Tensor &to, const DebugContext &context = {})
        : Copy(from, to, noRows(to), context)
    {
    }
    Copy(const Tensor &from, const RemoteBuffer &to, const DebugContext &context = {})
        : Copy(from, to, noRows(from), context)
    {
    }

    // The host can always reach all code, so there is nothing to move.
    Copy(const FunctionBuffer &from, const Function &to, const DebugContext &context = {})
        : Program(nothing(), context)
    {
        abele::compat::check(abele::compat::given(from.body_.get(), "FunctionBuffer"));
        if (from.body_.get() != to.body_.get())
            throw control_program_error("Copy: a FunctionBuffer can be loaded only into the Function that "
                                        "it was made from");
    }

private:
    static Tensor noRows(const Tensor &any) { return any.flatten().slice(0, 0); }
};

class WriteUndef : public Program {
public:
    WriteUndef(const Tensor &tensor, const DebugContext &context = {})
        : Program(abele_program_write_undef(tensor.toAbele()), context)
    {
    }
};

class PrintTensor : public Program {
public:
    PrintTensor(const Tensor &tensor, const DebugContext &context = {}) : PrintTensor("", tensor, context) {}
    PrintTensor(const StringRef &title, const Tensor &tensor, const DebugContext &context = {})
        : Program(abele_program_print(title.c_str(), tensor.toAbele(), nullptr), context)
    {
    }
    PrintTensor(const StringRef &title, const Tensor &tensor, const PrintTensorFmt &format,
                const DebugContext &context = {})
        : Program(abele_program_print(title.c_str(), tensor.toAbele(), format.toAbele()), context)
    {
    }
};

// ---- Control ----

class Repeat : public Program {
public:
    Repeat(std::uint64_t count, const Program &body, const DebugContext &context = {})
        : Program(abele_program_repeat(count, body.toAbele()), context)
    {
    }

    // Lets a signed count stand in braces.
    template <class Count,
              abele::compat::If<std::is_integral<Count>::value && std::is_signed<Count>::value> = 0>
    Repeat(Count count, const Program &body, const DebugContext &context = {})
        : Repeat(notNegative(count), body, context)
    {
    }

private:
    static std::uint64_t notNegative(std::int64_t count)
    {
        if (count < 0)
            throw control_program_error("Repeat: the count " + std::to_string(count) + " is negative");
        return static_cast<std::uint64_t>(count);
    }
};

class RepeatWhileTrue : public Program {
public:
    RepeatWhileTrue(const Program &condition, const Tensor &predicate, const Program &body,
                    const DebugContext &context = {})
        : Program(abele_program_while(condition.toAbele(), predicate.toAbele(), true, body.toAbele()),
                  context)
    {
    }
};

class RepeatWhileFalse : public Program {
public:
    RepeatWhileFalse(const Program &condition, const Tensor &predicate, const Program &body,
                     const DebugContext &context = {})
        : Program(abele_program_while(condition.toAbele(), predicate.toAbele(), false, body.toAbele()),
                  context)
    {
    }
};

class If : public Program {
public:
    If(const Tensor &predicate, const Program &then, const Program &otherwise,
       const DebugContext &context = {})
        : Program(abele_program_if(predicate.toAbele(), then.toAbele(), otherwise.toAbele()), context)
    {
    }
};

class Switch : public Program {
    using Cases = std::vector<std::pair<std::int32_t, Program>>;

public:
    Switch(const Tensor &control, const Cases &cases, const Program &otherwise,
           const DebugContext &context = {})
        : Program(abele_program_switch(control.toAbele(), otherwise.toAbele()), context)
    {
        for (const auto &entry : cases)
            add(entry.first, entry.second);
    }

    Switch(const Tensor &control, const Cases &cases, const DebugContext &context = {})
        : Switch(control, cases, Program(), context)
    {
    }
    Switch(const Tensor &control, const Program &otherwise, const DebugContext &context = {})
        : Switch(control, Cases(), otherwise, context)
    {
    }
    Switch(const Tensor &control, const DebugContext &context = {})
        : Switch(control, Cases(), Program(), context)
    {
    }

    static Switch switchWithBoundsChecking(const Tensor &control, const Cases &cases,
                                           const DebugContext &context = {})
    {
        const std::string message = "the Switch on '" + control.getDebugStr() + "' has no case for its value";
        const abele_tensor *shown = control.toAbele();
        return {control, cases, fromAbele(abele_program_abort(message.c_str(), 1, &shown)), context};
    }

    // What is undefined on an IPU is an error here.
    static Switch switchWithUnreachableDefault(const Tensor &control, const Cases &cases,
                                               const DebugContext &context = {})
    {
        return switchWithBoundsChecking(control, cases, context);
    }

    // A case that is refused leaves the switch as it was.
    Switch &add(std::int32_t value, const Program &body)
    {
        abele::compat::check(abele_program_add_case(program_.slot(), value, body.toAbele()));
        return *this;
    }
};

class Call : public Program {
public:
    Call(const Function &function, const DebugContext &context = {})
        : Program(abele::compat::given(function.body_.share(), "Function"), context)
    {
    }

    Call(const HostFunction &function, ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs,
         const DebugContext &context = {})
        : Program(abele_program_call_host(function.toAbele(), inputs.size(),
                                          abele::compat::toHandles(inputs).data(), outputs.size(),
                                          abele::compat::toHandles(outputs).data()),
                  context)
    {
    }
};

class Block : public Program {
public:
    explicit Block(const Program &body, const DebugContext &context = {}) : Program(body.toAbele(), context)
    {
    }
};

class Sync : public Program {
public:
    Sync(SyncType type, const DebugContext &context = {})
        : Program(abele_program_sync(type != SyncType::INTERNAL), context)
    {
    }
};

// ---- Ending a run ----

class ErrorProgram : public Program {
public:
    ErrorProgram(const StringRef &message, const Tensor &shown, const DebugContext &context = {})
        : Program(abele_program_abort(message.c_str(), 1, abele::compat::toHandles({shown}).data()), context)
    {
    }
};

class Abort : public Program {
public:
    Abort(const DebugContext &context = {}) : Abort("", context) {}
    Abort(const char *message, const DebugContext &context = {}) : Abort(std::string(message), context) {}
    Abort(const std::string &message, const DebugContext &context = {})
        : Program(abele_program_abort(
                      (message.empty() ? "Abort Program" : "Abort Program: " + message).c_str(), 0, nullptr),
                  context)
    {
    }
};

class AbortOnCondition : public Program {
public:
    AbortOnCondition(const Tensor &predicate, const DebugContext &context = {})
        : AbortOnCondition(predicate, "", context)
    {
    }
    AbortOnCondition(const Tensor &predicate, const char *message, const DebugContext &context = {})
        : AbortOnCondition(predicate, std::string(message), context)
    {
    }
    AbortOnCondition(const Tensor &predicate, const std::string &message, const DebugContext &context = {})
        : Program(abele_op_if_nonzero(predicate.toAbele(), Abort(message, context).toAbele()), {})
    {
    }
};

class AssumeEqualAcrossReplicas : public Program {
public:
    AssumeEqualAcrossReplicas(const Tensor &tensor, const DebugContext &context = {})
        : Program(
              abele_program_collective({ABELE_ASSERT_EQUAL, ABELE_REDUCE_ADD, 0, 0}, tensor.toAbele(),
                                       abele_tensor_slice(abele_tensor_flatten(tensor.toAbele()), 0, 0, 0)),
              context)
    {
    }
};

} // namespace program
} // namespace poplar

namespace abele {
namespace compat {

// The programs of an engine: one program, or several in braces, an array or a container.
class Programs {
public:
    Programs() = default;
    Programs(const poplar::program::Program &program) : programs_{program} {}
    Programs(std::initializer_list<poplar::program::Program> programs) : programs_(programs) {}

    Programs(const poplar::program::Program *first, std::size_t count) : programs_(first, first + count) {}

    template <class Step, std::size_t count, If<std::is_base_of<poplar::program::Program, Step>::value> = 0>
    Programs(const Step (&programs)[count]) : programs_(programs, programs + count)
    {
    }

    // A program's own class of steps.
    template <class Own, If<!std::is_base_of<poplar::program::Program, Own>::value &&
                            std::is_convertible<const Own &, poplar::program::Program>::value> = 0>
    Programs(const Own &program) : programs_(1, program)
    {
    }

    template <class Container,
              If<std::is_base_of<poplar::program::Program, ElementOf<const Container>>::value> = 0>
    Programs(const Container &programs) : programs_(programs.begin(), programs.end())
    {
    }

    // New references.
    std::vector<abele_program *> toAbele() const
    {
        std::vector<abele_program *> handles;
        handles.reserve(programs_.size());
        for (const auto &program : programs_)
            handles.push_back(program.toAbele());
        return handles;
    }

private:
    std::vector<poplar::program::Program> programs_;
};

} // namespace compat
} // namespace abele

#endif
