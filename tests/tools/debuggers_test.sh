# shellcheck shell=bash
# gdb, perf, strace and weft doctor.
# shellcheck source=tests/tools/helpers.sh
source "$SOURCE/tests/tools/helpers.sh"

test_gdb_stops_at_breakpoints_and_not_at_wefts_signals() {
    build relay
    exits 0 weft gdb --batch -e 'break echo_turns' -e run -e next -e next -e bt -e 'info weft' \
        -e delete -e continue ./relay 1000
    shows 'Breakpoint 1, echo_turns'
    shows '^\* thread [0-9]{7} .*: running'
    shows 'exited with code 07'
    lacks 'received signal'
}

test_gdb_shows_any_thread_of_a_live_process() {
    build zoo
    start -p 1 ./zoo
    exits 0 weft gdb --batch --pid "$pid" -e 'weft bt 1' -e 'info weft' -e 'weft bt all'
    shows '"locker": mutex 0x[0-9a-f]+, held by thread'
    for function in want_mutex want_input want_file_lock doze spin; do shows "^#.* $function \("; done
    says "there is no thread '1'"
}

# core_is_whole COMMAND...: the command writes zoo.core from the process $pid.
core_is_whole() {
    build zoo
    start ./zoo
    local tid
    tid=$(weft stacks --json "$pid" | jq '.threads[] | select(.name == "locker").tid')
    "$@"
    exits 0 weft gdb --batch --core zoo.core -e 'info weft' -e 'weft bt all' \
        -e "weft thread $tid" -e 'frame function want_mutex' -e 'print clue' ./zoo
    shows "thread $tid \"locker\": mutex 0x[0-9a-f]+, held by thread $pid"
    for function in want_mutex want_signal doze spin; do shows "^#.* $function \("; done
    shows '= 42$'
}

dump_by_kernel() {
    kill -ABRT "$pid"
    exits 134 wait "$pid"
    mv core* zoo.core # the kernel's core_pattern must be its default
}

test_gdb_reads_a_core_file() {
    ulimit -c unlimited
    core_is_whole dump_by_kernel
}

test_gdb_refuses_arguments_for_a_core() {
    exits 2 weft gdb --batch --core zoo.core ./zoo -e 'info weft'
}

dump_by_gdb() { exits 0 weft gdb --batch --pid "$pid" -e 'gcore zoo.core'; }

test_gdb_reads_its_own_core_file() {
    core_is_whole dump_by_gdb
}

test_installed_script_is_auto_loaded() {
    build bank
    local library
    make -C "$BUILD" install DESTDIR="$PWD/root" >/dev/null 2>&1
    library=$(find "$PWD/root" -name libweft.so.0.0.0)
    # gdb looks for the library's whole path below its scripts directory.
    mkdir -p "scripts${library%/*}"
    ln -s "$(find "$PWD/root" -name 'libweft.so.0.0.0-gdb.py')" "scripts${library%/*}"
    background "$(find "$PWD/root" -type f -name weft -path '*/bin/*')" run ./bank
    eventually grep -q 'in save at' log
    exits 0 gdb --batch -iex "set auto-load scripts-directory $PWD/scripts" \
        -iex 'set auto-load safe-path /' --pid "$pid" -ex 'info weft'
    shows '"spender": mutex'
    # These are the options that the gcore program gives gdb.
    exits 0 gdb --nx --batch --readnever -iex "set auto-load scripts-directory $PWD/scripts" \
        -iex 'set auto-load safe-path /' -ex "attach $pid" -ex 'gcore bank.core' -ex detach
    exits 0 weft gdb --batch --core bank.core -e 'info weft' ./bank
    shows '"spender": mutex'
}

test_perf_records_call_graphs() {
    build relay -fno-omit-frame-pointer -fno-optimize-sibling-calls -DSTEPS_PER_TURN=200
    exits 7 perf record -g --user-callchains -e cpu-clock:u -o perf.data weft run ./relay 3000000
    exits 0 perf script -i perf.data -F ip,sym
    grep -A 1 take_turn out | shows ' echo_turns$' -
}

test_strace_follows_the_program() {
    build relay
    exits 7 strace -f -o out weft run ./relay 1000 'echo done'
    shows 'write\(1, "done\\n"'
    shows 'exit_group\(7'
}

test_doctor_passes_this_machine() {
    exits 0 weft doctor sh
    shows '^ok +a thread ran as a G'
    shows '^ok +weft can be preloaded into sh'
}

test_doctor_says_why_not_and_what_to_do() {
    compile static 'int main(void) { return 0; }' -static
    exits 1 weft doctor ./static
    shows '^FAIL +./static is statically linked'
    shows 'dynamically linked'
    compile checked 'int main(void) { return 0; }' -fsanitize=address
    exits 1 weft doctor ./checked
    shows 'without -fsanitize'
    compile linked_in 'int main(void) { return 0; }' -fsanitize=address -static-libasan
    exits 1 weft doctor ./linked_in
    shows 'without -fsanitize'
    exits 1 weft doctor ./absent
    shows 'absent is missing'
    WEFT_PROCS=0 exits 1 weft doctor
    shows '^FAIL .*WEFT_PROCS=0 is not valid'
}
