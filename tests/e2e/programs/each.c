// Runs each argument as a program of its own, with the word after a space as its argument. Linked statically, it starts
// in any image. It fails if any of them does.

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char** commands) {
    int failures = 0;
    for (int i = 1; i < count; ++i) {
        if (fork() == 0) {
            char* words[] = {strsep(&commands[i], " "), commands[i], NULL};
            execv(words[0], words);
            perror(words[0]);
            _exit(1);
        }
        int status = 0;
        wait(&status);
        failures += status != 0;
    }
    return failures != 0;
}
