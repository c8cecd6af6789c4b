// collectives [BYTES [ROUNDS]]: a ping-pong between the first and the last rank, an allreduce and
// an alltoall, each on BYTES from every rank to every peer. It checks all that arrives, and prints
// how long one round of each takes.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;
static int words;  // in one message
static uint32_t *out, *in;

// What a rank sends to another in a round.
static uint32_t word(int from, int to, int round, int index) {
  return ((uint32_t)from * 7919U + (uint32_t)to * 104729U + (uint32_t)round) * 2654435761U +
         (uint32_t)index;
}

static void check(uint32_t got, uint32_t expected) {
  if (got != expected) {
    fprintf(stderr, "rank %d got %#x in place of %#x\n", rank, got, expected);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
}

static void ping_pong(int round) {
  const int peer = ranks - 1 - rank;
  if ((rank != 0 && peer != 0) || peer == rank) {
    return;
  }
  for (int i = 0; i < words; ++i) {
    out[i] = word(rank, peer, round, i);
  }
  if (rank == 0) {
    MPI_Send(out, words, MPI_UINT32_T, peer, 0, MPI_COMM_WORLD);
  }
  MPI_Recv(in, words, MPI_UINT32_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) {
    MPI_Send(out, words, MPI_UINT32_T, peer, 0, MPI_COMM_WORLD);
  }
  for (int i = 0; i < words; ++i) {
    check(in[i], word(peer, rank, round, i));
  }
}

static void allreduce(int round) {
  uint32_t first_sum = 0;
  for (int from = 0; from < ranks; ++from) {
    first_sum += word(from, 0, round, 0);
  }
  for (int i = 0; i < words; ++i) {
    out[i] = word(rank, 0, round, i);
  }
  MPI_Allreduce(out, in, words, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < words; ++i) {
    check(in[i], first_sum + (uint32_t)ranks * (uint32_t)i);
  }
}

static void alltoall(int round) {
  for (int i = 0; i < ranks * words; ++i) {
    out[i] = word(rank, i / words, round, i % words);
  }
  MPI_Alltoall(out, words, MPI_UINT32_T, in, words, MPI_UINT32_T, MPI_COMM_WORLD);
  for (int i = 0; i < ranks * words; ++i) {
    check(in[i], word(i / words, rank, round, i % words));
  }
}

// The first rounds make the connections and register the buffers, so they are not timed.
static void measure(const char* name, void (*step)(int), int rounds) {
  enum { WARM_UP_ROUNDS = 2 };
  for (int round = 0; round < WARM_UP_ROUNDS; ++round) {
    step(round);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  const double start = MPI_Wtime();
  for (int round = 0; round < rounds; ++round) {
    step(WARM_UP_ROUNDS + round);
  }
  const double mine = MPI_Wtime() - start;
  double slowest = 0;
  MPI_Reduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("%-10s %10.2f us\n", name, slowest / rounds * 1e6);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long bytes = argc > 1 ? strtol(argv[1], NULL, 10) : 65536;
  const int rounds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 10;
  if (bytes < 4 || bytes > INT32_MAX / ranks || rounds < 1) {
    fputs("usage: collectives [BYTES [ROUNDS]]\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
    return 2;
  }
  words = (int)(bytes / 4);
  out = calloc((size_t)ranks * words, sizeof *out);
  in = calloc((size_t)ranks * words, sizeof *in);
  if (rank == 0) {
    printf("%d ranks, %ld bytes\n", ranks, bytes);
  }
  measure("ping-pong", ping_pong, rounds);
  measure("allreduce", allreduce, rounds);
  measure("alltoall", alltoall, rounds);
  MPI_Finalize();
  free(out);
  free(in);
  return 0;
}
