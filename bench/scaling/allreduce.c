// Prints the median seconds of MPI_Allreduce on a long vector, as sum/main.go does for cksvd.
//
//   mpirun -n 4 allreduce VALUES REPEATS
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc < 3) MPI_Abort(MPI_COMM_WORLD, 2);
  int rank, ranks, values = atoi(argv[1]), repeats = atoi(argv[2]);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double *v = malloc(values * sizeof *v), *seconds = malloc(repeats * sizeof *seconds);
  for (int n = 0; n < repeats; n++) {
    for (int i = 0; i < values; i++) v[i] = i;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, v, values, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    seconds[n] = MPI_Wtime() - start;
    if (v[values - 1] != (double)ranks * (values - 1)) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  qsort(seconds, repeats, sizeof *seconds, ascending);
  if (rank == 0) printf("%g\n", seconds[repeats / 2]);
  return MPI_Finalize();
}
