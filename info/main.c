#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "info/namespaces.h"
#include "info/views.h"
#include "info/watch.h"

int main(int argc, char **argv)
{
    struct info_options options;
    int status = info_options_parse(&options, argc, argv);

    if (status == INFO_PROCEED && options.all_namespaces)
        status = namespaces_show(&options);
    else if (status == INFO_PROCEED)
        status = options.watch_ns ? watch_run(&options) : views_show(&options);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warn("cannot write to standard output");
        return EXIT_FAILURE;
    }
    return status;
}
