/* The tuner and its file, on the mock driver, whose kernels are fastest in a group that we set. */
#include "mock_harness.h"

#include <ctype.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ON OPTION("tune=on")

static const char *name, *path, *setting;

static void begin(const char *folder) {
    mock_reset();
    mock.fastest_group[0] = 4;
    mock.fastest_group[1] = 16;
    name = scratch_format("%s/réglage 1.csv", folder);
    path = scratch_path(name);
    setting = TUNING_FILE(name);
}

/* Starts a convolution, between a pack and an unpack. The mock is left counting one run. */
static nnc_status start(int64_t width, const char *const *settings, int *launches_before) {
    nnc_runtime *runtime = logging_runtime(settings);
    trial t = trial_begin(runtime, 1);
    expose(&t, same_conv(&t, trial_input(&t, NNC_SHAPE(1, 64, 16, width)), 64, 256, 1));
    insist_on_opencl(&t);
    mock.launches = 0;
    nnc_status status = nnc_graph_finalize(t.graph);
    if (launches_before)
        *launches_before = mock.launches;
    mock.launches = mock.fastest_launches = 0;
    if (status == NNC_OK)
        status = nnc_context_run(nnc_graph_context(t.graph));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    return status;
}

static int timings(int64_t width, const char *const *settings) {
    int launches = 0;
    REQUIRE_OK(start(width, settings, &launches));
    return launches;
}

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(each_mode_finds_the_fastest_group_and_tries_more_than_the_last) {
    int fewer = 0;
    begin("modes");
    for (const char *const *m = SETTINGS(OPTION("tune_mode=rapid"), OPTION("tune_mode=normal"),
                                         OPTION("tune_mode=exhaustive"));
         *m; m++) {
        const int count = timings(16, SETTINGS(ON, *m));
        CU_ASSERT(count > fewer);
        CU_ASSERT_EQUAL(mock.fastest_launches, 3);
        CU_ASSERT_EQUAL(logged("tuning "), 3);
        fewer = count;
    }
}

TEST(a_launch_with_other_results_is_not_kept) {
    for (const char *const *storage = SETTINGS(OPTION("storage=buffer"), OPTION("storage=image"));
         *storage; storage++) {
        begin("wrong");
        timings(16, SETTINGS(ON, *storage));
        CU_ASSERT(mock.fastest_launches == 3 && logged("give other results") == 0);
        mock.fastest_is_wrong = true;
        timings(16, SETTINGS(ON, *storage));
        CU_ASSERT(mock.fastest_launches == 0 && logged("give other results") == 3);
    }
}

TEST(results_are_saved_and_used_again) {
    begin("saved");
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting)), 0);
    CU_ASSERT_EQUAL(mock.fastest_launches, 0);
    CU_ASSERT(access(path, F_OK) != 0);

    CU_ASSERT(timings(16, SETTINGS(setting, ON)) > 0);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "_Mock-GPU_MP4;4;16;1\n"), 3);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "\ntile_v1_gemm_256x256x1_"), 1);
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting, ON)), 0);
    CU_ASSERT_EQUAL(mock.fastest_launches, 3);

    /* With the switch off, what is known is used and what is new is not tuned. */
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting)), 0);
    CU_ASSERT_EQUAL(mock.fastest_launches, 3);
    CU_ASSERT_EQUAL(timings(20, SETTINGS(setting)), 0);
    mock.devices[0][0].name = "Other; \"GPU\"";
    CU_ASSERT(timings(16, SETTINGS(setting, ON)) > 0);
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting, ON)), 0);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "_Mock-GPU_MP4;4;16;1\n"), 3);
}

typedef struct spelling {
    const char *start, *before_row, *separator, *end_of_row;
} spelling;

static void respell(const char *rows, const spelling *s) {
    char text[2048];
    int length = snprintf(text, sizeof text, "%s", s->start);
    for (const char *c = rows; *c; c++) {
        const char plain[] = {*c, '\0'};
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%s",
                           c == rows || c[-1] == '\n' ? s->before_row : "",
                           *c == ';'    ? s->separator
                           : *c == '\n' ? s->end_of_row
                                        : plain);
    }
    scratch_text(name, text);
}

TEST(files_as_people_save_them_give_the_same_result) {
    static const spelling spellings[] = {
        {"", "", ";", "\n"},
        {"\xef\xbb\xbfLWS\r\n", "", ";", "\r\n"},
        {"lws\r", "", ";", "\r"},
        {"Id,X,Y,Z\n\n", "  ", " , ", " \n\n"},
        {"lws;;;\n;;;\n", "\"", "\";\"", "\";\n"},
        {"lws\r\n", "", "\t", "\r\n"},
        {"Réglages du GPU\nmai, 2026\n\nid;x;y;z\n", "", ";", "\n"},
        {"lws\nBoard 7;;;\n# Tuned in May\n", "", ";", "\n"},
        {"sep=,\r\nlws\r\n", "", ",", "\r\n"},
        {"lws wbsm\n", "", ";", ";-1\n"},
    };
    begin("spellings");
    timings(16, SETTINGS(setting, ON));
    const char *rows = strchr(scratch_read(path, NULL), '\n') + 1;
    for (size_t i = 0; i < NNC_COUNT(spellings); i++) {
        respell(rows, &spellings[i]);
        CU_ASSERT_EQUAL(timings(16, SETTINGS(setting, ON)), 0);
        CU_ASSERT_EQUAL(mock.fastest_launches, 3);
    }
    /* The last spelling has a column of Arm Compute Library's, which saving keeps. */
    timings(20, SETTINGS(setting, ON));
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), ";4;16;1;-1\n"), 3);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "lws wbsm\n"), 1);
}

/* Users' files hold the first release's ids, so each kernel's must stay as that release made it. */
TEST(ids_are_those_of_the_first_release) {
    static const char *const ids[] = {"direct_14x32x14_5dee1bec4c907e4a",
                                      "gather_128x1x1_cd15cb21e038a8de",
                                      "gemm_1024x256x1_40d8b43c598d021e",
                                      "gemv_4x3x1_29b12dc1f2f495e8",
                                      "map_16x1x1_a53b4d04930fbb3f",
                                      "normalize_rows_2x8x1_a6c1f031fb21aa29",
                                      "pack_1024x64x1_2b60ab9ac3af4fec",
                                      "pad_30x1x1_ebffacac781d7bfa",
                                      "pool_256x8x1_38748263627caa7f",
                                      "pool_global_42x4x1_e3ab8d53e49a08b0",
                                      "quad_map_256x8x1_660e43c2e8b501ba",
                                      "reduce_16x1x1_710fb8973e79b724",
                                      "resize_400x8x1_8fcb285250cdfdb6",
                                      "softmax_3x1x1_c57b78295efde4d9",
                                      "transpose_2x2x1_68ffa0bc7525421a",
                                      "unpack_1024x64x1_b82691d4948a94b9",
                                      "winograd_input_16x8x1_f99162031b25efe0",
                                      "winograd_output_16x8x1_7fba9619a0e5f279"};
    const char *log = "";
    begin("released");
    mock.devices[0][0].extensions = "cl_khr_fp16";
    for (const char *const *family = SETTINGS(OPTION("family=adreno"), OPTION("family=nvidia"));
         *family; family++) {
        nnc_runtime *runtime =
            logging_runtime(SETTINGS(setting, *family, *log ? NULL : OPTION("precision=fp16")));
        trial t = trial_begin(runtime, 1);
        build_every_kernel(&t);
        insist_on_opencl(&t);
        REQUIRE_OK(nnc_graph_finalize(t.graph));
        log = scratch_format("%s%s", log, whole_log());
        trial_end(&t);
        nnc_runtime_destroy(runtime);
    }
    for (size_t i = 0; i < NNC_COUNT(ids); i++)
        CU_ASSERT(text_contains(log, scratch_format("not tuned: v1_%s_Mock-GPU_MP4\n", ids[i])));
}

TEST(ids_match_in_any_letter_case) {
    begin("capitals");
    timings(16, SETTINGS(setting, ON));
    char text[2048];
    snprintf(text, sizeof text, "%s", scratch_read(path, NULL));
    for (char *c = text; *c; c++)
        *c = (char)toupper(*c);
    scratch_text(name, text);
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting, ON)), 0);
    CU_ASSERT_EQUAL(mock.fastest_launches, 3);
}

TEST(rows_of_other_versions_and_settings_are_kept_but_not_used) {
    begin("versions");
    timings(16, SETTINGS(setting, ON));
    char later[2048];
    snprintf(later, sizeof later, "%sunroll_v1_gemm;2;0;0\n", scratch_read(path, NULL));
    for (char *version = later; (version = strstr(version, "\nv1_")); version++)
        version[2] = '2';
    scratch_text(name, later);
    CU_ASSERT(timings(16, SETTINGS(setting, ON)) > 0);
    CU_ASSERT_EQUAL(logged("tuning "), 3);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), later), 1);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "\nv1_"), 3);
}

TEST(kernels_that_allow_less_than_the_usual_group_are_tuned_too) {
    begin("small groups");
    mock.largest_kernel_group = 64;
    timings(16, SETTINGS(ON, OPTION("family=adreno")));
    CU_ASSERT_EQUAL(mock.fastest_launches, 3);
}

TEST(what_could_not_be_saved_is_saved_at_the_next_try) {
    begin("retried");
    const char *later = scratch_format("%s.d/tuning.csv", path);
    nnc_runtime *runtime =
        logging_runtime(SETTINGS(scratch_format(OPTION("tuning_file=%s"), later), ON));
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Abs", trial_input(&t, NNC_SHAPE(64))));
    insist_on_opencl(&t);
    CHECK_FAILS(start_graph(t.graph), NNC_ERROR_IO, "tuning.csv: No such file");
    REQUIRE(mkdir(scratch_format("%s.d", path), 0700) == 0);
    REQUIRE_OK(start_graph(t.graph));
    CU_ASSERT_EQUAL(occurrences(scratch_read(later, NULL), "\nv1_map_"), 1);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(a_damaged_file_is_reported_and_left_intact) {
    static const char *const cases[][2] = {
        {"lws\na;1;2;3\nb;1;2", ".csv:3: a row must be id;x;y;z"},
        {"a;1;two;3\n", ".csv:1: x, y and z must be"},
        {"a;1;2;3\r\n\r\nb;99999999999;1;1\r\n", ".csv:3: x, y and z must be"},
        {";1;2;3\n", ".csv:1: the id must be"},
        {"\"a;b\";1;2;3\n", ".csv:1: the id must be"},
        {"Notes\na;1;2\nb;1;2;3\n", ".csv:2: a row must be"},
        {"a;1;2;3\nNotes\n", ".csv:2: a row must be"},
        {"lws\ncaf\xe9;1;2;3\n", ".csv: line 2 of the file is not UTF-8 text; save it as UTF-8"},
        {"\xff\xfel", ".csv: line 1 of the file is not UTF-8 text; save it as UTF-8"},
        {"\x7f"
         "ELF\x02\x01\x01",
         ".csv:1: a row must be"},
        {"a\xc2\xa0;1;2;3\n", ".csv:1: the id must be plain ASCII text"},
        {"a;1;2;3;x\n", ".csv:1: the fifth column must be"},
    };
    begin("damaged");
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        scratch_text(name, cases[i][0]);
        CU_ASSERT(timings(16, SETTINGS(setting, ON)) > 0);
        CU_ASSERT_EQUAL(logged(cases[i][1]), 1);
        CU_ASSERT_STRING_EQUAL(scratch_read(path, NULL), cases[i][0]);
    }
}

TEST(a_row_that_the_kernel_cannot_run_is_passed_over) {
    static const char *const wrong[] = {"16;0;1", "16;4;2", "999;9;1"};
    char id[256];
    begin("impossible");
    timings(16, SETTINGS(setting, ON));
    REQUIRE(sscanf(strstr(scratch_read(path, NULL), "\nv1_gemm_"), " %255[^;]", id) == 1);
    for (size_t i = 0; i < NNC_COUNT(wrong); i++) {
        scratch_text(name, scratch_format("%s;%s\n", id, wrong[i]));
        timings(16, SETTINGS(setting));
        CU_ASSERT_EQUAL(logged("cannot run as its row says"), 1);
    }
    scratch_text(name, scratch_format("%s;8;8;1\ntile_%s;8;8;1\n", id, id));
    timings(16, SETTINGS(setting));
    CU_ASSERT_EQUAL(logged("cannot run as its row says"), 1);

    scratch_text(name, scratch_format("%s;0;0;0\ntile_%s;0;0;0\n", id, id));
    timings(16, SETTINGS(setting));
    CU_ASSERT_EQUAL(logged("cannot run as its row says"), 0);
}

TEST(processes_that_tune_at_once_keep_each_others_rows) {
    enum { PROCESSES = 3, SHAPES = 5 };
    begin("together");
    const char *cache = CACHE_IN("together/cache");
    pid_t children[PROCESSES];
    for (int p = 0; p < PROCESSES; p++) {
        children[p] = fork();
        REQUIRE(children[p] >= 0);
        for (int i = 0; children[p] == 0 && i < SHAPES; i++)
            if (start(16 + p * SHAPES + i, SETTINGS(setting, ON, cache), NULL) != NNC_OK)
                _exit(1);
        if (children[p] == 0)
            _exit(0);
    }
    for (int p = 0; p < PROCESSES; p++) {
        int status = -1;
        CU_ASSERT(waitpid(children[p], &status, 0) == children[p] && status == 0);
    }
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), "\n"), 1 + PROCESSES * SHAPES * 4);
    CU_ASSERT_EQUAL(timings(16, SETTINGS(setting, ON, cache)), 0);
    CU_ASSERT_EQUAL(mock.source_builds, 0);
}

/* A limit on the size of files kills the writer midway or, with its signal ignored, fills the disk.
 */
TEST(a_killed_writer_or_a_full_disk_loses_nothing) {
    begin("interrupted");
    timings(16, SETTINGS(setting, ON));
    const char *before = scratch_read(path, NULL);
    for (int killed = 0; killed < 2; killed++) {
        const pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0) {
            signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
            _exit(start(20, SETTINGS(setting, ON), NULL));
        }
        int status = 0;
        REQUIRE(waitpid(child, &status, 0) == child);
        CU_ASSERT(killed ? WIFSIGNALED(status) : WEXITSTATUS(status) == NNC_ERROR_IO);
        CU_ASSERT_STRING_EQUAL(scratch_read(path, NULL), before);
    }
    CU_ASSERT(timings(20, SETTINGS(setting, ON)) > 0);
    CU_ASSERT_EQUAL(occurrences(scratch_read(path, NULL), ";4;16;1\n"), 6);
}

TEST(saving_keeps_a_link_and_the_permissions) {
    struct stat facts;
    begin("linked");
    const char *target = scratch_text("linked/real.csv", "");
    REQUIRE(chmod(target, 0640) == 0 && symlink(target, path) == 0);
    timings(16, SETTINGS(setting, ON));
    CU_ASSERT(lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode));
    CU_ASSERT(stat(target, &facts) == 0 && facts.st_size > 0 && (facts.st_mode & 0777) == 0640);
    mock_reset();
}
