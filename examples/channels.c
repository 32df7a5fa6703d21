/* A tour of channels: rendezvous, buffering, order, length, close and the loop until closed. */
#include <stdio.h>
#include <weft.h>

static void greet(void *argument) {
    weft_chan_of(const char *) words = argument;
    weft_send(words, "hello");
}

static int rendezvous(void) {
    weft_chan_of(const char *) words = weft_make(const char *, 0);
    if (!words) return 1;
    if (weft_try_send(words, "anyone?") == EAGAIN) puts("unbuffered: a send needs a receiver");
    if (weft_go(greet, words)) return 1;
    const char *word;
    weft_recv(words, &word);
    printf("unbuffered: received %s\n", word);
    weft_free(words);
    return 0;
}

static int buffering(void) {
    weft_chan_of(int) numbers = weft_make(int, 3);
    if (!numbers) return 1;
    for (int n = 1; weft_try_send(numbers, n) == 0; n++)
        printf("buffered: sent %d, length %zu of %zu\n", n, weft_len(numbers), weft_cap(numbers));

    weft_close(numbers);
    if (weft_send(numbers, 4) == EPIPE) puts("closed: a send fails");
    weft_range(n, numbers) printf("closed: drained %d\n", n);
    int last;
    if (weft_recv(numbers, &last) == EPIPE) printf("closed: a receive fails, and gives %d\n", last);
    weft_free(numbers);
    return 0;
}

int main(void) {
    return rendezvous() || buffering();
}
