// The exceptions that Poplar calls throw. poplar/detail/check.hpp says which error becomes which.
#ifndef ABELE_POPLAR_EXCEPTIONS_HPP
#define ABELE_POPLAR_EXCEPTIONS_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

struct poplar_error : std::runtime_error {
    std::string type; // the name of the most derived class

    explicit poplar_error(const std::string &message) : std::runtime_error(message), type("poplar_error") {}
};

#define ABELE_EXCEPTION(name, parent)                                                                        \
    struct name : parent {                                                                                   \
        explicit name(const std::string &message) : parent(message) { type = #name; }                        \
    }

ABELE_EXCEPTION(control_program_error, poplar_error);
ABELE_EXCEPTION(file_load_error, poplar_error);
ABELE_EXCEPTION(graph_connection_error, poplar_error);
ABELE_EXCEPTION(graph_cycle_error, poplar_error);
ABELE_EXCEPTION(graph_object_creation_error, poplar_error);
ABELE_EXCEPTION(graph_object_load_error, poplar_error);
ABELE_EXCEPTION(graph_program_compilation_error, poplar_error);
ABELE_EXCEPTION(graph_recursion_error, poplar_error);
ABELE_EXCEPTION(graph_replication_error, poplar_error);
ABELE_EXCEPTION(index_error, poplar_error);
ABELE_EXCEPTION(invalid_machine_model, poplar_error);
ABELE_EXCEPTION(invalid_option, poplar_error);
ABELE_EXCEPTION(invalid_tile_mapping, poplar_error);
ABELE_EXCEPTION(link_error, poplar_error);
ABELE_EXCEPTION(memory_elem_constraints_error, poplar_error);
ABELE_EXCEPTION(missing_graph_profile, poplar_error);
ABELE_EXCEPTION(missing_perf_estimate, poplar_error);
ABELE_EXCEPTION(missing_profile_data, poplar_error);
ABELE_EXCEPTION(no_environment, poplar_error);
ABELE_EXCEPTION(no_size_specified, poplar_error);
ABELE_EXCEPTION(overflow_error, poplar_error);
ABELE_EXCEPTION(profiling_disabled, poplar_error);
ABELE_EXCEPTION(stream_connection_error, poplar_error);
ABELE_EXCEPTION(stream_memory_allocation_error, poplar_error);
ABELE_EXCEPTION(tensor_creation_error, poplar_error);
ABELE_EXCEPTION(tensor_io_state_error, poplar_error);
ABELE_EXCEPTION(tensor_metadata_error, poplar_error);
ABELE_EXCEPTION(type_error, poplar_error);
ABELE_EXCEPTION(unknown_field, poplar_error);
ABELE_EXCEPTION(unknown_vertex_type, poplar_error);

ABELE_EXCEPTION(runtime_error, poplar_error);
ABELE_EXCEPTION(application_runtime_error, runtime_error);
ABELE_EXCEPTION(system_runtime_error, runtime_error);
ABELE_EXCEPTION(unrecoverable_runtime_error, system_runtime_error);
ABELE_EXCEPTION(unknown_runtime_error, system_runtime_error);

#undef ABELE_EXCEPTION

struct graph_memory_allocation_error : poplar_error {
    std::string profilePath; // empty in those that Abele throws, whose message has the figures

    explicit graph_memory_allocation_error(const std::string &message, std::string profile = "")
        : poplar_error(message), profilePath(std::move(profile))
    {
        type = "graph_memory_allocation_error";
    }
};

enum class RecoveryAction { IPU_RESET, PARTITION_RESET, FULL_RESET, POWER_CYCLE, LINK_RESET };
ABELE_PRINTABLE_ENUM(RecoveryAction, "IPU_RESET", "PARTITION_RESET", "FULL_RESET", "POWER_CYCLE",
                     "LINK_RESET")

// A fault of the hardware, so Abele never throws one. Programs do, to test how they recover.
struct recoverable_runtime_error : system_runtime_error {
    recoverable_runtime_error(RecoveryAction action, const std::string &message)
        : system_runtime_error(message), action_(action)
    {
        type = "recoverable_runtime_error";
    }

    explicit recoverable_runtime_error(const std::string &message)
        : recoverable_runtime_error(RecoveryAction::IPU_RESET, message)
    {
    }

    RecoveryAction getRecoveryAction() const { return action_; }

private:
    RecoveryAction action_;
};

} // namespace poplar

#endif
