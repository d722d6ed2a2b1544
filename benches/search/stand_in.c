// Stands in for a training script: tells the benchmark where its socket is, and lives until the benchmark hangs up.
// It is in C because a comparison starts hundreds of thousands of them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, argv[1], sizeof address.sun_path - 1);
  int link = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(link, (struct sockaddr *)&address, sizeof address)) return 1;
  dprintf(link, "%s\t%s\n", getenv("TUNE_SOCKET"), getenv("TUNE_PARAMS"));
  char byte;
  return read(link, &byte, 1) != 0;
}
