/* /proc/self/task lists exactly the program's living threads, each with its own stat, status and
 * comm, and /proc/thread-self leads to the caller's entry. */
#include "case.h"
#include <dirent.h>

enum { N = 200 };
static pthread_barrier_t step;
static pid_t tids[N + 1];

static void check_entry(const char *folder, pid_t tid) {
    char path[128], text[1024], expected[64];
    snprintf(path, sizeof path, "%s/stat", folder);
    snprintf(expected, sizeof expected, "%d (t%d) ", tid, tid);
    CHECK(slurp(path, text, sizeof text) > 0, "%s: %m", path);
    CHECK(strncmp(text, expected, strlen(expected)) == 0, "%s begins %.40s", path, text);
    snprintf(path, sizeof path, "%s/comm", folder);
    CHECK(slurp(path, text, sizeof text) > 0 && atoi(text + 1) == tid, "%s is wrong", path);
    snprintf(path, sizeof path, "%s/status", folder);
    GIVES(status_field(path, "\nPid:"), tid);
    GIVES(status_field(path, "\nTgid:"), getpid());
}

static void *member(void *i) {
    char text[64] = "", expected[64];
    pid_t tid = tids[(long)i] = gettid();
    snprintf(expected, sizeof expected, "%d/task/%d", getpid(), tid);
    MUST(readlink("/proc/thread-self", text, sizeof text - 1));
    CHECK(strcmp(text, expected) == 0, "/proc/thread-self is %s, not %s", text, expected);
    snprintf(text, sizeof text, "t%d", tid);
    OK(pthread_setname_np(pthread_self(), text));
    check_entry("/proc/thread-self", tid);
    pthread_barrier_wait(&step);
    if ((long)i < N) pthread_barrier_wait(&step);
    return NULL;
}

static int count_listed(const char *path) {
    DIR *dir = opendir(path);
    int count = 0;
    CHECK(dir, "%s: %m", path);
    for (struct dirent *entry; (entry = readdir(dir));) {
        if (entry->d_name[0] == '.') continue;
        int known = 0;
        for (int i = 0; i <= N; i++) known |= tids[i] == atoi(entry->d_name);
        CHECK(known, "%s lists %s, which is no thread of the program", path, entry->d_name);
        count++;
    }
    closedir(dir);
    return count;
}

int main(void) {
    pthread_t t[N];
    char path[64];
    OK(pthread_barrier_init(&step, NULL, N + 1));
    start_all(t, N, member);
    member((void *)N);
    GIVES(count_listed("/proc/self/task"), N + 1);
    snprintf(path, sizeof path, "/proc/%d/task", getpid());
    GIVES(count_listed(path), N + 1);
    for (int i = N; i >= 0; i--) {
        snprintf(path, sizeof path, "/proc/self/task/%d", tids[i]);
        OK(access(path, F_OK));
        check_entry(path, tids[i]);
    }
    pthread_barrier_wait(&step);
    join_all(t, N);
    AWAIT(count_listed("/proc/self/task") == 1, "ended threads are still listed");
    FAILS(access(path, F_OK), ENOENT);
    return pass();
}
