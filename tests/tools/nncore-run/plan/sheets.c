/* Reading and writing the CSV form of planning problems. */
#include "plan/sheet.h"
#include "support/scratch.h"

#include <stdlib.h>

#define HEADER "id,lower,upper,size"

TEST(files_as_people_save_them_read_alike) {
    const char *const texts[] = {
        HEADER "\na,0,2,1024\nb,1,5,7",
        "A \"title\n" HEADER ",note\na,0,2,1024,7\" panel\nb,1,5,7,a \"b\"",
        "Size;Upper;ID;Lower;note\n1024;2;a;0;\"x;\ny\"\n\n;;;;\n7;5;b;1;;;\n",
        "```csv\n" HEADER "\na,0,2,1024\nb,1,5,7\n```\n",
        "sep=|\nid|lower|upper|size\na|0|2|1024.0\n# a remark, of sorts\nb|+1|5|7\n",
        "# " HEADER "\na,0.000000e+00,2.000000e+00,1.024000e+03\nb,1E+00,5,7\n",
        "Sorted by upper, size, lower\n" HEADER
        "\n# on a 7\" panel, \"b\" is live\n  a,0,2,1024\n#\n  b,1,5,7\n",
        "Buffers, by size\n\nid\tlower\tupper\tsize\na\t0\t2\t1024\nb\t1\t5\t 7 \n",
        "\"id\", \"lower\" ,upper,size,offset\n\" a\" , \"0\",2,\xc2\xa0"
        "1024,x\nb,01,5,7,y\n",
    };
    for (size_t i = 0; i < NNC_COUNT(texts); i++) {
        sheet parsed;
        REQUIRE(sheet_parse(texts[i], &parsed) == NNC_OK && parsed.problem.buffer_count == 2);
        const nnc_plan_buffer *read = parsed.problem.buffers;
        CU_ASSERT_STRING_EQUAL(read[0].name, "a");
        CU_ASSERT(read[0].first == 0 && read[0].last == 1 && read[0].size == 1024);
        CU_ASSERT(read[1].first == 1 && read[1].last == 4 && read[1].size == 7);
        sheet_release(&parsed);
    }
}

TEST(faults_get_their_line_and_cause) {
    const char *const cases[][2] = {
        {"", "line 1: the file is empty"},
        {"0,0,2,16\n", "line 1: the header is missing"},
        {"\nid,lower,size\n", "line 2: the column 'upper' is missing"},
        {HEADER ",Size\n", "line 1: there are two columns 'size'"},
        {HEADER "\na,0,1,8\n\nb,5,3,8\n", "line 4: the lifetime is reversed"},
        {HEADER "\na,3,3,8\n", "line 2: the lifetime is empty"},
        {HEADER "\na,0,1,-8\n", "line 2: size -8 is negative"},
        {HEADER "\na,0,1,18446744073709551617\n", "line 2: size 18446744073709551617 overflows"},
        {HEADER "\na,0,1,4611686018427387903\nb,0,1,1\n", "line 3: the sum of the sizes overflows"},
        {HEADER "\na,0,1,8\nb,1,2,4\nTotal,1,3,12\n", "line 4: this is the total of the rows"},
        {HEADER "\na,0,1\n", "line 2: size is missing"},
        {HEADER "\n,0,1,8\n", "line 2: id is missing"},
        {HEADER "\na,0,1,1,024\n", "line 2: there are 5 cells"},
        {HEADER "\na,0,1,1.000\n", "line 2: size '1.000' is not a whole number"},
        {HEADER "\na,0,1,1.57349E+10\n", "line 2: size '1.57349E+10' may have been rounded"},
        {HEADER "\na,0,1,1.25e1\n", "line 2: size '1.25e1' is not a whole number"},
        {HEADER "\na,0,1,8 # input\n", "line 2: size '8 # input' is not a whole number"},
        {HEADER "\na,zero,1,8\n", "line 2: lower 'zero' is not a whole number"},
        {HEADER "\na,0,1,8\na,0,1,8\n", "line 3: id 'a' is on line 2 too"},
        {HEADER "\n\"a,0,1,8\n", "line 2: a quotation mark is never closed"},
        {HEADER "\n\"a\"b,0,1,8\n", "line 2: text follows"},
        {HEADER ",alignment\na,0,1,8,24\n", "line 2: alignment 24 is not a power of two"},
        {HEADER ",alias\na,0,1,8,b\n", "line 2: alias 'b' is no id"},
        {HEADER ",kind\na,0,1,8,input\n", "line 2: kind is output or workspace"},
        {HEADER ",flags\na,0,1,8,keep zero\n", "line 2: flags are fresh, keep, zeroed and bound"},
        {HEADER ",position\na,0,1,8,4294967296\n", "line 2: position 4294967296 overflows"},
        {HEADER ",extent\na,0,1,8,8\n", "line 2: an extent has 2, 3 or 4 axes"},
        {HEADER ",extent\na,0,1,8,3x1\n", "line 2: size is not a multiple of the extent"},
        {HEADER ",extent\na,0,1,8,4x2\nb,0,1,8\n", "line 3: its extent has other axes"},
        {HEADER ",guard\na,0,1,8,4\nb,0,1,8,5\n", "line 3: guard is 5, but an earlier row"},
        {HEADER ",stream\na,0,1,8,0\nb,0,1,8,1\n", "line 3: task 0 cannot be on streams 0 and 1"},
        {HEADER ",stream\na,0,1,8,70000\n", "line 2: stream 70000 is past the most"},
        {HEADER ",uses\na,0,2,8,2@1\n", "line 2: uses names task 2, which is not within"},
        {HEADER ",after\na,1,2,8,1\n", "line 2: after names task 1, which is not before"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        sheet parsed;
        const nnc_status status = sheet_parse(cases[i][0], &parsed);
        CU_ASSERT(status != NNC_OK && text_contains(failure_message(status), cases[i][1]));
        sheet_release(&parsed);
    }
}

TEST(streams_and_large_times_become_tasks) {
    sheet parsed;
    REQUIRE(sheet_parse(HEADER ",stream,uses,after\na,10,31,8,0,20@1\nb,40,9000000001,8,1,,30\n",
                        &parsed) == NNC_OK);
    const nnc_plan_problem *problem = &parsed.problem;
    const uint32_t streams[] = {0, 1, 0, 1, 1};
    const nnc_plan_dependency waits[] = {{0, 2}, {0, 1}, {3, 4}, {2, 3}};
    REQUIRE(problem->task_count == 5 && problem->dependency_count == 4);
    CU_ASSERT(memcmp(problem->task_streams, streams, sizeof streams) == 0);
    CU_ASSERT(memcmp(problem->dependencies, waits, sizeof waits) == 0);
    CU_ASSERT(problem->buffers[0].use_count == 1 && problem->buffers[0].uses[0] == 1);
    CU_ASSERT_EQUAL(parsed.times[problem->buffers[1].last], 9000000000);
    sheet_release(&parsed);
}

TEST(cells_stay_text) {
    const char *const cases[][2] = {
        {"=1", "'=1"},      {"@1", "'@1"},
        {" =A1", "' =A1"},  {"-x", "'-x"},
        {"+1", "+1"},       {"=\"a\",b", "\"'=\"\"a\"\",b\""},
        {"# a", "\"# a\""}, {"\r=\x1b\xff\xc3\xa9", "?=??\xc3\xa9"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        char written[64] = "";
        FILE *stream = fmemopen(written, sizeof written, "w");
        REQUIRE(stream);
        write_cell(stream, cases[i][0]);
        fclose(stream);
        CU_ASSERT_STRING_EQUAL(written, cases[i][1]);
    }
}

TEST(a_quoted_id_is_no_comment) {
    sheet parsed;
    REQUIRE(sheet_parse(HEADER "\n\"# a\",0,2,8\n#1,0,2,8\n# b,0,2,8\n", &parsed) == NNC_OK);
    CU_ASSERT_EQUAL(parsed.problem.buffer_count, 2);
    sheet_release(&parsed);
}

TEST(every_column_is_written_as_it_was_read) {
    const char *const text = HEADER
        ",alignment,memory,extent,kind,flags,alias,alias_offset,group,position,profile,stream,uses,"
        "after,padding,guard,arena_limit,offset\n"
        "\"a,\"\"1\"\"\",0,2,100,16,,,output,fresh keep,,,,,,0,1@1,,32,64,4096,0\n"
        "b,1,2,40,,,,workspace,,\"a,\"\"1\"\"\",16,,,,1,1@1,0@0,32,64,4096,0\n"
        "c,0,1,7,,,,output,zeroed bound,,,1,2,1,0,0@0,,32,64,4096,0\n"
        "d,0,1,64,,1,2x8,output,,,,,,,0,0@0,,,,,0\n";
    sheet parsed;
    REQUIRE(sheet_parse(text, &parsed) == NNC_OK);
    parsed.problem.dependency_count = 1;
    const nnc_placement places[4] = {{0}};
    const nnc_plan plan = {.arena_count = 1, .arenas = &(nnc_arena){0}, .placements = places};
    for (int own_cells = 0; own_cells < 2; own_cells++) {
        char *written = NULL;
        size_t size = 0;
        FILE *stream = open_memstream(&written, &size);
        own_cells ? sheet_write(stream, &parsed, &plan)
                  : problem_write(stream, &parsed.problem, &plan);
        fclose(stream);
        CU_ASSERT(text_contains(written, text) && size == strlen(text));
        free(written);
    }
    sheet_release(&parsed);
}
