# shellcheck shell=bash
# weft.h as a user gets it: installed, and found by pkg-config. The tests share one installation.

STAGE=$(realpath ..)/stage
export WEFT_STRICT=1

install_once() {
    if [[ ! -d $STAGE ]]; then
        make -s -C "$BUILD" install DESTDIR="$STAGE" >/dev/null
        cc -D_GNU_SOURCE -I"$SOURCE" -o "$STAGE/refuse" "$SOURCE/tests/trust/refuse.c"
    fi
    local description
    description=$(find "$STAGE" -name weft.pc)
    export PKG_CONFIG_PATH=${description%/*} LD_LIBRARY_PATH=${description%/pkgconfig/*}
    export PKG_CONFIG_SYSROOT_DIR=$STAGE
    export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
    read -ra FLAGS < <(pkg-config --cflags --libs weft)
}

# build SOURCE_FILE: makes a program of the same name here.
build() {
    install_once
    local name=${1##*/}
    cc -O2 -Wall -Wextra -Werror -o "${name%.c}" "$SOURCE/$1" "${FLAGS[@]}" -lm
}

on_gs() {
    exits 0 timeout 30 "$@"
    is_quiet
}

shaken() {
    exits 0 timeout 30 weft run --strict --shake -- "$@"
    says 'shaking the scheduler'
}

on_native_threads() {
    exits 0 timeout 30 env -u WEFT_STRICT "$STAGE/refuse" dispatch "$@"
    says 'using native threads'
}

HOSTS=(on_gs shaken on_native_threads)

test_letters() {
    build examples/letters.c
    for host in "${HOSTS[@]}"; do
        $host ./letters
        [[ $(tr -cd '[:lower:]' <out) == "$(printf %s {a..z} {a..z} {a..z})" ]]
        [[ $(tr -cd '[:upper:]' <out) == "$(printf %s {A..Z} {A..Z} {A..Z})" ]]
    done
}

test_primes() {
    build examples/primes.c
    on_gs ./primes
    seq 2 5999 | factor | awk 'NF == 2 { print $2 }' >expected
    for name in A B; do sed -n "s/^$name://p" out | cmp - expected; done
    WEFT_PROCS=1 on_gs ./primes 40000
    (($(cut -c1 out | uniq | wc -l) > 3))
    exits 2 ./primes many
}

test_counter() {
    build examples/counter.c
    for host in "${HOSTS[@]}"; do
        for mode in atomic mutex; do
            $host ./counter $mode
            prints 4000
        done
    done
    WEFT_PROCS=1 on_gs ./counter race
    (($(<out) < 4000))
    exits 2 ./counter
}

test_channels() {
    build examples/channels.c
    for host in "${HOSTS[@]}"; do
        $host ./channels
        prints "$(printf '%s\n' 'unbuffered: a send needs a receiver' 'unbuffered: received hello' \
            'buffered: sent '{'1, length 1','2, length 2','3, length 3'}' of 3' \
            'closed: a send fails' 'closed: drained '{1,2,3} 'closed: a receive fails, and gives 0')"
    done
}

test_deadlock() {
    build examples/deadlock.c
    exits 2 timeout 30 ./deadlock
    prints $'1\n2\n3'
    says 'all threads are asleep - deadlock!'
    says 'chan receive'
}

test_deadlock_in_select_after_a_stopped_timer() {
    install_once
    compile stuck '#include <weft.h>
        int main(void) {
            weft_timer *timer = weft_timer_make(3600 * WEFT_SECOND);
            weft_sleep(WEFT_MILLISECOND);
            weft_timer_stop(timer);
            weft_case never = weft_chan_recv_case(weft_timer_chan(timer), 0);
            return weft_select(&never, 1, WEFT_FOREVER);
        }' -Wl,--no-as-needed "${FLAGS[@]}"
    exits 2 timeout 30 ./stuck
    says ': select'
}

test_pipeline() {
    build examples/pipeline.c
    for host in "${HOSTS[@]}"; do
        $host ./pipeline
        awk '/squared/ { seen++; wrong += $1 * $1 != $4 } END { exit wrong || !seen }' out
        [[ $(grep -c stopped out) == 5 && $(tail -n 1 out) == 'deadline exceeded' ]]
    done
}

# passes_everywhere SOURCE_FILE: such a program ends by saying what its threads were.
passes_everywhere() {
    build "$1"
    local program seed=${API_SEED:-$RANDOM}
    program=./$(basename "$1" .c)
    echo "API_SEED=$seed"
    for procs in 1 4; do
        WEFT_PROCS=$procs on_gs "$program" "$seed"
        prints 'ok: Gs'
    done
    shaken "$program" "$seed"
    prints 'ok: Gs'
    on_native_threads "$program" "$seed"
    prints 'ok: native threads'
}

test_channels_and_select_match_the_model() {
    passes_everywhere tests/api/model.c
}

test_waits_keep_their_promises() {
    passes_everywhere tests/api/waits.c
}

test_timers_and_contexts() {
    passes_everywhere tests/api/time.c
}

test_null_handles_are_answered() {
    build tests/api/null.c
    on_gs ./null
    on_native_threads ./null
}

test_kept_threads_look_new() {
    compile with_tls.so '_Thread_local int value = 5; int *own_value(void) { return &value; }' \
        -shared -fPIC
    passes_everywhere tests/api/reuse.c
}

test_kept_threads_give_deep_stacks_back() {
    build tests/api/deep.c
    WEFT_PROCS=1 on_gs ./deep
    WEFT_PROCS=4 on_gs ./deep
}

test_deadlock_after_threads_were_kept() {
    install_once
    compile stuck '#include <weft.h>
        static void nothing(void *unused) {}
        int main(void) {
            while (weft_counter("reuses") < 1000) weft_go(nothing, 0), weft_yield();
            return weft_chan_recv(0, 0);
        }' -Wl,--no-as-needed "${FLAGS[@]}"
    exits 2 timeout 30 ./stuck
    says 'all threads are asleep - deadlock!'
    [[ $(grep -ci '^thread' err) == 1 ]]
}

# checks LANGUAGE STATEMENTS
checks() {
    cc -x "$1" -fsyntax-only -Wall -Wextra -Wpedantic "${@:3}" "${FLAGS[@]}" - <<<"#include <weft.h>
        void use(weft_chan_of(int) ints, int *number, long *wide) {
            (void)ints, (void)number, (void)wide;
            $2;
        }"
}

test_element_types_are_checked_in_c_and_cxx() {
    install_once
    for language in c c++; do
        exits 0 checks $language 'weft_send(ints, 1); weft_try_recv(ints, number);
            weft_case cases[] = {weft_send_case(ints, (const int *)number),
                                 weft_recv_case(ints, number)};
            weft_select(cases, 2, WEFT_DEFAULT);
            weft_range(n, ints) *wide += n;
            weft_free(weft_make(char *, 1))' -Werror
        for misuse in 'weft_recv(ints, wide)' 'weft_send(ints, "one")' 'weft_send_case(ints, wide)' \
            'weft_recv(ints, (const int *)number)' 'weft_close(number)'; do
            exits 1 checks $language "$misuse"
        done
    done
}

test_library_exports_what_the_header_declares() {
    install_once
    cc -E -P "$SOURCE/api/weft.h" | grep -v '^static\|^ ' | grep -oE '\bweft_\w+\(' | tr -d '(' |
        sort >declared
    nm -D --defined-only "$LD_LIBRARY_PATH/libweft.so" |
        sed -n 's/.* T \(weft_\w*\).*/\1/p' | sort | diff - declared
    while read -r name; do grep -qw "$name" "$SOURCE/docs/api.md"; done <declared
}
