#include "cli/program.h"

#include "cli/fail.h"
#include "shim/start/sanitizer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits. */
enum { SCRIPT_LINE_BYTES = 256, MAX_INTERPRETERS = 5 };

static const char DYNAMIC_LINKER[] = "ld-linux-x86-64.so.2";

error_t program_parse_command(int key, struct argp_state *state, char ***command) {
    if (key == ARGP_KEY_NO_ARGS) argp_error(state, "no program given");
    if (key != ARGP_KEY_ARGS) return ARGP_ERR_UNKNOWN;
    *command = state->argv + state->next;
    return 0;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static bool is_executable(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

/* Returns the first path that execvp would try and that suits, from malloc, or null. */
static char *find(const char *name, bool (*suits)(const char *path)) {
    if (strchr(name, '/')) return suits(name) ? format("%s", name) : NULL;
    const char *search = getenv("PATH");
    char *folders = format("%s", search ? search : "/bin:/usr/bin"), *rest = folders, *path = NULL;
    for (const char *folder; !path && (folder = strsep(&rest, ":"));) {
        char *candidate = format("%s/%s", *folder ? folder : ".", name);
        path = find(candidate, suits);
        free(candidate);
    }
    free(folders);
    return path;
}

/* The dynamic linker ignores a preloaded path when exec raises the process's privileges. */
static const char *privilege_gained(const char *path) {
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) < 0 || statvfs(path, &mount) < 0 || mount.f_flag & ST_NOSUID ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid()) return "is setuid";
    if (file.st_mode & S_ISGID && file.st_gid != getgid()) return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

/* Returns null if the program names no dynamic linker. */
static const char *elf_linker(Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP) continue;
        Elf_Data *name =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        return name && memchr(name->d_buf, '\0', name->d_size) ? name->d_buf : "";
    }
    return NULL;
}

/* A sanitizer's runtime is imported, or linked in. */
static bool uses_sanitizer(Elf *elf) {
    GElf_Shdr header;
    GElf_Sym symbol;
    bool has_hook = false, wraps_threads = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM) continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (!name) continue;
            if (GELF_ST_BIND(symbol.st_info) != STB_WEAK &&
                fnmatch("__[altm]san_init", name, 0) == 0)
                return true;
            has_hook |= strcmp(name, WF_SANITIZER_HOOK) == 0;
            wraps_threads |= strcmp(name, "pthread_create") == 0 && symbol.st_shndx != SHN_UNDEF;
        }
    }
    return has_hook && wraps_threads;
}

static struct obstacle obstacle(const char *path, const char *fact, bool foreign,
                                const char *remedy) {
    return (struct obstacle){fact ? format("%s %s", path, fact) : NULL, foreign, remedy};
}

static struct obstacle privilege_obstacle(const char *path) {
    return obstacle(path, privilege_gained(path), false,
                    "Run a copy without the privilege, as a user who has it already.");
}

static struct obstacle elf_obstacle(const char *path, Elf *elf, bool thorough) {
    static const char REBUILD[] = "Use a build for x86-64 that is dynamically linked with glibc.";
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header)) return privilege_obstacle(path);
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
        return obstacle(path, "is not an x86-64 program", true, REBUILD);
    const char *linker = elf_linker(elf);
    if (!linker && strcmp(basename(path), DYNAMIC_LINKER) != 0)
        return obstacle(path, "is statically linked", false, REBUILD);
    if (linker && strcmp(basename(linker), DYNAMIC_LINKER) != 0)
        return obstacle(path, "does not use glibc's dynamic linker", true, REBUILD);
    if (thorough && uses_sanitizer(elf))
        return obstacle(path, "uses a sanitizer", false, "Build it without -fsanitize.");
    return privilege_obstacle(path);
}

/* Returns the program that a "#!" line runs, from malloc, or null. It sees through plain env. */
static char *script_interpreter(int fd) {
    char line[SCRIPT_LINE_BYTES + 1] = {0}, *rest;
    if (pread(fd, line, SCRIPT_LINE_BYTES, 0) < 2 || strncmp(line, "#!", 2) != 0) return NULL;
    *strchrnul(line, '\n') = '\0';
    const char *program = strtok_r(line + 2, " \t", &rest);
    if (!program) return NULL;
    const char *argument = strtok_r(NULL, " \t", &rest);
    if (argument && strcmp(argument, "-S") == 0) argument = strtok_r(NULL, " \t", &rest);
    bool through_env = argument && strcmp(basename(program), "env") == 0;
    return format("%s", through_env ? argument : program);
}

static struct obstacle find_obstacle(const char *name, int depth, bool thorough) {
    struct obstacle found = {0};
    char *path = depth <= MAX_INTERPRETERS ? find(name, is_executable) : NULL;
    if (!path)
        return obstacle(name, thorough ? "is missing, or is not executable" : NULL, false,
                        "Check its name, its permissions and PATH.");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char *interpreter = script_interpreter(fd);
    if (interpreter) {
        struct obstacle inner = find_obstacle(interpreter, depth + 1, thorough);
        if (inner.reason)
            found =
                (struct obstacle){format("%s is a script whose interpreter %s", path, inner.reason),
                                  inner.foreign, inner.remedy};
        free(inner.reason);
    } else {
        elf_version(EV_CURRENT);
        Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
        found = elf_obstacle(path, elf, thorough);
        elf_end(elf);
    }
    if (fd >= 0) close(fd);
    free(interpreter);
    free(path);
    return found;
}

struct obstacle program_obstacle(const char *name) {
    return find_obstacle(name, 0, false);
}

struct obstacle program_diagnose(const char *name) {
    return find_obstacle(name, 0, true);
}

void program_refuse(struct obstacle obstacle) {
    if (obstacle.reason)
        fail(EXIT_CANNOT_RUN, 0, "%s, so weft cannot be preloaded into it", obstacle.reason);
}

void program_failed_to_start(const char *name, int code) {
    if (code == ENOENT && find(name, is_executable))
        fail(EXIT_NOT_FOUND, 0, "cannot run '%s': its interpreter is missing", name);
    /* execvp also says EACCES if a folder in PATH cannot be searched. */
    if (code == EACCES && !strchr(name, '/') && !find(name, exists)) code = ENOENT;
    fail(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, code, "cannot run '%s'", name);
}
