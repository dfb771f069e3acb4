/* Plugins and applications that were built against earlier headers rely on these numbers.
 * scripts/update-abi writes pinned.inc, whose lines may be added to but never changed, apart from
 * the size of a struct that grows. */
#include "support/test.h"

#include <nncore/backend.h>
#include <nncore/format.h>
#include <nncore/frames.h>
#include <nncore/inventory.h>
#include <nncore/net.h>
#include <nncore/planner.h>
#include <nncore/report.h>

#include <stdio.h>

typedef struct pin {
    const char *name;
    int64_t now;
    int64_t recorded;
    bool may_grow;
} pin;

#define SIZE(type, size) {"the size of " #type, sizeof(type), size, true},
#define FIELD(type, field, offset) {#type "." #field, offsetof(type, field), offset},
#define CONSTANT(name, value) {#name, name, value},

static const pin pins[] = {
#if SIZE_MAX > UINT32_MAX
#include "pinned.inc"
#else
#include "pinned32.inc"
#endif
};

TEST(offsets_and_constants_are_as_recorded) {
    REQUIRE(NNC_COUNT(pins) > 300);
    for (const pin *p = pins; p < pins + NNC_COUNT(pins); p++)
        if (p->may_grow ? p->now < p->recorded : p->now != p->recorded) {
            printf("\n    %s is %d, but was %d", p->name, (int)p->now, (int)p->recorded);
            CU_FAIL("the ABI has changed");
        }
}

/* These carry neither a size nor a stride. */
TEST(frozen_structs_keep_their_sizes) {
    static const char *const frozen[] = {"shape", "quantization", "attr",           "allocator",
                                         "table", "use",          "weights",        "window",
                                         "arena", "placement",    "plan_dependency"};
    size_t found = 0;
    for (const pin *p = pins; p < pins + NNC_COUNT(pins); p++)
        for (size_t i = 0; p->may_grow && i < NNC_COUNT(frozen); i++)
            found += strcmp(p->name + strlen("the size of nnc_"), frozen[i]) == 0 &&
                     p->now == p->recorded;
    CU_ASSERT_EQUAL(found, NNC_COUNT(frozen));
}

#define ENDS_WITH(type, field) (sizeof(type) == offsetof(type, field) + sizeof(((type *)0)->field))

/* A field that was added in tail padding would seem present in structs from older headers. */
TEST(structs_that_may_grow_have_no_tail_padding) {
    CU_ASSERT(ENDS_WITH(nnc_plugin_info, reason) && ENDS_WITH(nnc_memory_type, texel_size));
    CU_ASSERT(ENDS_WITH(nnc_plan_buffer, group_position) && ENDS_WITH(nnc_plan, optimal));
}
