/* Costs paid once in a process, timed in fresh copies of this program. They inherit its preload. */
#include "bench/workloads.h"

#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char NO_THREAD[] = "--child-without-thread", ONE_THREAD[] = "--child-with-thread";

static int report_pipe[2];

static void *do_nothing(void *argument) {
    return argument;
}

static void report_first_thread(void) {
    pthread_t thread;
    int64_t start = now_ns();
    PTHREAD(pthread_create(&thread, NULL, do_nothing, NULL));
    PTHREAD(pthread_join(thread, NULL));
    int64_t ns = now_ns() - start;
    SYSTEM(write(STDOUT_FILENO, &ns, sizeof ns));
}

void startup_serve_as_child(int argc, char **argv) {
    if (argc != 2) return;
    if (strcmp(argv[1], ONE_THREAD) == 0)
        report_first_thread();
    else if (strcmp(argv[1], NO_THREAD) != 0)
        return;
    exit(EXIT_SUCCESS);
}

static void run_child(char *role, const posix_spawn_file_actions_t *actions) {
    char *argv[] = {program_invocation_short_name, role, NULL};
    pid_t child;
    int status;
    PTHREAD(posix_spawn(&child, "/proc/self/exe", actions, NULL, argv, environ));
    SYSTEM(waitpid(child, &status, 0));
    require(status == 0, "a child process failed");
}

static void time_process(struct worker *self) {
    int64_t start = now_ns();
    run_child(NO_THREAD, NULL);
    worker_count_latency(self, now_ns() - start);
}

void run_startup(void) {
    measure_steps(time_process);
}

static void time_first_thread(struct worker *self) {
    posix_spawn_file_actions_t actions;
    PTHREAD(posix_spawn_file_actions_init(&actions));
    PTHREAD(posix_spawn_file_actions_adddup2(&actions, report_pipe[1], STDOUT_FILENO));
    run_child(ONE_THREAD, &actions);
    PTHREAD(posix_spawn_file_actions_destroy(&actions));

    int64_t ns;
    require(SYSTEM(read(report_pipe[0], &ns, sizeof ns)) == sizeof ns, "a child reported no time");
    worker_count_latency(self, ns);
}

void run_first_thread(void) {
    SYSTEM(pipe(report_pipe));
    measure_steps(time_first_thread);
}
