/* Survives a failed exec, re-executes itself keeping only LD_ variables, then again with one
 * variable of its own. Each image must run, and the last must see exactly that one variable. */
#include "tests/hosts/host.h"

int main(int argc, char **argv)
{
    char *self = realpath("/proc/self/exe", NULL), *env[64] = {NULL};
    CHECK(self);
    churn(1000);
    if (argc == 1) {
        CHECK(execl("./missing", "missing", (char *)NULL) == -1);
        for (int i = 0, n = 0; environ[i] && n < 63; i++)
            if (!strncmp(environ[i], "LD_", 3))
                env[n++] = environ[i];
        CHECK(!clearenv());
        churn(1000);
        execle(self, argv[0], "second", (char *)NULL, env);
        err(1, "first exec");
    }
    if (!strcmp(argv[1], "second")) {
        env[0] = strdup("ONLY=this");
        execle(self, argv[0], "third", (char *)NULL, env);
        err(1, "second exec");
    }
    CHECK(environ[0] && !strcmp(environ[0], "ONLY=this") && !environ[1]);
    puts("ok");
}
