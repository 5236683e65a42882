// Every MPI wrapper, on two ranks. With the argument "die", rank 1 is killed before it finalizes.
#include "scope_profiler_mpi.hpp"

#include <csignal>
#include <cstdlib>

#define CHECK(condition)                                                                           \
    ((condition) ? void() : (std::fprintf(stderr, "failed: %s\n", #condition), std::abort()))

namespace mpi = sp::mpi;

static void exchange(int rank)
{
    const int other = 1 - rank, sent[3] = {rank + 10, 2, 3};
    int got[3] = {};
    MPI_Status status;

    mpi::Request receiving = mpi::irecv(got, 3, MPI_INT, other, 5, MPI_COMM_WORLD);
    CHECK(receiving.active() && receiving.error() == MPI_SUCCESS);
    CHECK(mpi::send(sent, 2, MPI_INT, other, 5, MPI_COMM_WORLD) == MPI_SUCCESS);
    CHECK(mpi::wait(receiving, &status) == MPI_SUCCESS);
    CHECK(!receiving.active() && status.MPI_SOURCE == other && got[0] == other + 10);

    mpi::Request sending;
    CHECK(sending.native() == MPI_REQUEST_NULL && mpi::wait(sending) == MPI_SUCCESS);
    sending = mpi::isend(sent, 3, MPI_INT, other, 6, MPI_COMM_WORLD);
    mpi::Request moved(std::move(sending));
    CHECK(mpi::recv(got, 3, MPI_INT, other, 6, MPI_COMM_WORLD) == MPI_SUCCESS && got[2] == 3);
    CHECK(moved.active() && mpi::wait(moved) == MPI_SUCCESS);
}

static void collectives(int rank)
{
    double value = rank + 1, result = 0;
    CHECK(mpi::reduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
    CHECK(rank != 0 || result == 3);
    CHECK(mpi::allreduce(&value, &result, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_SELF) == MPI_SUCCESS);
    CHECK(result == value);
    CHECK(mpi::bcast(&value, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD) == MPI_SUCCESS && value == 2);
    CHECK(mpi::barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifndef SP_DISABLE_PROFILING
    sp_init("profile", rank);
#endif
    exchange(rank);
    collectives(rank);
    MPI_Finalize();
    if (argc > 1 && rank == 1)
        std::raise(SIGKILL);
#ifndef SP_DISABLE_PROFILING
    return sp_finalize();
#endif
}
