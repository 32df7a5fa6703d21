/* Functions are run as they are, then rewritten and run again, against a gate that counts. */
#include "shim/rewrite/plan.h"
#include "tests/unit/unit.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define LOAD_NUMBER "\xb8\x6e\0\0\0"    /* mov $SYS_getppid, %eax */
#define LOAD_BRIEFLY "\x31\xc0\xb0\x6e" /* xor %eax, %eax; mov $SYS_getppid, %al */
#define SYSCALL "\x0f\x05"
#define PADDING "\xcc\xcc\xcc\xcc\xcc"
#define MOST_PIECES 24

static long gate_calls __attribute__((used)), detours;
void counting_gate(void);
__asm__(".pushsection .text\n"
        "counting_gate: mov gate_calls(%rip), %rcx; lea 1(%rcx), %rcx; mov %rcx, gate_calls(%rip)\n"
        "lea -2(%r11), %r11; jmp *%r11\n"
        ".popsection");

static struct wf_plan plan;
static struct wf_origin origins[3 * WF_PLAN_COPIES];
static size_t origin_count, size, padding_start;
static uint8_t *code, *trampoline; /* the function, with data just before it */

static void set_up(void) {
    trampoline = fenced_pages(4 * WF_PAGE);
    code = trampoline + 3 * WF_PAGE + 64;
    memcpy(code - 8, "some data", 8);
}

static void add(const uint8_t *bytes, size_t length) {
    memcpy(code + size, bytes, length);
    size += length;
}

static void set_distance(size_t end, long target) {
    memcpy(code + end - 4, &(int32_t){(int32_t)(target - (long)end)}, 4);
}

static long run(long argument) {
    return ((long (*)(long, long, long))code)(argument, 3, 5);
}

static bool rewrite(void) {
    if (!wf_plan_function(&plan, code, size, (uintptr_t)code)) return false;
    origin_count =
        wf_plan_emit(&plan, trampoline, (uintptr_t)trampoline, (uintptr_t)counting_gate, origins);
    REQUIRE(origin_count);
    for (struct wf_instruction *in = plan.instructions; in < plan.instructions + plan.count; in++) {
        if (in->replaced || in->detour)
            wf_plan_replacement(&plan, in, (uintptr_t)trampoline, code + in->offset);
        if (in->detour)
            wf_plan_detour_jump(&plan, in, (uintptr_t)trampoline,
                                (uint8_t *)wf_detour_address(&plan, in));
        detours += in->detour != 0;
    }
    return true;
}

static const struct {
    const uint8_t *bytes;
    size_t size;
    long gate_calls; /* -1 if it must be left alone */
} examples[] = {
    {BYTES(LOAD_NUMBER SYSCALL "\xc3"), 1},
    {BYTES(LOAD_NUMBER SYSCALL LOAD_NUMBER SYSCALL "\xc3"), 2},
    /* mov $110, %r8d ends like a load of %eax; then mov %r8d, %eax */
    {BYTES("\x41" LOAD_NUMBER "\x44\x89\xc0" SYSCALL "\xc3"), 1},
    /* test %edi, %edi; jnz to the call */
    {BYTES(LOAD_NUMBER "\x85\xff\x75\x01\xc3" SYSCALL "\xc3"), 1},
    /* a loop of short instructions, whose later rounds trap: dec %edi; jnz */
    {BYTES(LOAD_NUMBER "\x6a\x6e\x58" SYSCALL "\xff\xcf\x75\xf7\xc3"), 1},
    {BYTES(LOAD_BRIEFLY SYSCALL "\xc3" PADDING), 1},
    {BYTES("\x6a\x6e\x58" SYSCALL "\xc3"), -1},             /* nothing is long enough */
    {BYTES("\xb8" SYSCALL "\0\0\xc3"), -1},                 /* only an operand looks like one */
    {BYTES("\xeb\x01\x41" LOAD_NUMBER SYSCALL "\xc3"), -1}, /* a jump over a prefix */
    {BYTES(LOAD_NUMBER "\xeb\x01\xcc" SYSCALL "\xc3"), -1}, /* a breakpoint */
};

START_TEST(known_shapes_reach_the_gate_or_are_left_alone) {
    add(examples[_i].bytes, examples[_i].size);
    long before = run(3);
    ck_assert_int_eq(rewrite(), examples[_i].gate_calls >= 0);
    ck_assert_int_eq(run(3), before);
    ck_assert_int_eq(gate_calls, wf_max(examples[_i].gate_calls, 0));
}

/* Pieces work on %rdi, %rsi and %rdx, and branch forwards on the flags that others leave. */
static void make_random_function(void) {
    static const struct {
        const uint8_t *bytes;
        size_t size;
        enum { NOTHING, DATA, NEAR, SHORT } last_field;
    } pieces[] = {
        {BYTES("\x48\x01\xfa"), NOTHING},                             /* add %rdi, %rdx */
        {BYTES("\x48\x29\xd7"), NOTHING},                             /* sub %rdx, %rdi */
        {BYTES("\x48\x11\xf2"), NOTHING},                             /* adc %rsi, %rdx */
        {BYTES("\x48\x81\xf7\x37\x9e\x79\xb9"), NOTHING},             /* xor $n, %rdi */
        {BYTES("\x48\xbe\x0f\x05\xb8\x01\xe9\x0f\x05\x48"), NOTHING}, /* movabs $n, %rsi */
        {BYTES("\x48\x03\x15...."), DATA},                            /* add data(%rip), %rdx */
        {BYTES("\x6a\x6e\x58" SYSCALL "\x48\x8d\x14\x50"), NOTHING},  /* lea (%rax,%rdx,2), %rdx */
        {BYTES(LOAD_NUMBER SYSCALL), NOTHING},
        {BYTES(LOAD_BRIEFLY SYSCALL), NOTHING},
        {BYTES("\x0f\x82...."), NEAR},
        {BYTES("\xe9...."), NEAR},
        {BYTES("\x78."), SHORT},
        {BYTES("\x7b."), SHORT},
        {BYTES("\xeb."), SHORT},
    };
    size_t count = 1 + random_below(MOST_PIECES), chosen[MOST_PIECES], ends[MOST_PIECES];
    size = 0;
    add(BYTES("\x48\x85\xff")); /* test %rdi, %rdi */
    for (size_t i = 0; i < count; i++) {
        chosen[i] = random_below(wf_count(pieces));
        add(pieces[chosen[i]].bytes, pieces[chosen[i]].size);
        ends[i] = size;
    }
    add(BYTES("\x48\x8d\x04\x3a\xc3")); /* lea (%rdx,%rdi), %rax; ret */
    padding_start = size;
    for (size_t n = random_below(16); n--;) add(BYTES("\xcc"));
    for (size_t i = 0; i < count; i++) {
        size_t target = ends[i + random_below((uint64_t)wf_min((int64_t)(count - i), 6))];
        if (pieces[chosen[i]].last_field == DATA) set_distance(ends[i], -8);
        if (pieces[chosen[i]].last_field == NEAR) set_distance(ends[i], (long)target);
        if (pieces[chosen[i]].last_field == SHORT) code[ends[i] - 1] = (uint8_t)(target - ends[i]);
    }
}

START_TEST(random_functions_compute_the_same) {
    for (long step = 0; step < rounds(3000); step++) {
        make_random_function();
        long arguments[4], results[4];
        for (int i = 0; i < 4; i++) results[i] = run(arguments[i] = (long)random_bits());
        if (!rewrite()) continue;
        for (int i = 0; i < 4; i++) REQUIRE(run(arguments[i]) == results[i]);
        for (size_t i = 0; i < origin_count; i++)
            REQUIRE((origins[i].copy - (uintptr_t)trampoline < plan.trampoline_size ||
                     origins[i].copy - (uintptr_t)code - padding_start < size - padding_start) &&
                    origins[i].original - (uintptr_t)code < size);
    }
    ck_assert_int_gt(gate_calls, rounds(3000));
    ck_assert_int_gt(detours, rounds(100));
}

/* A site that is reached by a path which was not found goes on trapping, and is planned again. */
START_TEST(rewritten_function_keeps_its_instruction_boundaries) {
    static struct wf_plan again;
    for (long step = 0; step < rounds(3000); step++) {
        make_random_function();
        if (!rewrite()) continue;
        wf_plan_function(&again, code, size, (uintptr_t)code);
        uint32_t found = 0;
        for (uint32_t i = 0; i < again.count && found < plan.count; i++)
            found += again.instructions[i].offset == plan.instructions[found].offset;
        REQUIRE(found >= plan.count - (size - padding_start));
    }
}

START_TEST(boundary_search_lands_on_an_instruction) {
    long found = 0;
    for (long step = 0; step < rounds(3000); step++) {
        make_random_function();
        wf_plan_function(&plan, code, size, (uintptr_t)code);
        size_t from = random_below(size / 2);
        uintptr_t boundary = wf_find_boundary(code + from, size - from, size - from);
        bool starts = false;
        for (uint32_t i = 0; i < plan.count; i++)
            starts |= boundary == (uintptr_t)code + plan.instructions[i].offset;
        REQUIRE(starts || !boundary);
        found += starts;
    }
    ck_assert_int_gt(found, 0);
}

START_TEST(any_bytes_are_planned_within_bounds) {
    static const char *const words[] = {
        SYSCALL, "\xb8....", "\x90", "\x75\xf0", "\xe9....", "\x48\x8b\x05....",
        "\x66",  "\xf2",     "\xc3", PADDING,    NULL};
    uint8_t *input_end = fenced_pages(WF_PAGE) + WF_PAGE;
    uint8_t *output_end = fenced_pages(3 * WF_PAGE) + 3 * WF_PAGE;
    long planned = 0;
    for (long step = 0; step < rounds(50000); step++) {
        char text[WF_PAGE];
        random_text(text, step % 64 ? 64 : sizeof text, words);
        size_t length = strlen(text) + 1;
        uint8_t *input = memcpy(input_end - length, text, length);
        wf_find_boundary(input, length, length);
        if (!wf_plan_function(&plan, input, length, 1UL << 32)) continue;
        REQUIRE(plan.trampoline_size <= WF_TRAMPOLINE_BYTES && plan.copies <= WF_PLAN_COPIES);
        uint8_t *out = output_end - plan.trampoline_size;
        REQUIRE(wf_plan_emit(&plan, out, (1UL << 32) + 8192, 0, origins) <= 2UL * plan.copies);
        REQUIRE(!wf_plan_emit(&plan, out, 1UL << 40, 0, origins)); /* out of reach */
        planned++;
    }
    ck_assert_int_gt(planned, 0);
}

void plan_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, known_shapes_reach_the_gate_or_are_left_alone, 0,
                        wf_count(examples));
    tcase_add_test(tests, random_functions_compute_the_same);
    tcase_add_test(tests, rewritten_function_keeps_its_instruction_boundaries);
    tcase_add_test(tests, boundary_search_lands_on_an_instruction);
    tcase_add_test(tests, any_bytes_are_planned_within_bounds);
}
