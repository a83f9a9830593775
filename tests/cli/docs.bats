load ../lib/common

@test "every link in the documents leads to a file" {
    cd "$ROOT"
    count=0
    for page in *.md docs/*/*.md; do
        while read -r target; do
            count=$((count + 1))
            [[ -e $(dirname "$page")/$target ]] || fail "$page links to $target, which does not exist"
        done < <(grep -oP '\]\(\K[^)#:]+(?=[)#])' "$page")
    done
    ((count > 50))
}

@test "the README links to every page under docs" {
    cd "$ROOT"
    for page in docs/*/*.md; do
        grep -qF "]($page)" README.md || fail "the README does not link to $page"
    done
}
