# shellcheck shell=bash
# What all subcommands share: help, finding weft's files, the manual and completion.

commands() { weft --help | sed -n '/Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'; }

test_help_and_version() {
    exits 0 weft --version
    grep -qE '^weft [0-9]+\.[0-9]+' out
    [[ $(commands) == *run* ]]
    for command in $(commands); do
        exits 0 weft "$command" --help
        grep -q "^Usage: weft $command " out
    done
}

test_bad_command_is_a_usage_error() {
    refuses 'no command given'
    refuses "'walk' is not a weft command" walk
    refuses "unrecognized option '--fast'" --fast
}

test_full_output_is_an_error() {
    exits 125 sh -c 'weft bench --list >/dev/full'
    says 'cannot write'
}

test_moved_installation_works() {
    make -s -C "$BUILD" install DESTDIR="$PWD/staged" >out 2>err
    mv staged moved
    ln -s "$(find "$PWD/moved" -type f -path '*/bin/weft')" link
    exits 0 ./link run printenv LD_PRELOAD
    [[ $(<out) == "$(pwd -P)"/moved/*/libweft.so* ]]
    exits 0 ./link bench --list
}

test_missing_library_is_named() {
    cp "$BUILD/weft" .
    exits 125 ./weft run true
    says libweft.so
}

test_path_that_cannot_be_preloaded_is_refused() {
    for folder in 'a b' a:b "a\$LIB"; do
        copy_build "$folder"
        exits 125 "./$folder/weft" run true
        says 'LD_PRELOAD cannot carry'
    done
}

test_colour_only_on_a_terminal() {
    local escape=$'\e[1m'
    export TERM=xterm
    exits 0 script -qec 'weft compare -n 1 true' /dev/null
    [[ $(<out) == *"$escape"* ]]
    NO_COLOR=1 exits 0 script -qec 'weft compare -n 1 true' /dev/null
    [[ $(<out) != *"$escape"* ]]
    exits 0 weft compare -n 1 true
    [[ $(cat out err) != *$'\e'* ]]
}

test_manual_has_every_option() {
    sed 's/\\-/-/g' "$SOURCE/docs/man/weft.1" >manual
    for command in $(commands); do
        grep -qix ".SH WEFT $command" manual
        for option in $(weft "$command" --help | grep -oE -- '--[a-z]+' | grep -v usage); do
            grep -qF -- "$option" manual
        done
    done
}

# completes LINE WORD: bash offers WORD at the end of LINE.
completes() {
    bash -c 'source /usr/share/bash-completion/bash_completion
             source "$SOURCE/cli/completion/weft"
             COMP_LINE=$1 COMP_POINT=${#1}
             read -ra COMP_WORDS <<<"$1"
             COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
             _weft weft
             printf "%s\n" "${COMPREPLY[@]}"' bash "$1" >out 2>err
    grep -qx -- "$2" out
}

test_completion() {
    completes 'weft be' bench
    completes 'weft run --str' --strict
    completes 'weft run -p 2 printe' printenv
    completes 'weft bench --only yi' yield
}
