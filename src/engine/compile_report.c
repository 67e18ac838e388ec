/* The profile that Poplar's autoReport options ask for as soon as a graph is compiled. */
#include "base/error.h"
#include "base/file.h"
#include "cluster/cluster.h"
#include "engine/options.h"

#include <abele/poplar.h>
#include <abele/profile.h>

bool abele_executable_report(const abele_executable *executable, const char *name)
{
    ab_engine_options options;
    if (!ab_given(executable) || !ab_given(name) || !ab_engine_options_read(&options, executable, NULL))
        return false;
    if (!*options.profile.folder || ab_cluster_rank() != 0)
        return true;
    abele_profile *profile = abele_executable_profile(executable);
    if (!profile)
        return false;
    char *path = ab_format("%s/%s/profile.pop", options.profile.folder, name);
    ab_make_parents(path, 0777);
    const bool is_saved = abele_profile_save(profile, ABELE_PROFILE_JSON, path);
    free(path);
    abele_profile_destroy(profile);
    return is_saved;
}
