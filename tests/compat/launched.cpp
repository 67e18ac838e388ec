// usage: cluster_standard_library files|throws|plain
// A C++ program with no MPI of its own, for cluster/launch.sh. Ranks meet in each run of the engine,
// which `in_turn` uses to make either rank 0 or the others do all their work on files first.
#include <abele/abele.h>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

#define CHECK(condition) check(condition, #condition)

namespace {

void check(bool holds, const char *condition)
{
    if (!holds)
        throw std::runtime_error(condition);
}

void use_files(const std::string &name)
{
    const std::string draft = name + ".tmp", copy = name + ".copy";
    std::ofstream(draft) << "12345";
    fs::rename(draft, name);
    CHECK(fs::file_size(name) == 5 && !fs::exists(draft) && fs::is_regular_file(fs::symlink_status(name)));
    CHECK(fs::canonical(name) == fs::current_path() / name);
    struct statx status = {};
    CHECK(statx(AT_FDCWD, name.c_str(), 0, STATX_SIZE, &status) == 0 && status.stx_size == 5);

    std::error_code error;
    CHECK(fs::copy_file(name, copy) && !fs::copy_file(name, copy, error));
    fs::resize_file(copy, 3);
    fs::permissions(copy, fs::perms::owner_all);
    fs::last_write_time(copy, fs::last_write_time(name));
    CHECK(fs::file_size(copy) == 3 && access(copy.c_str(), X_OK) == 0);
    CHECK(fs::remove(name) && !fs::remove(name) && access(name.c_str(), F_OK) != 0 && !std::ifstream(name));
}

void use_old_files()
{
    fs::rename("old", "older");
    CHECK(fs::remove("stale") && !fs::exists("stale") && !fs::exists("old") && fs::file_size("older") > 0);
}

template <typename Work> void in_turn(abele_engine *engine, bool is_first, Work work)
{
    for (const bool turn : {true, false}) {
        if (turn == is_first)
            work();
        CHECK(abele_engine_run(engine, 0));
    }
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an uncaught exception is one of the things tested
int main(int argc, char **argv)
{
    const std::string scenario = argc > 1 ? argv[1] : "";
    const char *rank = std::getenv("OMPI_COMM_WORLD_RANK");
    const bool is_rank_0 = !rank || *rank == '0';

    abele_target *target = abele_target_create("ipu2", 4);
    abele_graph *graph = abele_graph_create_replicated(target, 1);
    abele_program *nothing = abele_program_sequence(0, nullptr);
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &nothing, nullptr), nullptr);
    abele_graph_release(graph);
    abele_target_destroy(target);
    CHECK(abele_engine_run(engine, 0));
    if (scenario == "throws")
        throw std::runtime_error("the same on every rank");
    if (scenario == "files") {
        in_turn(engine, is_rank_0, [] { use_files("rank-0-first"); });
        in_turn(engine, !is_rank_0, [] { use_files("rank-0-last"); });
        in_turn(engine, !is_rank_0, use_old_files);
    }
    abele_engine_destroy(engine);
}
