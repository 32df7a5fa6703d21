/* Finds weft's other files from the command's own path, so that a build tree and a moved prefix
 * both work. Each function returns an absolute path from malloc, or fails.
 */
#ifndef WEFT_CLI_LOCATE_H
#define WEFT_CLI_LOCATE_H

char *locate_command(void);
char *locate_library(void);
char *locate_gdb_script(void);
char *locate_workload_program(void);
char *locate_api_workload_program(void);

#endif
