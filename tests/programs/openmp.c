/* Loops, barriers, critical sections and tasks in libgomp, which uses raw futexes. */
#include <omp.h>
#include <stdio.h>

enum { THREADS = 16, CELLS = 1 << 14, STEPS = 1000, SERIAL_BELOW = 16 };
static unsigned cells[2][CELLS];

static long fibonacci(int n) {
    long a, b;
    if (n < SERIAL_BELOW) return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
#pragma omp task shared(a)
    a = fibonacci(n - 1);
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(void) {
    unsigned long sum = 0;
    long visits = 0, number = 0;
    cells[0][CELLS / 2] = 1;
#pragma omp parallel num_threads(THREADS)
    {
        for (int step = 0; step < STEPS; step++) {
            const unsigned *old = cells[step % 2];
#pragma omp for schedule(dynamic, 256) reduction(+ : sum)
            for (int i = 1; i < CELLS - 1; i++)
                sum += cells[!(step % 2)][i] = old[i - 1] * 3 + old[i] + old[i + 1] * 5;
#pragma omp critical
            visits += omp_get_thread_num();
        }
#pragma omp single
        number = fibonacci(34);
    }
    printf("%lu %ld %ld\n", sum, visits, number);
    return 0;
}
