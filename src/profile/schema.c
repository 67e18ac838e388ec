/* See schema.h. */
#include "profile/schema.h"

#include <string.h>

#define ONE(name, of)                                                                                        \
    {                                                                                                        \
        name, AB_VALUE_##of, 0, NULL, NULL                                                                   \
    }
#define SOME(name, of, form)                                                                                 \
    {                                                                                                        \
        name, AB_VALUE_##of, form, NULL, NULL                                                                \
    }
#define INTO(name, form, list)                                                                               \
    {                                                                                                        \
        name, AB_VALUE_INDEX, form, list, NULL                                                               \
    }
#define HAS(name, form, members)                                                                             \
    {                                                                                                        \
        name, AB_VALUE_OBJECT, form, NULL, members                                                           \
    }
#define END ONE(NULL, COUNT)

static const ab_rule target[] = {ONE("architecture", TEXT),
                                 ONE("tiles", COUNT),
                                 ONE("tilesPerIpu", COUNT),
                                 ONE("ipus", COUNT),
                                 ONE("replicas", COUNT),
                                 ONE("workers", COUNT),
                                 ONE("clockHz", COUNT),
                                 ONE("memoryBase", COUNT),
                                 ONE("bytesPerTile", COUNT),
                                 ONE("interleavedBase", COUNT),
                                 SOME("elementBytes", COUNT, AB_AS_LIST),
                                 END};

static const ab_rule graph[] = {ONE("variables", COUNT),
                                ONE("computeSets", COUNT),
                                ONE("vertices", COUNT),
                                ONE("edges", COUNT),
                                ONE("steps", COUNT),
                                ONE("exchanges", COUNT),
                                END};

static const ab_rule modelled_time[] = {ONE("cycles", COUNT),         ONE("compute", COUNT),
                                        ONE("copy", COUNT),           ONE("exchange", COUNT),
                                        ONE("globalExchange", COUNT), ONE("host", COUNT),
                                        ONE("sync", COUNT),           ONE("guessedCompute", FLAG),
                                        ONE("guessedFlow", FLAG),     END};

static const ab_rule no_rules[] = {END};

static const ab_rule finding[] = {ONE("kind", TEXT),
                                  ONE("severity", TEXT),
                                  ONE("title", TEXT),
                                  ONE("detail", TEXT),
                                  ONE("advice", TEXT),
                                  ONE("share", REAL),
                                  INTO("step", AB_OR_NULL, "steps"),
                                  SOME("tile", TILE, AB_OR_NULL),
                                  INTO("variable", AB_OR_NULL, "variables"),
                                  HAS("figures", 0, no_rules),
                                  END};

static const ab_rule program[] = {ONE("name", TEXT),    INTO("node", AB_OR_NULL, "nodes"),
                                  ONE("runs", COUNT),   HAS("time", 0, modelled_time),
                                  ONE("hostNs", COUNT), END};

static const ab_rule node[] = {ONE("kind", TEXT),
                               ONE("name", TEXT),
                               ONE("repeats", COUNT),
                               ONE("runs", COUNT),
                               ONE("cycles", COUNT),
                               INTO("steps", AB_AS_LIST, "steps"),
                               INTO("children", AB_AS_LIST | AB_OR_NULL, "nodes"),
                               ONE("omitted", COUNT),
                               END};

static const ab_rule phase[] = {ONE("kind", TEXT),
                                ONE("syncCycles", COUNT),
                                ONE("cycles", COUNT),
                                ONE("meanCycles", COUNT),
                                ONE("tiles", COUNT),
                                ONE("bytes", COUNT),
                                ONE("global", FLAG),
                                ONE("guessed", FLAG),
                                INTO("load", 0, "series"),
                                INTO("sent", AB_OR_NULL, "series"),
                                INTO("received", AB_OR_NULL, "series"),
                                INTO("exchange", AB_OR_NULL | AB_OPTIONAL, "exchanges"),
                                END};

static const ab_rule step[] = {ONE("kind", TEXT),
                               ONE("name", TEXT),
                               SOME("described", FLAG, AB_OPTIONAL),
                               ONE("merged", COUNT),
                               ONE("runs", COUNT),
                               ONE("cycles", COUNT),
                               SOME("hostNs", COUNT, AB_OR_NULL),
                               SOME("split", TEXT, AB_OR_NULL),
                               INTO("vertexTypes", AB_AS_LIST, "vertexTypes"),
                               INTO("variables", AB_AS_LIST | AB_OPTIONAL, "variables"),
                               HAS("phases", AB_AS_LIST, phase),
                               END};

static const ab_rule source_line[] = {ONE("file", TEXT), ONE("line", COUNT), ONE("cycles", COUNT), END};

static const ab_rule vertex_type[] = {ONE("name", TEXT),
                                      ONE("vertices", COUNT),
                                      ONE("stateBytes", COUNT),
                                      ONE("cycles", COUNT),
                                      ONE("guessed", FLAG),
                                      SOME("basis", TEXT, AB_OPTIONAL),
                                      HAS("lines", AB_AS_LIST | AB_OPTIONAL, source_line),
                                      SOME("hostNs", COUNT, AB_OR_NULL),
                                      END};

static const ab_rule timeline[] = {INTO("step", AB_AS_COLUMN | AB_OR_NULL, "steps"),
                                   SOME("phase", COUNT, AB_AS_COLUMN),
                                   SOME("begin", COUNT, AB_AS_COLUMN),
                                   SOME("end", COUNT, AB_AS_COLUMN),
                                   INTO("starts", AB_AS_COLUMN, "series"),
                                   END};

static const ab_rule traffic[] = {ONE("grain", COUNT), SOME("from", TILE, AB_AS_COLUMN),
                                  SOME("to", TILE, AB_AS_COLUMN), SOME("bytes", COUNT, AB_AS_COLUMN), END};

static const ab_rule category[] = {ONE("name", TEXT), INTO("bytes", 0, "series"), END};

static const ab_rule owner[] = {ONE("name", TEXT), INTO("category", 0, "memory/categories"),
                                INTO("variable", AB_OR_NULL, "variables"), ONE("alwaysLive", FLAG), END};

static const ab_rule layout[] = {INTO("owner", AB_AS_COLUMN, "memory/owners"),
                                 SOME("address", COUNT, AB_AS_COLUMN),
                                 SOME("bytes", COUNT, AB_AS_COLUMN),
                                 ONE("omitted", COUNT),
                                 ONE("omittedBytes", COUNT),
                                 END};

static const ab_rule memory[] = {ONE("fullestTile", TILE),
                                 ONE("overfullTiles", COUNT),
                                 INTO("bytes", 0, "series"),
                                 INTO("occupiedBytes", 0, "series"),
                                 INTO("alwaysLiveBytes", 0, "series"),
                                 HAS("categories", AB_AS_LIST, category),
                                 HAS("owners", AB_AS_LIST, owner),
                                 HAS("layouts", AB_AS_LIST, layout),
                                 INTO("layout", 0, "series"),
                                 END};

static const ab_rule variable[] = {ONE("name", TEXT),
                                   ONE("kind", TEXT),
                                   ONE("type", TEXT),
                                   SOME("shape", COUNT, AB_AS_LIST),
                                   ONE("bytes", COUNT),
                                   ONE("tiles", COUNT),
                                   ONE("mostBytes", COUNT),
                                   INTO("mapping", 0, "mappings"),
                                   END};

static const ab_rule mapping[] = {SOME("blocks", BLOCK, AB_AS_LIST), ONE("omitted", COUNT), END};

static const ab_rule spans[] = {SOME("channel", TEXT, AB_AS_COLUMN), SOME("label", TEXT, AB_AS_COLUMN),
                                SOME("thread", COUNT, AB_AS_COLUMN), SOME("begin", COUNT, AB_AS_COLUMN),
                                SOME("end", COUNT, AB_AS_COLUMN),    END};

static const ab_rule values[] = {SOME("channel", TEXT, AB_AS_COLUMN), SOME("label", TEXT, AB_AS_COLUMN),
                                 SOME("time", COUNT, AB_AS_COLUMN), SOME("value", REAL, AB_AS_COLUMN), END};

static const ab_rule host[] = {SOME("threads", COUNT, AB_OR_NULL),
                               ONE("elapsedNs", COUNT),
                               ONE("sampled", FLAG),
                               HAS("spans", 0, spans),
                               HAS("values", 0, values),
                               ONE("omitted", COUNT),
                               END};

/* Lists come before what refers to them, so that a missing one is blamed itself. */
const ab_rule ab_profile_schema[] = {ONE("producer", TEXT),
                                     ONE("title", TEXT),
                                     SOME("mode", TEXT, AB_OR_NULL),
                                     SOME("failure", TEXT, AB_OR_NULL),
                                     SOME("coarsened", TEXT, AB_AS_LIST),
                                     HAS("target", 0, target),
                                     HAS("graph", 0, graph),
                                     ONE("counted", FLAG),
                                     HAS("time", 0, modelled_time),
                                     SOME("series", SERIES, AB_AS_LIST),
                                     HAS("vertexTypes", AB_AS_LIST, vertex_type),
                                     HAS("exchanges", AB_AS_LIST | AB_OPTIONAL, traffic),
                                     HAS("steps", AB_AS_LIST, step),
                                     HAS("nodes", AB_AS_LIST, node),
                                     HAS("programs", AB_AS_LIST, program),
                                     HAS("timelines", AB_AS_LIST, timeline),
                                     HAS("traffic", 0, traffic),
                                     HAS("mappings", AB_AS_LIST, mapping),
                                     HAS("variables", AB_AS_LIST, variable),
                                     HAS("memory", 0, memory),
                                     HAS("findings", AB_AS_LIST, finding),
                                     HAS("host", 0, host),
                                     END};

bool ab_profile_is_series(const char *path)
{
    for (const ab_rule *at = ab_profile_schema; at && at->key;) {
        const size_t length = strcspn(path, "/");
        if (strlen(at->key) != length || memcmp(at->key, path, length) != 0) {
            at++;
            continue;
        }
        if (at->kind != AB_VALUE_OBJECT)
            return at->kind == AB_VALUE_INDEX && strcmp(at->list, "series") == 0;
        path += length + (path[length] == '/');
        path += at->form & AB_AS_LIST ? strspn(path, "0123456789/") : 0;
        at = at->members;
    }
    return false;
}
