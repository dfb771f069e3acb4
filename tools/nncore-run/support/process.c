#include "support/process.h"

#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* getrusage() is second choice, since its figure includes the process that started this one. */
uint64_t peak_rss_bytes(void) {
    static const char label[] = "VmHWM:";
    uint64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (starts_with(line, label))
            kibibytes = strtoull(line + sizeof label - 1, NULL, 10);
    if (status)
        fclose(status);
    struct rusage usage;
    if (!kibibytes && getrusage(RUSAGE_SELF, &usage) == 0)
        kibibytes = (uint64_t)usage.ru_maxrss;
    return kibibytes * 1024;
}
