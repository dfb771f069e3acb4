/* Telling the kinds of core apart. */
#include "cpu/processor.h"
#include "support/test.h"

#define CORE(number, maker, part)                                                                  \
    "processor\t: " #number "\nBogoMIPS\t: 48.00\nCPU implementer\t: " #maker                      \
    "\nCPU part\t: " #part "\nCPU revision\t: 0\n\n"

static core_list cores_in(const char *text) {
    core_list cores;
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    REQUIRE(file);
    cpu_read_cores(file, &cores);
    fclose(file);
    return cores;
}

TEST(big_and_little_cores_are_told_apart) {
    core_list cores = cores_in(CORE(0, 0x41, 0xd05) CORE(1, 0x41, 0xd05) CORE(3, 0x41, 0xd0b));
    CU_ASSERT(cores.count == 4 && cores.big == 3 && cores.big_count == 2);
    CU_ASSERT(cpu_schedule_of(cores.kinds[1]) == SCHEDULE_A55 && cores.kinds[2] == 0x41d0b);
    cores = cores_in(CORE(0, 0x41, 0xd08) CORE(1, 0x41, 0xd03));
    CU_ASSERT(cores.big == 0 && cpu_schedule_of(cores.kinds[1]) == SCHEDULE_A53);
    cores = cores_in(CORE(0, 0x41, 0xd03) CORE(1, 0x41, 0xd03));
    CU_ASSERT(cores.big_count == cores.count);
    cores = cores_in("processor : 4096\nsomething else\n");
    CU_ASSERT(cores.count == 1 && cpu_schedule_of(cores.kinds[cores.big]) == SCHEDULE_OUT_OF_ORDER);
}
