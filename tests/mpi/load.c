/* Runs the main of a shared library, which it loads as Python loads a module. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = module ? dlsym(module, "main") : NULL;
    if (!run)
        errx(1, "%s", dlerror());
    return run(argc - 1, argv + 1);
}
