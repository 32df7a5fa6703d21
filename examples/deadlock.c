/* A loop over a channel that nobody closes. weft reports the deadlock and exits with status 2. */
#include <stdio.h>
#include <weft.h>

static void produce(void *argument) {
    weft_chan_of(int) numbers = argument;
    for (int n = 1; n <= 3; n++) weft_send(numbers, n);
    /* weft_close(numbers) is missing here. */
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* a deadlock ends the process without flushing */
    weft_chan_of(int) numbers = weft_make(int, 0);
    if (!numbers || weft_go(produce, numbers)) return 1;
    weft_range(n, numbers) printf("%d\n", n);
    weft_free(numbers);
    return 0;
}
