/* usage: primes [LIMIT]
 *
 * Two Gs each print the primes below LIMIT, found the slow way. Neither ever yields, yet with
 * WEFT_PROCS=1 and a limit such as 50000 their lines interleave: the scheduler preempts them. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

static long limit = 6000;

static void print_primes(void *name) {
    for (long number = 2; number < limit; number++) {
        long divisor = 2;
        while (divisor < number && number % divisor != 0) divisor++;
        if (divisor == number) printf("%s:%ld\n", (char *)name, number);
    }
}

int main(int argc, char **argv) {
    char *end = NULL;
    if (argc > 1) limit = strtol(argv[1], &end, 10);
    if (argc > 2 || (end && (end == argv[1] || *end)) || limit < 0) {
        fprintf(stderr, "usage: primes [LIMIT]\n");
        return 2;
    }
    weft_waitgroup group = {0};
    if (weft_waitgroup_go(&group, print_primes, "A")) return 1;
    if (weft_waitgroup_go(&group, print_primes, "B")) return 1;
    weft_waitgroup_wait(&group);
    return 0;
}
