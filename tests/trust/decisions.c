/* usage: decisions FILE
 *
 * Lays an ELF file out as the loader would, without running it, and plans for each address of a
 * syscall instruction on standard input. Prints what against-objdump needs to check the plan:
 *
 *   site ADDRESS {covered|left}
 *   instruction ADDRESS LENGTH      each one of the function, the first time that it is met
 *   copy ADDRESS COPY
 *   replacement ADDRESS COPY BYTES  what is written over an instruction
 *   detour ADDRESS BYTES            what is written into padding
 *   trampoline ADDRESS BYTES */
#include "shim/rewrite/function.h"
#include "shim/rewrite/plan.h"
#include "tests/cases/case.h"

#include <elf.h>
#include <sys/mman.h>

#define IMAGE_SIZE (1UL << 30)
#define MOST_SEGMENTS 64

static uint8_t *image, *table;
static struct wf_plan plan;
static uintptr_t trampoline = IMAGE_SIZE;

static void load(const char *path) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    int fd = open(path, O_RDONLY);
    GIVES(read(fd, &header, sizeof header), sizeof header);
    MUST(pread(fd, segments, sizeof segments, (off_t)header.e_phoff));
    image = mmap(NULL, IMAGE_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(image != MAP_FAILED && header.e_phnum <= MOST_SEGMENTS, "cannot lay %s out", path);
    for (const Elf64_Phdr *s = segments; s < segments + header.e_phnum; s++) {
        if (s->p_type == PT_GNU_EH_FRAME) table = image + s->p_vaddr;
        if (s->p_type != PT_LOAD) continue;
        CHECK(s->p_vaddr + s->p_filesz < IMAGE_SIZE, "%s is too large", path);
        MUST(pread(fd, image + s->p_vaddr, s->p_filesz, (off_t)s->p_offset));
    }
}

static void print_bytes(const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%02x", bytes[i]);
    printf("\n");
}

static void print_changes(const struct wf_instruction *in) {
    uint8_t bytes[WF_LONGEST_INSTRUCTION];
    wf_plan_replacement(&plan, in, trampoline, bytes);
    printf("replacement %lx %lx ", plan.address + in->offset, trampoline + in->copy_at);
    print_bytes(bytes, in->length);
    if (!in->detour) return;
    wf_plan_detour_jump(&plan, in, trampoline, bytes);
    printf("detour %lx ", wf_detour_address(&plan, in));
    print_bytes(bytes, WF_JUMP_LENGTH);
}

static void print_plan(void) {
    static uint8_t bytes[WF_TRAMPOLINE_BYTES];
    static struct wf_origin origins[3 * WF_PLAN_COPIES];
    CHECK(wf_plan_emit(&plan, bytes, trampoline, 0, origins), "out of reach");
    for (const struct wf_instruction *in = plan.instructions; in < plan.instructions + plan.count;
         in++) {
        printf("instruction %lx %x\n", plan.address + in->offset, in->length);
        if (in->copied)
            printf("copy %lx %lx\n", plan.address + in->offset, trampoline + in->copy_at);
        if (in->replaced || in->detour) print_changes(in);
    }
    printf("trampoline %lx ", trampoline);
    print_bytes(bytes, plan.trampoline_size);
    trampoline += plan.trampoline_size;
}

int main(int argc, char **argv) {
    CHECK(argc == 2, "usage: decisions FILE");
    load(argv[1]);
    uintptr_t base = (uintptr_t)image;
    struct wf_extent whole = {base, base + IMAGE_SIZE}, code, last = {0};
    bool planned = false;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uintptr_t site = strtoul(line, NULL, 16);
        bool found = wf_code_in_text(whole, table, whole, base + site, &code);
        if (found && (code.start != last.start || code.end != last.end)) {
            last = code;
            planned = wf_plan_function(&plan, (uint8_t *)code.start, code.end - code.start,
                                       code.start - base);
            if (planned) print_plan();
        }
        printf("site %lx %s\n", site,
               found && planned && wf_plan_covers(&plan, site) ? "covered" : "left");
    }
    return 0;
}
