// Usage: mpi_checks hello | ping-pong KIB ROUNDS | all-reduce KIB ROUNDS

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static int rank_count;
static long error_count;

static void print_rank(void) {
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  printf("rank %d of %d on %s\n", rank, rank_count, host);
}

// Returns the one-way time in seconds between ranks 0 and 1. Round 0 sets up the connection, and is not timed.
static double measure_one_way_time(long* data, int count, int round_count) {
  double total_time = 0;
  for (int round = 0; round <= round_count; ++round) {
    for (int i = 0; i < count; ++i) data[i] = rank == 0 ? round + i : -1;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start_time = MPI_Wtime();
    if (rank == 0) MPI_Send(data, count, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(data, count, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(data, count, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    if (round > 0) total_time += MPI_Wtime() - start_time;
    for (int i = 0; i < count; ++i) error_count += data[i] != round + i;
  }
  return total_time / round_count / 2;
}

static void run_ping_pong(long* data, int count, int round_count) {
  const double latency = measure_one_way_time(data, 1, round_count);
  const double bandwidth = count * sizeof(long) / measure_one_way_time(data, count, round_count);
  if (rank == 0) printf("latency: %.3f us\nbandwidth: %.3f MB/s\n", latency * 1e6, bandwidth / 1e6);
}

static void run_all_reduce(long* data, int count, int round_count) {
  double total_time = 0;
  for (int round = 0; round <= round_count; ++round) {
    for (int i = 0; i < count; ++i) data[i] = rank + round + i;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start_time = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (round > 0) total_time += MPI_Wtime() - start_time;
    for (int i = 0; i < count; ++i)
      error_count += data[i] != rank_count * (rank_count - 1L) / 2 + (long)rank_count * (round + i);
  }
  if (rank == 0) printf("time: %.3f us\n", total_time / round_count * 1e6);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  const int count = argc == 4 ? atoi(argv[2]) * (1024 / (int)sizeof(long)) : 0;
  const int round_count = argc == 4 ? atoi(argv[3]) : 0;
  long* data = count > 0 && round_count > 0 ? malloc(count * sizeof(long)) : NULL;
  if (argc == 2 && strcmp(argv[1], "hello") == 0) {
    print_rank();
  } else if (data && strcmp(argv[1], "ping-pong") == 0 && rank_count == 2) {
    run_ping_pong(data, count, round_count);
  } else if (data && strcmp(argv[1], "all-reduce") == 0) {
    run_all_reduce(data, count, round_count);
  } else {
    fputs("usage: mpi_checks hello | ping-pong KIB ROUNDS (on two ranks) | all-reduce KIB ROUNDS\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
  MPI_Allreduce(MPI_IN_PLACE, &error_count, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks, %ld wrong values\n", rank_count, error_count);
  MPI_Finalize();
  return error_count != 0;
}
