# Reads the public headers and then an scdoc page, and prints the page with two kinds of comment
# replaced. So a declaration and what is said of it stand once, in the header.
#
#   ; synopsis          the prototypes of the page's calls, which the variable `calls` lists
#   ; header NAME...    each call, macro, struct or enum, with its comments and those of its members

function trim(text) {
    gsub(/^[ \t]+|[ \t]+$/, "", text)
    return text
}

function escape(text) {
    gsub(/[*_]/, "\\\\&", text)
    return text
}

function tabs(count) {
    return substr("\t\t\t\t\t\t", 1, count)
}

function name_of(code) {
    if (!match(code, /URDS_[A-Z_]+|urds_[a-z0-9_]+(\(| \{)/))
        return ""
    code = substr(code, RSTART, RLENGTH)
    sub(/[ ({]+$/, "", code)
    return code
}

# Adds a bold line to the current item, with the comments that have gathered for it below.
function add_entry(code, level) {
    sub(/ ?[;,{]$/, "", code)
    item[name] = item[name] tabs(level) "*" escape(code) "*\n"
    if (comment != "")
        item[name] = item[name] tabs(level + 1) escape(trim(comment)) "\n"
    item[name] = item[name] "\n"
}

function add_declaration(code) {
    if (code ~ /^\}/) {
        depth--
        # A nested struct's name comes after its members.
        if (depth && gsub(/[}; ]/, "", code) && code != "")
            sub(/@/, " " code, item[name])
        sub(/@/, "", item[name])
        return
    }
    if (!depth && (name = name_of(code)) == "")
        return
    if (code ~ /\);$/ && code !~ /^typedef/ && !depth) {
        prototype[name] = code
        header_of[name] = FILENAME
        code = name "()"
    }
    add_entry(depth && code ~ /^struct \{$/ ? "struct@" : code, depth)
    if (code ~ /\{$/)
        depth++
}

# Moves the comment of a line into `comment`, and returns the code.
function take_comment(line,    code) {
    if (in_comment) {
        sub(/^ *\*( |$)/, "", line)
    } else if (match(line, /\/\*/)) {
        code = substr(line, 1, RSTART - 1)
        line = substr(line, RSTART + 2)
    } else {
        return trim(line)
    }
    in_comment = !sub(/\*\/.*/, "", line)
    comment = comment " " trim(line)
    return trim(code)
}

FILENAME ~ /\.h$/ {
    if ($0 ~ /^(#if|#endif|#include|extern|\}$|$)/) {
        comment = ""
        next
    }
    pending = trim(pending " " take_comment($0))
    open = pending ~ /\(/ && pending !~ /;$/
    if (pending ~ /^#define/ || (pending != "" && !open)) {
        add_declaration(pending)
        pending = comment = ""
    }
    next
}

function require(name) {
    if (name in item)
        return
    print FILENAME ": the headers declare no " name >"/dev/stderr"
    exit 1
}

/^; synopsis$/ {
    count = split(calls, list, " ")
    print "*\\#include <" (header_of[list[1]] ~ /gateway/ ? "urds\\_gateway.h" : "urds.h") ">*\n"
    for (i = 1; i <= count; i++) {
        require(list[i])
        line = escape(prototype[list[i]])
        sub(/urds\\_[a-z0-9\\_]+\(/, "*&*", line)
        print line "\n"
    }
    print "Compile and link with *pkg-config --cflags --libs urds*."
    next
}

/^; header / {
    for (i = 3; i <= NF; i++) {
        require($i)
        printf "%s", item[$i]
    }
    next
}

{ print }
