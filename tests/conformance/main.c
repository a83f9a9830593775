/* Runs the conformance suite on one transport and address. */
#include <stdio.h>

#include "tests/conformance/conformance.h"

int main(int argc, char **argv)
{
    int transport = argc == 3 || argc == 4 ? urds_transport_parse(argv[1]) : -1;
    if (transport <= URDS_TRANSPORT_AUTO) {
        fprintf(stderr, "usage: %s verbs|shm|tcp|kernel LOCAL-ADDRESS [CASE-PATTERN]\n", argv[0]);
        return 2;
    }
    return conformance_run(&(struct conformance_target){
               .transport = transport, .address = argv[2], .filter = argv[3]}) != 0;
}
