/* Stands in for Git for Windows under Wine. It prints what Linux's git listed. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** words) {
    const char* path = getenv(strcmp(words[count - 1], "--stage") == 0 ? "TRACKED" : "UNTRACKED");
    FILE* listing = path != NULL ? fopen(path, "rb") : NULL;
    if (listing == NULL) return 1;
    _setmode(_fileno(stdout), _O_BINARY);
    for (int c = fgetc(listing); c != EOF; c = fgetc(listing)) putchar(c);
    return 0;
}
