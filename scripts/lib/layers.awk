# The work of scripts/lint-layers. The first file is the table, and the second lists the includes.

function complain(text) {
    print text
    faults++
}

function folder_of(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

function add_layer(    field, other) {
    allowed[$1, $1] = 1
    for (field = 2; field <= NF; field++) {
        if (!($field in known))
            complain("scripts/lint-layers: " $1 " names " $field ", which has no earlier line")
        for (other in known)
            if (($field, other) in allowed)
                allowed[$1, other] = 1
    }
    known[$1] = 1
}

function check_include(    parts, place, from, header) {
    split($0, parts, ":")
    place = parts[1] ":" parts[2]
    from = folder_of(parts[1])
    match($0, /["<][^">]*/)
    header = substr($0, RSTART + 1, RLENGTH - 1)
    checked++
    if (!(from in known))
        complain(place ": add the folder " from " to the table in scripts/lint-layers")
    else if (header ~ /(^|\/)\.\.?\//)
        complain(place ": write " header " from the top of the tree")
    else if (header ~ /^(rds|common|ping|stress|info|rdsd|mpi|preload|run|tests|bench)\// && !((from, folder_of(header)) in allowed))
        complain(place ": " from " may not include " header)
}

NR == FNR && NF { add_layer() }
NR != FNR { check_include() }

END {
    if (!checked)
        complain("scripts/lint-layers: found no source to check")
    exit faults > 0
}
