# shellcheck shell=bash disable=SC2016 # the programs under test expand their own variables

test_compare_alternates_and_reports() {
    exits 0 weft compare -n 2 -p 3 sh -c 'echo "${WEFT_STRICT:-0}${LD_PRELOAD:+$WEFT_PROCS}" >>log'
    [[ $(xargs <log) == '0 13 0 0 13' ]]
    for label in 'wall time' 'CPU time' 'context switches' 'peak kernel threads' 'peak memory'; do
        grep -q "^$label .* to " out
    done
    grep -q '^output  *the same' out
    grep -q 'runs or more' out
}

test_compare_finds_a_real_difference() {
    exits 0 weft compare sh -c '[ -n "$LD_PRELOAD" ] || sleep 0.3'
    grep -q 'times as fast under weft' out
    exits 0 weft compare --json sh -c '[ -z "$LD_PRELOAD" ] || sleep 0.3'
    json_holds '.wall_ns | .weft.min >= 3e8 and .ratio.low > 1 and .ratio.confidence == 0.96875'
}

test_compare_interval_follows_the_sign_test() {
    # Of 10 values the 2nd and the 9th hold the median with probability 1 - 22/1024.
    exits 0 weft compare -n 10 --json true
    json_holds '.wall_ns.ratio.confidence * 1024 | round == 1002'
}

test_compare_sees_threads_and_memory() {
    compile crowd '#include <pthread.h>
        #include <string.h>
        #include <unistd.h>
        char block[64 << 20];
        static void *idle(void *unused) { sleep(60); return unused; }
        int main(void) {
            pthread_t thread;
            memset(block, 1, sizeof block);
            for (int i = 0; i < 50; i++) pthread_create(&thread, 0, idle, 0);
            return usleep(300000);
        }' -pthread
    exits 0 weft compare -n 1 --json sh -c './crowd; exit $?'
    json_holds '.peak_threads.native.median == 52 and .peak_bytes.native.median > 64 * 1048576'
}

test_compare_notices_different_results() {
    exits 1 weft compare -n 1 --json sh -c 'echo "$WEFT_STRICT"'
    json_holds '.output == "differs" and .exit_status == "same"'
    exits 1 weft compare -n 1 sh -c '[ -z "$WEFT_STRICT" ] || { echo why >&2; kill $$; }'
    grep -q '^exit status  *DIFFERENT' out
    says 'a weft run ended with signal 15'
    says why
}

test_compare_does_not_blame_weft_for_varying_output() {
    exits 0 weft compare -n 1 --json date +%s%N
    json_holds '.output == "varies"'
}

test_compare_replays_a_file_but_not_a_pipe() {
    echo line >input
    exits 0 weft compare -n 1 sh -c 'cat >>seen' <input
    [[ $(xargs <seen) == 'line line line' ]]
    echo line | exits 0 weft compare -n 1 cat
    says 'a pipe cannot be replayed'
}

test_compare_refuses_bad_input() {
    refuses 'no program given' compare -n 2
    refuses "from 1 to 1000, not '0'" compare -n 0 true
    exits 127 weft compare no-such-program
    says no-such-program
    compile static 'int main(void) { return 0; }' -static
    exits 126 weft compare ./static
    says 'statically linked'
}
