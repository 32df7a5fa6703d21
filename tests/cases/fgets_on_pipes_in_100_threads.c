/* A hundred threads can be blocked inside fgets at once, where the read is libc's own
 * internal call, and a line passed from pipe to pipe still goes all the way round. */
#include "case.h"

enum { N = 100, LAPS = 5 };
static FILE *in[N + 1], *out[N + 1];

static void *relay(void *arg) {
    long id = (long)arg;
    char line[32];
    while (fgets(line, sizeof line, in[id])) {
        fprintf(out[id + 1], "%d\n", atoi(line) + 1);
        CHECK(fflush(out[id + 1]) == 0, "fflush: %m");
    }
    CHECK(feof(in[id]) && !ferror(in[id]), "fgets failed in thread %ld: %m", id);
    fclose(out[id + 1]);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    char line[32];
    for (int i = 0, fds[2]; i <= N; i++) {
        MUST(pipe(fds));
        CHECK((in[i] = fdopen(fds[0], "r")) && (out[i] = fdopen(fds[1], "w")), "fdopen: %m");
    }
    start_all(t, N, relay);
    nap(50);
    for (int lap = 0; lap < LAPS; lap++) {
        fprintf(out[0], "%d\n", lap);
        fflush(out[0]);
        CHECK(fgets(line, sizeof line, in[N]) && atoi(line) == lap + N, "lap %d came back wrong",
              lap);
    }
    fclose(out[0]);
    CHECK(!fgets(line, sizeof line, in[N]), "a line arrived after the end");
    join_all(t, N);
    return pass();
}
