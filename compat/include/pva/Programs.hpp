// A profile's programs. Those with children are its nodes, and the rest are the phases of its steps.
#ifndef ABELE_PVA_PROGRAMS_HPP
#define ABELE_PVA_PROGRAMS_HPP

#include <pva/detail/profile_part.hpp>

namespace pva {

class VertexType {
public:
    explicit VertexType(std::string name) : name_(std::move(name)) {}
    std::string name() const { return name_; }

private:
    std::string name_;
};

class VertexInstances {
public:
    explicit VertexInstances(VertexType type) : type_(std::move(type)) {}
    VertexType type() const { return type_; }

private:
    VertexType type_;
};

// A whole variable, over all its tiles.
class LoweredVariable : public abele::compat::ProfilePart {
public:
    LoweredVariable(const ProfilePart &whole, std::uint64_t index) : ProfilePart(whole), index_(index) {}
    std::string name() const { return text(item("variables", index_) + "name"); }
    std::uint64_t bytes() const { return count(item("variables", index_) + "bytes"); }

    bool alwaysLive() const
    {
        for (std::uint64_t i = 0, owners = count("memory/owners"); i < owners; ++i) {
            const std::string owner = item("memory/owners", i);
            if (has(owner + "variable") && count(owner + "variable") == index_)
                return count(owner + "alwaysLive") != 0;
        }
        return false;
    }

private:
    std::uint64_t index_;
};

class ComputeSet : public abele::compat::ProfilePart {
public:
    ComputeSet(const ProfilePart &whole, std::string step, std::string phase)
        : ProfilePart(whole), step_(std::move(step)), phase_(std::move(phase))
    {
    }
    std::string name() const { return text(step_ + "name"); }

    // Both are the model's.
    std::vector<std::uint64_t> cyclesByTile() const { return series(phase_ + "load"); }
    std::vector<std::uint64_t> estimatedCyclesByTile() const { return cyclesByTile(); }

    std::vector<VertexInstances> vertices() const
    {
        std::vector<VertexInstances> all;
        for (std::uint64_t type : counts(step_ + "vertexTypes"))
            all.emplace_back(VertexType(text(item("vertexTypes", type) + "name")));
        return all;
    }

private:
    std::string step_, phase_;
};

class ProgramVisitor;

class Program : public abele::compat::ProfilePart {
public:
    enum class Type {
        Sequence,
        Repeat,
        RepeatWhile,
        IfElse,
        Switch,
        OnTileExecute,
        DoExchange,
        GlobalExchange,
        StreamCopyMid,
        Sync
    };

    Type type() const { return type_; }
    std::string name() const { return text(path_ + "name"); }
    std::size_t _id() const { return id_; }
    inline void accept(ProgramVisitor &visitor) const;

    // A loop has one child: the sequence that it repeats.
    std::vector<std::shared_ptr<Program>> children() const
    {
        if (type_ == Type::Repeat)
            return {std::shared_ptr<Program>(new Program(*this, Type::Sequence, path_, "", id_ + 1))};
        std::vector<std::shared_ptr<Program>> all;
        if (!phase_.empty())
            return all;
        for (std::uint64_t step : counts(path_ + "steps"))
            addPhases(*this, step, count(item("steps", step) + "phases"), all);
        for (std::uint64_t i = 0, listed = count(path_ + "children"); i < listed; ++i)
            if (has(path_ + "children/" + std::to_string(i)))
                all.push_back(ofNode(*this, count(path_ + "children/" + std::to_string(i))));
        return all;
    }

    // The first 16 that its step touches.
    std::vector<LoweredVariable> vars() const
    {
        std::vector<LoweredVariable> all;
        if (!phase_.empty())
            for (std::uint64_t variable : counts(path_ + "variables"))
                all.emplace_back(*this, variable);
        return all;
    }

    // The rest is Abele's own.
    std::vector<ComputeSet> computeSets() const
    {
        if (type_ != Type::OnTileExecute || text(phase_ + "kind") != "compute")
            return {};
        return {ComputeSet(*this, path_, phase_)};
    }

    std::vector<std::uint64_t> cyclesByTile() const { return series(phase_ + "load"); }

    static std::shared_ptr<Program> ofNode(const ProfilePart &whole, std::uint64_t node)
    {
        std::shared_ptr<Program> made(new Program(whole, Type::Sequence, item("nodes", node), "", node * 4));
        const std::string kind = made->text(made->path_ + "kind");
        made->type_ = kind == "repeat"   ? Type::Repeat
                      : kind == "while"  ? Type::RepeatWhile
                      : kind == "if"     ? Type::IfElse
                      : kind == "switch" ? Type::Switch
                                         : Type::Sequence;
        return made;
    }

    static void addPhases(const ProfilePart &whole, std::uint64_t step, std::uint64_t phases,
                          std::vector<std::shared_ptr<Program>> &all)
    {
        const std::string path = item("steps", step);
        for (std::uint64_t phase = 0; phase < phases; ++phase) {
            all.emplace_back(new Program(whole, Type::Sync, path, item(path + "phases", phase),
                                         (phase << 32 | step) * 4 + 2));
            all.back()->type_ = all.back()->typeOfPhase();
        }
    }

private:
    Program(const ProfilePart &whole, Type type, std::string path, std::string phase, std::size_t id)
        : ProfilePart(whole), type_(type), path_(std::move(path)), phase_(std::move(phase)), id_(id)
    {
    }

    Type typeOfPhase() const
    {
        const std::string kind = text(phase_ + "kind");
        if (kind == "compute" || kind == "copy")
            return Type::OnTileExecute;
        if (kind == "exchange" || kind == "collective")
            return count(phase_ + "global") ? Type::GlobalExchange : Type::DoExchange;
        return kind == "host" ? Type::StreamCopyMid : Type::Sync;
    }

    Type type_;
    std::string path_, phase_; // of its node or step; and of its phase, if it is one
    std::size_t id_;
};

#define ABELE_PVA_PROGRAMS(EACH)                                                                             \
    EACH(Sequence)                                                                                           \
    EACH(Repeat)                                                                                             \
    EACH(RepeatWhile)                                                                                        \
    EACH(IfElse)                                                                                             \
    EACH(Switch)                                                                                             \
    EACH(OnTileExecute)                                                                                      \
    EACH(DoExchange)                                                                                         \
    EACH(GlobalExchange)                                                                                     \
    EACH(StreamCopyMid)                                                                                      \
    EACH(Sync)

#define ABELE_PVA_CLASS(Kind)                                                                                \
    struct Kind##Program : Program {                                                                         \
        explicit Kind##Program(const Program &program) : Program(program) {}                                 \
    };
ABELE_PVA_PROGRAMS(ABELE_PVA_CLASS)

class ProgramVisitor {
public:
    virtual ~ProgramVisitor() = default;
    virtual void visitProgram(const Program &) {}
#define ABELE_PVA_VISIT(Kind)                                                                                \
    virtual void visit##Kind(const Kind##Program &program)                                                   \
    {                                                                                                        \
        visitProgram(program);                                                                               \
    }
    ABELE_PVA_PROGRAMS(ABELE_PVA_VISIT)
};

inline void Program::accept(ProgramVisitor &visitor) const
{
#define ABELE_PVA_CASE(Kind)                                                                                 \
    case Type::Kind:                                                                                         \
        return visitor.visit##Kind(Kind##Program(*this));
    switch (type_) {
        ABELE_PVA_PROGRAMS(ABELE_PVA_CASE)
    }
}

#undef ABELE_PVA_CASE
#undef ABELE_PVA_VISIT
#undef ABELE_PVA_CLASS
#undef ABELE_PVA_PROGRAMS

// One run of a phase.
class ExecutionStep {
public:
    ExecutionStep(std::shared_ptr<Program> phase) : phase_(std::move(phase)) {}
    std::shared_ptr<Program> program() const { return phase_; }
    std::vector<std::uint64_t> cyclesByTile() const { return phase_->cyclesByTile(); }
    std::vector<ComputeSet> computeSets() const { return phase_->computeSets(); }

private:
    std::shared_ptr<Program> phase_;
};

} // namespace pva

#endif
