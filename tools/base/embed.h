/* Files of the source tree as strings in the command. tools/tools.mk names them as prerequisites.
 */
#ifndef TOOLS_BASE_EMBED_H
#define TOOLS_BASE_EMBED_H

#define TEXT_OF_FILE(path) ".incbin \"" path "\"\n"

#define EMBED(symbol, texts)                                                                       \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" texts  \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): it is declared */

#endif
