/* rds-stress --report: the verdict of saved logs, and their page. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* --report has an option table of its own, because its options may follow the files. */
bool logreport_is_asked_for(char **argv);
/* Returns the exit status. */
int logreport_command(int argc, char **argv, void (*print_usage)(FILE *to));
