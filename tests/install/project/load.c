/* A C program. It runs what save.cpp saved, in a process that has called no operator. */
#include <abele/abele.h>
#include <stdio.h>

int main(void)
{
    int values[3];
    abele_engine *engine = abele_engine_create(abele_executable_load("saved.exe"), NULL);
    if (abele_engine_run(engine, 0) && abele_engine_read(engine, "values", values, sizeof values))
        printf("%d %d %d\n", values[0], values[1], values[2]);
    abele_engine_destroy(engine);
    return abele_error_report();
}
