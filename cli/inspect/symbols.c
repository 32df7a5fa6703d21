#include "cli/inspect/symbols.h"

#include "cli/fail.h"
#include "cli/inspect/target.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static Dwfl *modules(void) {
    static const Dwfl_Callbacks CALLBACKS = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    static Dwfl *session;
    if (!session) {
        unsetenv("DEBUGINFOD_URLS"); /* a backtrace must not wait for the network */
        if (!(session = dwfl_begin(&CALLBACKS))) abort();
        dwfl_linux_proc_report(session, target.pid);
        dwfl_report_end(session, NULL, NULL);
    }
    return session;
}

struct search {
    uintptr_t address, start;
    Dwfl_Module *module;
};

static int keep_nearest(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr start,
                        void *data) {
    (void)user, (void)name;
    struct search *search = data;
    if (start <= search->address && start >= search->start)
        *search = (struct search){search->address, start, module};
    return DWARF_CB_OK;
}

static Dwfl_Module *module_below(uintptr_t address) {
    struct search search = {.address = address};
    dwfl_getmodules(modules(), keep_nearest, &search, 0);
    return search.module;
}

static Dwfl_Module *module_at(uintptr_t address) {
    Dwfl_Module *module = module_below(address);
    Dwarf_Addr end = 0;
    if (module) dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL);
    return address < end ? module : NULL;
}

struct object symbols_object(uintptr_t pc) {
    struct object object = {0};
    Dwfl_Module *module = module_at(pc);
    GElf_Addr bias;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    if (elf) dwfl_module_info(module, NULL, &object.start, &object.end, NULL, NULL, NULL, NULL);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME) object.frame_index = bias + segment.p_vaddr;
    return object;
}

/* From malloc, and without any symbol version. */
static char *readable(const char *symbol) {
    if (!symbol) return NULL;
    char *name = format("%.*s", (int)strcspn(symbol, "@"), symbol);
    char *demangled = strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    if (!demangled) return name;
    free(name);
    return demangled;
}

static const char *inlined_name(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return linked && strncmp(linked, "_Z", 2) == 0 ? linked : dwarf_diename(die);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static void add_frame(struct place *place, const char *symbol, struct frame frame) {
    frame.function = readable(symbol);
    place->frames = make_room(place->frames, place->count, sizeof frame);
    place->frames[place->count++] = frame;
}

/* Adds the inlined functions, and moves `source` out to the function that holds them all. */
static void add_inlined(struct place *place, Dwfl_Module *module, struct frame *source) {
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, place->pc, &bias), *innermost = NULL, *scopes;
    Dwarf_Files *files;
    if (!unit || dwarf_getsrcfiles(unit, &files, NULL) != 0 ||
        dwarf_getscopes(unit, place->pc - bias, &innermost) <= 0)
        return;
    int count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        Dwarf_Die *scope = &scopes[i];
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine) continue;
        add_frame(place, inlined_name(scope), *source);
        source->file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL);
        source->line = (int)number_of(scope, DW_AT_call_line);
    }
    if (count > 0) free(scopes);
    free(innermost);
}

static void look_up(struct place *place) {
    Dwfl_Module *module = module_at(place->pc);
    struct frame source = {0};
    if (!module) {
        add_frame(place, NULL, source);
        return;
    }
    place->module = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    place->in_weft = module == module_at((uintptr_t)target.view.self);
    Dwfl_Line *line = dwfl_module_getsrc(module, place->pc);
    if (line) source.file = dwfl_lineinfo(line, NULL, &source.line, NULL, NULL, NULL);
    add_inlined(place, module, &source);
    add_frame(place, dwfl_module_addrname(module, place->pc), source);
}

static int by_pc(const void *a, const void *b) {
    uintptr_t first = ((const struct place *)a)->pc, second = ((const struct place *)b)->pc;
    return (first > second) - (first < second);
}

const struct place *symbols_place(uintptr_t pc) {
    static void *known;
    struct place **found = tfind(&(struct place){.pc = pc}, &known, by_pc);
    if (found) return *found;
    struct place *place = allocate(1, sizeof *place);
    place->pc = pc;
    look_up(place);
    if (!tsearch(place, &known, by_pc)) abort();
    return place;
}

char *symbols_variable(uintptr_t address) {
    /* Zeroed variables lie beyond the file's mappings, where libdw's module ends. */
    Dwfl_Module *module = module_below(address);
    GElf_Off offset;
    GElf_Sym symbol;
    const char *found =
        module ? dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL) : NULL;
    if (!found || offset >= symbol.st_size) return NULL;
    char *name = readable(found);
    if (!offset) return name;
    char *inside = format("%s+%" PRIu64, name, offset);
    free(name);
    return inside;
}
