/* A settings file is read or refused with its name, and what it set can be looked up. */
#include "config/ini.h"
#include "fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    if (ini_read_bytes(&system_allocator, layer, data, size, "fuzz.ini", "/folder") != NNC_OK &&
        strncmp(nnc_last_error(), "fuzz.ini:", 9) != 0)
        abort();
    const setting *entry = NULL;
    for (size_t i = 0; (entry = settings_at(layer, i)); i++)
        if (settings_find(layer, entry->key.text) != entry)
            abort();
    settings_hint(layer, "/body/conv.1", "Conv", "target");
    pool_destroy(pool);
    return 0;
}
