// Passes values round a ring. Higher ranks have more work, so the lower ones wait.
//
//     mpicxx -g -O2 ring.cpp $(pkg-config --cflags --libs scope-profiler) -o ring
//     mpirun -n 4 ./ring
//     scope-profiler inspect .
#include <cstdio>

#include "scope_profiler_mpi.hpp"

static double relax(double value, int rounds)
{
    SP_PROFILE_SCOPE("relax");
    for (int i = 0; i < rounds; i++)
        value = 0.5 * (value + 2 / value);
    return value;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sp_init("ring", rank);

    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    double value = rank + 1;
    for (int step = 0; step < 10; step++) {
        SP_PROFILE_SCOPE("step");
        const double sent = relax(value, 100000 * (rank + 1));
        sp::mpi::Request request = sp::mpi::irecv(&value, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD);
        sp::mpi::send(&sent, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
        sp::mpi::wait(request);
    }

    double sum = 0;
    sp::mpi::reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("mean %.6f\n", sum / size);

    const int status = sp_finalize();
    MPI_Finalize();
    return status;
}
