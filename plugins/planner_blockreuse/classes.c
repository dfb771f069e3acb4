/* The two rules that give the size classes. */
#include "blocks.h"

enum { BASE_SIZE = 512, LARGE_SIZE = 8 << 20 };

typedef struct bucket {
    uint32_t count;
    uint64_t first; /* its smallest own member; those that join it from below come after */
    uint64_t largest;
} bucket;

void classes_max(const planning *job, size_classes *classes) {
    *classes = (size_classes){.count = 1};
    for (uint32_t i = 0; i < job->count; i++)
        classes->sizes[0] = most_bytes(classes->sizes[0], record_at(job, i)->size);
}

/* Bucket k has the sizes up to base * 2^(k + 1). Returns how many buckets there are. */
static uint32_t fill_buckets(const planning *job, bucket *buckets) {
    uint64_t smallest = UINT64_MAX;
    uint64_t largest = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const uint64_t size = record_at(job, i)->size;
        smallest = least_bytes(smallest, size);
        largest = most_bytes(largest, size);
    }
    const uint64_t base = largest > BASE_SIZE ? BASE_SIZE : smallest;
    uint32_t count = 1;
    for (uint32_t i = 0; i < job->count; i++) {
        const uint64_t size = record_at(job, i)->size;
        uint32_t k = 0;
        while (size > base << (k + 1))
            k++;
        if (buckets[k].count++ == 0 || size < buckets[k].first)
            buckets[k].first = size;
        buckets[k].largest = most_bytes(buckets[k].largest, size);
        count = k < count ? count : k + 1;
    }
    return count;
}

void classes_binary(const planning *job, size_classes *classes) {
    bucket buckets[NNC_COUNT(classes->sizes)] = {0};
    const uint32_t count = fill_buckets(job, buckets);
    const uint32_t quorum = job->count / count;
    uint32_t members = 0; /* with those that thin buckets have passed up */
    classes->count = 0;
    for (uint32_t k = 0; k < count; k++) {
        if (buckets[k].count == 0)
            continue;
        members += buckets[k].count;
        if (members >= quorum || k + 1 == count ||
            (members >= 2 && buckets[k].first >= LARGE_SIZE)) {
            classes->sizes[classes->count++] = buckets[k].largest;
            members = 0;
        }
    }
}
