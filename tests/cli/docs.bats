# bats file_tags=unsanitized

load ../lib/common

# Prints the anchor of each heading of a page, as Markdown viewers make them.
anchors() {
    sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

check_links() {
    local page link target count=0
    for page in *.md docs/*/*.md; do
        while read -r link; do
            count=$((count + 1))
            target=${link%%#*}
            target=$(dirname "$page")/${target:-$(basename "$page")}
            [[ -f $target ]] || fail "$page links to $link, which does not exist"
            [[ $link != *'#'* ]] || anchors "$target" | grep -qxF -- "${link#*#}" || fail "$page links to $link, which is no heading"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done
    ((count > 50))
}

@test "every link in the documents leads to a file and a heading" {
    cd "$ROOT"
    check_links
}

@test "the links work in the installed documents too" {
    cd "$ROOT"
    # shellcheck disable=SC2046 # make prints a list of words
    cp --parents $(make -s --eval='print: ; @echo $(DOCUMENTS)' print) "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR"
    check_links
}

@test "the README links to every page under docs" {
    cd "$ROOT"
    for page in docs/*/*.md; do
        grep -qF "]($page)" README.md || fail "the README does not link to $page"
    done
}

@test "every source file that a document names exists, as does every document that the sources name" {
    cd "$ROOT"
    named=$(grep -ohP '`\K(rds|common|ping|stress|info|rdsd|preload|run|mpi|include|examples|tests|scripts|bench|mk|packaging)/[a-z0-9_./-]*(?=[` ])' ./*.md docs/*/*.md
        grep -rohP '\bdocs/[a-z/-]+\.md' docs/man include rds common ping stress info rdsd preload run mpi mk scripts packaging bench tests)
    (($(wc -l <<<"$named") > 30))
    for path in $named; do
        [[ -e $path ]] || fail "$path is named, but does not exist"
    done
}

@test "each program's man page has every long option of its --help" {
    for page in "$ROOT"/docs/man/*.[18].scd; do
        program=$(basename "${page%.?.scd}")
        options=$("$BUILD/bin/$program" --help | grep -oP '^ +(-\w, )?\K--[a-z0-9-]+')
        (($(wc -l <<<"$options") > 3))
        for option in $options; do
            grep -qF -- "*$option*" "$page" || grep -qF -- "*$option " "$page" || fail "$program's man page lacks $option"
        done
    done
}
