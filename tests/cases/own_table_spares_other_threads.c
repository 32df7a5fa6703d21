/* What a thread does to its numbers after unshare(CLONE_FILES) means nothing to the others, and
 * what they know of those numbers means nothing to it. */
#include "sockets.h"

enum { BY_CLOSE, BY_DUP2, BY_CLOSE_RANGE, WAYS };
static int pair[2];

static void *loner(void *way) {
    int ends[2];
    if (unshare(CLONE_FILES)) skip("unshare is forbidden");
    MUST(pipe(ends));
    if ((long)way == BY_CLOSE) MUST(close(pair[0]));
    if ((long)way == BY_CLOSE_RANGE) MUST(close_range(pair[0], pair[0], 0));
    MUST(dup2(ends[0], pair[0]));
    MUST(write(ends[1], "p", 1));
    GIVES(read_byte(pair[0]), 'p');
    return NULL;
}

int main(void) {
    for (int way = 0; way < WAYS; way++) {
        struct call reader;
        unix_pair(pair);
        block_in(&reader, read_byte, pair[0]);
        join(start(loner, way));
        MUST(write(pair[1], "x", 1));
        GIVES(RESULT(&reader), 'x');
        close_pair(pair);
    }
    return pass();
}
