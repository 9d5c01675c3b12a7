// Multiplies matrices on every OpenMP thread, and checks each product. Usage: burn SECONDS
//
// The entries are small integers, so the floating-point product is exact, and integer arithmetic can check it:
// C = AB implies Cw = A(Bw) for any vector w.

#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 128 };
typedef double Matrix[N][N];

// Returns a pseudorandom integer from 1 to 1024.
static int64_t generate_random(uint64_t* state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(*state >> 54) + 1;
}

static void multiply_matrices(Matrix a, Matrix b, Matrix c) {
  for (int i = 0; i < N; ++i) {
    double row[N] = {0};
    for (int k = 0; k < N; ++k) {
      for (int j = 0; j < N; ++j) row[j] += a[i][k] * b[k][j];
    }
    for (int j = 0; j < N; ++j) c[i][j] = row[j];
  }
}

static int is_product(Matrix a, Matrix b, Matrix c, uint64_t* state) {
  int64_t w[N];
  int64_t bw[N] = {0};
  for (int j = 0; j < N; ++j) w[j] = generate_random(state);
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) bw[i] += (int64_t)b[i][j] * w[j];
  }
  for (int i = 0; i < N; ++i) {
    int64_t difference = 0;
    for (int j = 0; j < N; ++j) {
      if (c[i][j] != (double)(int64_t)c[i][j]) return 0;
      difference += (int64_t)c[i][j] * w[j] - (int64_t)a[i][j] * bw[j];
    }
    if (difference != 0) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  const double seconds = argc == 2 ? atof(argv[1]) : 0;
  if (seconds <= 0) {
    fputs("usage: burn SECONDS\n", stderr);
    return 2;
  }
  long error_count = 0;
#pragma omp parallel reduction(+ : error_count)
  {
    Matrix a, b, c;
    uint64_t state = omp_get_thread_num();
    long product_count = 0;
    const double start_time = omp_get_wtime();
    do {
      for (int i = 0; i < N; ++i) {
        for (int j = 0; j < N; ++j) {
          a[i][j] = generate_random(&state);
          b[i][j] = generate_random(&state);
        }
      }
      multiply_matrices(a, b, c);
      error_count += !is_product(a, b, c, &state);
      ++product_count;
    } while (omp_get_wtime() - start_time < seconds);
    printf("cpu %d: %.3f Gflop/s, %ld wrong of %ld\n", sched_getcpu(),
           2e-9 * N * N * N * product_count / (omp_get_wtime() - start_time), error_count, product_count);
  }
  return error_count != 0;
}
