// mpi_point_to_point BYTES...: between two ranks, for each size, half a round trip in microseconds
// and the bandwidth in MB/s. It measures as osu_latency and osu_bw do: the second keeps a window of
// 64 sends outstanding, and waits for a short answer after each window.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WINDOW = 64, WARM_UP = 3, LARGE = 1 << 17 };

static int rank;
static char *out, *in;

static void round_trip(int bytes) {
  if (rank == 0) {
    MPI_Send(out, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  }
  MPI_Recv(in, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) {
    MPI_Send(out, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  }
}

static void window(int bytes) {
  MPI_Request requests[WINDOW];
  MPI_Status statuses[WINDOW];
  for (int i = 0; i < WINDOW; ++i) {
    if (rank == 0) {
      MPI_Isend(out, bytes, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &requests[i]);
    } else {
      MPI_Irecv(in, bytes, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &requests[i]);
    }
  }
  MPI_Waitall(WINDOW, requests, statuses);
  if (rank == 0) {
    MPI_Recv(in, 4, MPI_CHAR, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(out, 4, MPI_CHAR, 0, 2, MPI_COMM_WORLD);
  }
}

static double seconds_for_one(void (*step)(int), int bytes, int rounds, int warm_up) {
  MPI_Barrier(MPI_COMM_WORLD);
  double start = 0;
  for (int round = -warm_up; round < rounds; ++round) {
    start = round == 0 ? MPI_Wtime() : start;
    step(bytes);
  }
  return (MPI_Wtime() - start) / rounds;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; ++i) {
    const int bytes = (int)strtol(argv[i], NULL, 10);
    out = calloc(bytes + 4, 1);
    in = calloc(bytes + 4, 1);
    const int large = bytes > LARGE;
    const double trip = seconds_for_one(round_trip, bytes, large ? 4 : 100, WARM_UP);
    const double burst = seconds_for_one(window, bytes, large ? 1 : 10, large ? 0 : WARM_UP);
    if (rank == 0) {
      printf("%d %.3f %.1f\n", bytes, trip / 2 * 1e6, (double)bytes * WINDOW / burst / 1e6);
    }
    free(out);
    free(in);
  }
  MPI_Finalize();
  return 0;
}
