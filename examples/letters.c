/* Two Gs print the alphabet three times, in lower and in upper case, under a wait group. */
#include <stdio.h>
#include <weft.h>

static void print_alphabet(void *first) {
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < 26; i++) printf("%c ", *(char *)first + i);
}

int main(void) {
    weft_waitgroup group = {0};
    if (weft_waitgroup_go(&group, print_alphabet, "a")) return 1;
    if (weft_waitgroup_go(&group, print_alphabet, "A")) return 1;
    weft_waitgroup_wait(&group);
    printf("\n");
    return 0;
}
