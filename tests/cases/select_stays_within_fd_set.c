/* The kernel cuts select's count down to the size of the descriptor table, so any count works with
 * a plain fd_set. Threads must not enlarge that table, here or in a child. */
#include "sockets.h"
#include <spawn.h>
#include <sys/resource.h>

static void check_select(long arg) {
    struct {
        fd_set set;
        char after[512];
    } memory;
    int ends[2], counts[] = {getdtablesize(), FD_SETSIZE + 1};
    MUST(pipe(ends));
    MUST(write(ends[1], "x", 1));
    for (int i = 0; i < COUNT(counts); i++) {
        memset(&memory, 0xa4, sizeof memory);
        FD_ZERO(&memory.set);
        FD_SET(ends[0], &memory.set);
        GIVES(select(counts[i], &memory.set, NULL, NULL, &(struct timeval){1, 0}), 1);
        for (int at = 0; at < COUNT(memory.after); at++)
            CHECK(memory.after[at] == (char)0xa4, "select wrote past its set");
    }
}

int main(int argc, char **argv) {
    if (argc > 1) return check_select(0), 0;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){4096, 4096})) skip("the hard limit is too low");
    if (status_field("/proc/self/status", "\nFDSize:") > FD_SETSIZE) skip("the table is too large");
    static struct call readers[20];
    for (int i = 0; i < COUNT(readers); i++) { /* files that outlive their numbers take no room */
        int pair[2];
        unix_pair(pair);
        block_in(&readers[i], read_byte, pair[0]);
        close(pair[0]);
    }
    check_select(0);
    GIVES(reap(fork_to(check_select, 0)), 0);
    pid_t child;
    OK(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL},
                   (char *[]){NULL}));
    GIVES(reap(child), 0);
    return pass();
}
