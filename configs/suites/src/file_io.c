// Writes a large file and verifies what it reads back, then creates and removes small files, in the working directory.
// Usage: file_io MIB FILES

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORDS_PER_BLOCK = (1 << 20) / sizeof(uint64_t) };
static uint64_t block[WORDS_PER_BLOCK];

static double get_monotonic_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void exit_unless(int succeeded, const char* operation) {
  if (succeeded) return;
  perror(operation);
  exit(1);
}

// Every word is distinct, so the data cannot be compressed and a misplaced block is detected.
static uint64_t compute_word(long block_index, long index) {
  const uint64_t mixed = (uint64_t)(block_index * WORDS_PER_BLOCK + index + 1) * 0x9e3779b97f4a7c15U;
  return mixed ^ (mixed >> 29);
}

static void write_large_file(long size_mib) {
  FILE* file = fopen("large", "wx");
  exit_unless(file != NULL, "create");
  for (long block_index = 0; block_index < size_mib; ++block_index) {
    for (long i = 0; i < WORDS_PER_BLOCK; ++i) block[i] = compute_word(block_index, i);
    exit_unless(fwrite(block, sizeof block, 1, file) == 1, "write");
  }
  exit_unless(fflush(file) == 0 && fsync(fileno(file)) == 0, "sync");
  posix_fadvise(fileno(file), 0, 0, POSIX_FADV_DONTNEED);  // otherwise the reads hit the page cache
  exit_unless(fclose(file) == 0, "close");
}

static long count_wrong_words(long size_mib) {
  FILE* file = fopen("large", "r");
  exit_unless(file != NULL, "open");
  long error_count = 0;
  for (long block_index = 0; block_index < size_mib; ++block_index) {
    exit_unless(fread(block, sizeof block, 1, file) == 1, "read");
    for (long i = 0; i < WORDS_PER_BLOCK; ++i) error_count += block[i] != compute_word(block_index, i);
  }
  fclose(file);
  return error_count;
}

static void create_and_remove_files(long file_count) {
  char name[32];
  for (long i = 0; i < file_count; ++i) {
    snprintf(name, sizeof name, "%ld", i);
    FILE* file = fopen(name, "wx");
    exit_unless(file != NULL && fputs(name, file) >= 0 && fclose(file) == 0, "small file");
  }
  for (long i = 0; i < file_count; ++i) {
    snprintf(name, sizeof name, "%ld", i);
    exit_unless(unlink(name) == 0, "remove");
  }
}

int main(int argc, char** argv) {
  const long size_mib = argc == 3 ? atol(argv[1]) : 0;
  const long file_count = argc == 3 ? atol(argv[2]) : 0;
  if (size_mib < 1 || file_count < 1) {
    fputs("usage: file_io MIB FILES\n", stderr);
    return 2;
  }
  const double megabytes = size_mib * 1e-6 * sizeof block;
  const double start_time = get_monotonic_time();
  write_large_file(size_mib);
  const double write_end_time = get_monotonic_time();
  const long error_count = count_wrong_words(size_mib);
  const double read_end_time = get_monotonic_time();
  create_and_remove_files(file_count);
  printf("write: %.1f MB/s\nread: %.1f MB/s\nsmall files: %.1f /s\nwrong words: %ld\n",
         megabytes / (write_end_time - start_time), megabytes / (read_end_time - write_end_time),
         file_count / (get_monotonic_time() - read_end_time), error_count);
  return error_count != 0;
}
