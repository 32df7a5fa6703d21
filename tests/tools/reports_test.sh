# shellcheck shell=bash
# weft run --stats and --trace.
# shellcheck source=tests/tools/helpers.sh
source "$SOURCE/tests/tools/helpers.sh"

test_summary_outlives_a_closed_standard_error() {
    build relay
    exits 7 weft run --stats ./relay 1000
    shows '^  Gs +3$' err
    shows '^    scheduling +1$' err
    shows 'scheduling delay: p50 [0-9]' err
}

test_statistics_count_what_happened() {
    build relay
    exits 7 weft run -p 1 --stats=off ./relay 5000
    is_quiet
    json_holds '.gs == 3 and .procs == 1 and .ms >= 2 and .traps > 0' off
    json_holds '.switches >= 10000 and .switches < 10500 and .bound == {scheduling: 1}' off
    json_holds '.delay_ns | .samples >= 10000 and .p50 <= .p99 and .p99 <= .max and .max > 0' off
}

test_a_bound_threads_sleep_is_no_scheduling_delay() {
    compile sleeper '#include <pthread.h>
        #include <unistd.h>
        static void *sleep_bound(void *unused) { usleep(1000), nice(1), usleep(900000); return 0; }
        int main(void) { pthread_t t; pthread_create(&t, 0, sleep_bound, 0); pthread_join(t, 0); }'
    exits 0 weft run --stats=s ./sleeper
    json_holds '.bound == {scheduling: 1} and .delay_ns.max < 800000000' s
}

test_children_add_their_pid() {
    build relay
    WEFT_STATS=s WEFT_TRACE=t LD_PRELOAD=$(library) exits 7 ./relay 10 "'$PWD/relay' 2000; true"
    local children=(s.*)
    ((${#children[@]} == 1))
    json_holds '.switches < 1000' s
    json_holds ".pid == ${children[0]#s.} and .switches > 1000" "${children[0]}"
    json_holds '.otherData.events > 1000' "t.${children[0]#s.}"
}

test_any_name_of_a_descriptor_reaches_it() {
    build relay
    ln -s /dev/stdout link
    for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 /proc/thread-self/fd/1 link; do
        exits 7 weft run --stats="$name" ./relay 10
        is_quiet
        json_holds '.gs == 3'
        shows '"gs"'
    done
    exits 7 weft run --stats=/dev/stderr --trace /dev/fd/3 ./relay 10 3>t
    shows '"gs"' err
    shows '"traceEvents"' t
}

test_pipes_take_reports() {
    build relay
    exits 7 weft run --trace >(cat >t && touch finished) ./relay 5000
    is_quiet
    eventually test -e finished
    shows '"traceEvents"' t
    json_holds '.otherData.events > 5000' t
    mkfifo fifo
    cat fifo >s &
    exits 7 weft run --stats=fifo ./relay 10
    wait $!
    shows '"gs"' s
}

test_a_report_follows_what_is_in_the_stream() {
    echo earlier >log
    weft run --stats=/dev/stdout /bin/echo printed >>log # it closes standard output as it exits
    compile buffered '#include <stdio.h>
        int main(void) { puts("buffered"); }'
    weft run --stats=/dev/stdout ./buffered >>log
    [[ $(grep -oE '^[a-z]+$|"gs"' log | xargs) == 'earlier printed gs buffered gs' ]]
}

test_a_report_stays_out_of_the_programs_files() {
    build relay
    compile takes_all '#include <fcntl.h>
        #include <unistd.h>
        int main(void) {
            dup2(open("own", O_WRONLY | O_CREAT, 0600), 1);
            for (int fd = 4; fd < 300; fd++) dup2(1, fd);
        }'
    exits 0 weft run --stats=/dev/stdout ./takes_all
    says 'descriptor 1 is closed'
    exits 7 weft run --stats=/dev/stdout ./relay 10 "'$PWD/relay' 10 >>'$PWD/own'; true"
    [[ ! -s own && $(jq -s length out) == 1 ]]
}

test_children_share_a_stream() {
    build relay
    local child="'$PWD/relay' 3000"
    { weft run --trace /dev/stdout ./relay 10 "$child & $child & $child & wait" || true; } | cat >t
    [[ $(jq -s 'map(select(.traceEvents)) | length' t) == 4 ]]
    ln -s /dev/null sink
    exits 7 weft run --stats=sink ./relay 10 "$child; true"
    [[ $(echo sink*) == sink ]]
}

test_a_program_without_threads_still_reports() {
    exits 0 weft run --stats=s --trace t /bin/true
    json_holds '.active == false and .gs == 0' s
    json_holds '.otherData.events == 0' t
}

test_a_bad_path_fails_before_the_program_runs() {
    exits 125 weft run --stats=no/such/file echo ran
    says "cannot write 'no/such/file': No such file or directory"
    prints ''
    exits 125 weft run --trace . echo ran
    says "Is a directory"
}

test_trace_has_tracks_runs_and_arrows() {
    build relay
    exits 7 weft run -p 2 --trace out.json ./relay 500
    is_quiet
    jq '.traceEvents | group_by(.ph) | map({(.[0].ph): .}) | add' out.json >out
    json_holds '[.M[].args.name] | contains(["P0", "P1"])'
    json_holds '(.X | length) > 100 and any(.X[]; .name | startswith("a\"\\\n\ufffd"))'
    json_holds '(.s | length) > 100 and ([.s[].id] == [.f[].id])'
    json_holds '[.s, .f] | transpose | all(.[0].ts <= .[1].ts)'
    # Runs on a track do not overlap, and each arrow from a P starts inside one.
    json_holds '.X | group_by(.tid) | all([.[:-1], .[1:]] | transpose |
        all(.[0].ts + .[0].dur <= .[1].ts + 0.0005))'
    # shellcheck disable=SC2016 # jq's variables
    json_holds '.X as $runs | [.s[] | . as $s |
        any($runs[]; .tid == $s.tid and .ts <= $s.ts and $s.ts <= .ts + .dur)] | all'
}

test_full_trace_says_so() {
    build relay
    exits 7 weft run -p 1 --trace out.json ./relay 200000 true
    head -n 1 out.json | shows '"events": 26[0-9]{4}, "dropped_events": [1-9]' -
}
