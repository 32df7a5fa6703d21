/* The four functions that a compiler may call by itself. libc's would overwrite the program's
 * vector registers, so the library binds to these hidden ones. */
#include <stddef.h>

#pragma GCC visibility push(hidden)

typedef const volatile size_t __attribute__((aligned(1), may_alias)) word;

void *memcpy(void *to, const void *from, size_t size) {
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size)::"memory");
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if ((size_t)((char *)to - (const char *)from) >= size) return memcpy(to, from, size);
    while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size) {
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
    return to;
}

int memcmp(const void *left, const void *right, size_t size) {
    const volatile unsigned char *a = left, *b = right;
    size_t i = 0;
    while (i + sizeof(word) <= size && *(word *)(a + i) == *(word *)(b + i)) i += sizeof(word);
    for (; i < size; i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}
