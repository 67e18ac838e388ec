/* Linked into a copy of an application, this damages the last word of whatever it reads from an engine. */
#include <abele/abele.h>
#include <dlfcn.h>
#include <string.h>

bool abele_engine_read(abele_engine *engine, const char *name, void *data, size_t bytes)
{
    bool (*sound_read)(abele_engine *, const char *, void *, size_t);
    const void *symbol = dlsym(RTLD_NEXT, "abele_engine_read");
    memcpy(&sound_read, &symbol, sizeof sound_read);
    if (!sound_read(engine, name, data, bytes))
        return false;
    ((unsigned char *)data)[bytes - 1] ^= 1;
    return true;
}
