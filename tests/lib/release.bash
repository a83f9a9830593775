# For tests that run the release against today's build. Load it after common or lab. OLD and NEW are
# the two build folders, and a test names the one that plays each part.
# shellcheck disable=SC2034

OLD=$ROOT/build/release/build
NEW=$BUILD

need_release() {
    build_release
    [[ -d $OLD ]] || skip "this checkout has no git history to build the release from"
}

# both_ways FUNCTION [ARGUMENT...]: calls it with the old build first, and then with the new one first.
both_ways() {
    echo "$1: old, new"
    "$1" "$OLD" "$NEW" "${@:2}"
    stop_all
    echo "$1: new, old"
    "$1" "$NEW" "$OLD" "${@:2}"
    stop_all
}
