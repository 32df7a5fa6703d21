# shellcheck shell=bash disable=SC2016 # the programs under test expand their own variables

test_run_keeps_pid_status_and_streams() {
    exits 0 sh -c 'echo $$; exec weft run sh -c "echo \$\$"'
    [[ $(uniq -d out) ]]
    exits 7 weft run sh -c 'cat; exit 7' <<<hello
    prints hello
    is_quiet
    exits 143 weft run sh -c 'kill $$'
}

test_run_leaves_arguments_alone() {
    exits 0 weft run printf '[%s]' -p --help -- '' 'a b' $'\xff'
    prints $'[-p][--help][--][][a b][\xff]'
    make_script ./-odd '#!/bin/sh' 'echo ran'
    PATH=$PATH:. exits 0 weft run -- -odd
    prints ran
}

test_run_loads_the_library() {
    exits 0 weft run cat /proc/self/maps
    grep -qF "$(library)" out
}

test_run_sets_the_settings() {
    exits 0 weft run -p 1024 --strict --shake=42 printenv WEFT_PROCS WEFT_STRICT WEFT_SHAKE
    prints $'1024\n1\n42'
    exits 1 weft run printenv WEFT_PROCS WEFT_STRICT WEFT_SHAKE
    prints ''
}

test_run_draws_a_new_seed() {
    first=$(weft run --shake printenv WEFT_SHAKE)
    [[ $first =~ ^[0-9]+$ && $first != "$(weft run --shake printenv WEFT_SHAKE)" ]]
}

test_run_keeps_other_preloads_and_adds_weft_once() {
    LD_PRELOAD='libm.so.6 libdl.so.2' exits 0 weft run weft run printenv LD_PRELOAD
    prints "libm.so.6:libdl.so.2:$(library)"
}

# It defines some of libc's functions under libc's own versions.
test_run_lets_a_later_preload_fake_the_time() {
    exits 0 weft run --strict faketime 2001-01-01 date +%Y
    prints 2001
    KEPT=kept exits 0 weft run --strict faketime 2001-01-01 printenv KEPT
    prints kept
}

test_run_refuses_bad_options() {
    refuses 'no program given' run
    refuses 'no program given' run --strict --
    for procs in 0 1025 -1 2x 1.5 '' ' 2' 99999999999999999999; do
        refuses "from 1 to 1024, not '$procs'" run -p "$procs" true
    done
    refuses '--shake takes a whole number' run --shake=soon true
}

test_run_reports_programs_that_cannot_start() {
    mkdir -m 0 closed
    PATH=$PATH:$PWD/closed exits 127 weft run no-such-program
    rmdir closed
    says "'no-such-program': No such file"
    exits 127 weft run ''
    touch plain
    exits 126 weft run ./plain
    says 'Permission denied'
    exits 126 weft run /
    make_script orphan '#!/no/such/shell'
    exits 127 weft run ./orphan
    says 'interpreter is missing'
    make_script loop '#!./loop'
    exits 126 weft run ./loop
}

test_run_warns_of_a_static_program() {
    for kind in -static -static-pie; do
        compile static 'int main(void) { return 3; }' "$kind"
        PATH=$PWD:$PATH exits 3 weft run static
        says 'static is statically linked, so it runs on native threads'
    done
    exits 126 weft run --strict ./static
}

# The library shows that it is strict by refusing a bad setting.
test_run_reads_strict_as_the_library_does() {
    compile static 'int main(void) { return 0; }' -static
    for value in 1 on Yes TRUE ' yes ' '"1"' $'on\r' maybe; do
        WEFT_STRICT=$value WEFT_PROCS=bad exits 2 weft run true
        WEFT_STRICT=$value exits 126 weft run ./static
    done
    for value in '' ' ' 0 off No FALSE " '0' "; do
        WEFT_STRICT=$value WEFT_PROCS=bad exits 0 weft run true
        WEFT_STRICT=$value exits 0 weft run ./static
    done
}

test_run_follows_scripts_to_their_interpreters() {
    compile static 'int main(void) { return 0; }' -static
    make_script direct "#! ./static -x"
    make_script by-env '#!/usr/bin/env static'
    for script in direct by-env; do
        PATH=$PWD:$PATH exits 126 weft run --strict "./$script"
        says 'is a script whose interpreter'
    done
    make_script bare 'echo ran'
    exits 0 weft run --strict ./bare
    prints ran
}

test_run_accepts_the_dynamic_linker_itself() {
    exits 0 weft run --strict /lib64/ld-linux-x86-64.so.2 /bin/true
}

test_run_warns_of_foreign_programs() {
    cp /bin/true arm
    printf '\267' | dd of=arm bs=1 seek=18 conv=notrunc status=none # e_machine = EM_AARCH64
    exits 126 weft run --strict ./arm
    says 'is not an x86-64 program'
    compile musl 'int main(void) { return 0; }' -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1
    exits 126 weft run --strict ./musl
    says "does not use glibc's dynamic linker"
}

test_run_warns_of_setuid_only_if_the_user_changes() {
    cp /bin/true own
    chmod u+s own
    exits 0 weft run --strict ./own
    local other=/bin/su
    if ((EUID == 0)); then
        other=./other
        install -o nobody -m 4755 /bin/true "$other"
    fi
    if grep -q 'NoNewPrivs:.1' /proc/self/status || findmnt -no OPTIONS -T "$other" | grep -q nosuid
    then
        exits 0 weft run --strict "$other" --version
    else
        exits 126 weft run --strict "$other" --version
        says 'is setuid'
    fi
}
