// Memory bandwidth of a = b + k * c, on all OpenMP threads. Usage: triad MIB ROUNDS

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const long count = argc == 3 ? (atol(argv[1]) << 20) / (3 * (long)sizeof(double)) : 0;
  const int round_count = argc == 3 ? atoi(argv[2]) : 0;
  if (count < 1 || round_count < 1) {
    fputs("usage: triad MIB ROUNDS\n", stderr);
    return 2;
  }
  double* a = malloc(count * sizeof(double));
  double* b = malloc(count * sizeof(double));
  double* c = malloc(count * sizeof(double));
  if (!a || !b || !c) {
    perror("malloc");
    return 1;
  }

  // First-touch policy: a page is allocated on the NUMA node of the thread that first writes it.
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count; ++i) {
    a[i] = 0;
    b[i] = i;
    c[i] = count - i;
  }

  double max_bandwidth = 0;
  long error_count = 0;
  for (int round = 1; round <= round_count; ++round) {
    const double start_time = omp_get_wtime();
#pragma omp parallel for schedule(static)
    for (long i = 0; i < count; ++i) a[i] = b[i] + round * c[i];
    const double bandwidth = 3 * sizeof(double) * count / (omp_get_wtime() - start_time);
    if (bandwidth > max_bandwidth) max_bandwidth = bandwidth;
#pragma omp parallel for schedule(static) reduction(+ : error_count)
    for (long i = 0; i < count; ++i) error_count += a[i] != (double)(i + round * (count - i));
  }
  printf("threads: %d\ntriad: %.1f MB/s\nwrong values: %ld\n", omp_get_max_threads(), max_bandwidth / 1e6, error_count);
  return error_count != 0;
}
