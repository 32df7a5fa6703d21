#include "cli/locate.h"

#include "cli/fail.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>

static char *resolve(const char *folder, const char *relative) {
    char *joined = format("%s/%s", folder, relative);
    char *path = realpath(joined, NULL);
    free(joined);
    return path;
}

char *locate_command(void) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) fail(EXIT_OWN_FAILURE, errno, "cannot find its own path in /proc/self/exe");
    return self;
}

static char *locate(const char *built, const char *installed) {
    char *self = locate_command();
    const char *folder = dirname(self);
    char *path = resolve(folder, built);
    if (!path) path = resolve(folder, installed);
    if (!path)
        fail(EXIT_OWN_FAILURE, 0, "weft is incomplete: neither %s/%s nor %s/%s exists", folder,
             installed, folder, built);
    free(self);
    return path;
}

char *locate_library(void) {
    return locate(".libs/libweft.so", LIBDIR_FROM_BINDIR "/libweft.so.0");
}

char *locate_workload_program(void) {
    return locate("weft-workload", PKGLIBEXECDIR_FROM_BINDIR "/weft-workload");
}

char *locate_api_workload_program(void) {
    return locate("weft-api-workload", PKGLIBEXECDIR_FROM_BINDIR "/weft-api-workload");
}

char *locate_gdb_script(void) {
    return locate("gdb-commands.py", PKGLIBEXECDIR_FROM_BINDIR "/gdb-commands.py");
}
