# Loaded by the files in tests/package. Each has a sandbox, in which it can install as root and
# leave nothing on this host. The checkout is hidden there, and commands run in a clone of it,
# uncommitted changes included. A file calls open_sandbox in setup_file.

: "${BATS_TEST_TIMEOUT:=900}"
# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

VERSION=$(sed -n 's/^#define URDS_VERSION "\(.*\)"/\1/p' "$ROOT/include/urds.h")

# The commands that run their arguments in the sandbox, as root and as an ordinary user. Should its
# process id ever come to mean this host, they fail for want of the clone.
# shellcheck disable=SC2034
name_sandbox() {
    AS_ROOT=(nsenter --target "$SANDBOX" --mount --root --wd env -i -C /sandbox-clone HOME=/root LANG=C.UTF-8
        PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin)
    AS_USER=("${AS_ROOT[@]}" env -C /var/tmp setpriv --reuid=65534 --regid=65534 --clear-groups)
}
[[ -z ${SANDBOX-} ]] || name_sandbox

# inside SCRIPT, and as a user: inside -u SCRIPT
inside() {
    local enter=("${AS_ROOT[@]}")
    [[ $1 != -u ]] || { enter=("${AS_USER[@]}") && shift; }
    "${enter[@]}" bash -eo pipefail -c "sudo() { \"\$@\"; }; $1" </dev/null 3>&-
}

# Commits the files as they stand to a new repository, whatever the state of the checkout's own.
publish_checkout() {
    local -x GIT_CONFIG_GLOBAL=/dev/null GIT_DIR=$1
    git init -q --bare -b main
    git -C "$ROOT" --work-tree=. add -A
    git -C "$ROOT" --work-tree=. -c user.name=test -c user.email=test@example.org commit -qm "The checkout"
}

open_sandbox() {
    local folder=$BATS_FILE_TMPDIR/sandbox origin=$BATS_FILE_TMPDIR/urds.git
    ((EUID == 0)) || skip "only root can lay an overlay on /"
    mkdir "$folder"
    publish_checkout "$origin"
    unshare --mount --propagation private sandbox "$folder" "$BATS_RUN_TMPDIR" "$ROOT" \
        </dev/null >"$folder.out" 2>&1 3>&- 4>&- &
    export SANDBOX=$!
    wait_until 60 grep -qx ready "$folder.out" || fail "$(<"$folder.out")"
    name_sandbox
    nsenter --target "$SANDBOX" --mount --root --wd git clone -q "file://$origin" /sandbox-clone
    inside 'rm -f /var/lib/man-db/auto-update; echo "APT::Get::Assume-Yes true;" >/etc/apt/apt.conf.d/yes'
}

teardown_file() {
    [[ -z ${SANDBOX-} ]] || kill "$SANDBOX"
}

# readme_command START: the one command in the README that begins so.
# shellcheck disable=SC2016 # the backquotes are Markdown
readme_command() {
    local found
    found=$(sed -En '/^`{3}sh$/,/^`{3}$/p' "$ROOT/README.md" | sed 's/ *#.*//' | grep -e "^$1") ||
        fail "the README lacks $1" || return
    assert_equal "$(wc -l <<<"$found")" 1 && echo "$found"
}

declared_calls() {
    grep -ohP '^(?!typedef)\w[^(]*\b\Kurds_\w+(?=\()' "$ROOT"/include/*.h | sort
}

# shellcheck disable=SC2016 # Perl's variables
PERL_ON_RDS='$name = pack_sockaddr_in(4000, INADDR_LOOPBACK); socket(S, 21, SOCK_SEQPACKET, 0) && bind(S, $name) or die $!;
    send(S, "over urds", 0, $name); recv(S, $text, 99, 0); print $text'

# assert_tools_work BINDIR: as an ordinary user, with the state folder that the package made.
assert_tools_work() {
    start rdsd "${AS_USER[@]}" "$1/rdsd"
    wait_for_output rdsd ready
    run -0 --separate-stderr inside -u "$1/rds-ping -c 2 -i 0.1 -W 60 --json 127.0.0.1"
    assert_summary '.verdict == "pass" and .received == 2'
    run -0 --separate-stderr inside -u "$1/rds-stress --local -T 1 -v --max-outage 60 --json"
    assert_summary '.verdict == "pass" and .received > 0'
    run -0 --separate-stderr inside "$1/rds-info -c --json"
    assert_json 'any(.name == "recv_ping" and .value == 2)'
    inside 'test -d /run/urds/urds-65534 && test ! -e /dev/shm/urds-65534'
    run -0 inside -u "$1/urds-run /usr/bin/perl -MSocket -e '$PERL_ON_RDS'"
    assert_equal "$output" "over urds"
    run -0 inside "$1/rds-ping --version"
    assert_contains "$output" "$VERSION"
}

# assert_mpi_is_counted BINDIR: a job of one rank, which sends to itself.
assert_mpi_is_counted() {
    run -0 --separate-stderr inside "mpicc.mpich -pthread tests/mpi/traffic.c -o /traffic
        UCX_TLS=self $1/rds-info --traffic --mpi --json -- /traffic basic"
    assert_json 'any(.part == "mpi" and .on_node and .sent_bytes == 1000)'
}

# assert_example_works PREFIX: the installed example, against the installed shared library.
assert_example_works() {
    run -0 inside -u "cc $1/share/doc/urds/examples/hello.c \$(pkg-config --cflags --libs urds) -o hello
        ./hello; ldd hello; pkg-config --modversion urds"
    assert_contains "$output" "says: hello over urds"
    assert_contains "$output" "liburds.so.0 => /"
    assert_equal "${lines[-1]}" "$VERSION"
}
