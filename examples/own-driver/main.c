/* A driver for Verbena's NIC, in a program of its own. docs/driver-guide.md explains each step. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pingpong.h"
#include "tcp.h"

static _Noreturn void usage(void) {
  fputs(
      "usage: own-driver pingpong HOST PORT ROUNDS    against ibv_rc_pingpong -p PORT -n ROUNDS\n"
      "       own-driver tcp HOST PORT                against verbena-cat -l PORT\n",
      stderr);
  exit(2);
}

static uint16_t number_in(const char* text) {
  char* end = NULL;
  const unsigned long number = strtoul(text, &end, 10);
  if (*end != 0 || number == 0 || number > UINT16_MAX) {
    usage();
  }
  return number;
}

int main(int argc, char** argv) {
  const bool plays = argc == 5 && strcmp(argv[1], "pingpong") == 0;
  if (!plays && !(argc == 4 && strcmp(argv[1], "tcp") == 0)) {
    usage();
  }
  const uint16_t port = number_in(argv[3]);
  const unsigned rounds = plays ? number_in(argv[4]) : 0;

  struct nic nic = {0};
  function_open(&nic.function);
  const uint32_t peer = verbena_device_host_address(nic.function.device, argv[2]);
  if (peer == 0) {
    return 2;
  }
  nic_start(&nic);
  if (plays) {
    pingpong(&nic, peer, port, rounds);
  } else {
    tcp_copy(&nic, peer, port);
  }
  fprintf(stderr, "own-driver: took %" PRIu64 " interrupts\n", nic.function.interrupts);
  verbena_device_close(nic.function.device);
  return 0;
}
