/* Regions around other people's code: stb's PNG writer and reader, and Eigen's solver. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#include "scope_profiler.h"
#include "truth.h"

#include <eigen3/Eigen/IterativeLinearSolvers>
#include <malloc.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <vector>

namespace
{

template <typename Work> void repeat(const char *name, double seconds, Work work)
{
    sp_begin(sp_region(name));
    for (double until = thread_seconds() + seconds; thread_seconds() < until;)
        work();
    sp_end(sp_region(name));
}

void png(double seconds)
{
    const int side = 400;
    std::vector<unsigned char> pixels(size_t{3} * side * side);
    unsigned noise = 1;
    for (size_t i = 0; i < pixels.size(); i++)
        pixels[i] = static_cast<unsigned char>(i / 3 % side / 2 + ((noise *= 1103515245) >> 30));

    unsigned char *file = nullptr;
    int size = 0, width = 0, height = 0;
    repeat("png write", seconds, [&] {
        free(file);
        file = stbi_write_png_to_mem(pixels.data(), 0, side, side, 3, &size);
    });
    repeat("png read", seconds, [&] {
        stbi_image_free(stbi_load_from_memory(file, size, &width, &height, nullptr, 3));
        CHECK(width == side);
    });
    free(file);
}

void conjugate_gradient(double seconds)
{
    const int side = 100, unknowns = side * side;
    Eigen::SparseMatrix<double> laplacian(unknowns, unknowns);
    laplacian.reserve(Eigen::VectorXi::Constant(unknowns, 5));
    for (int i = 0; i < unknowns; i++)
        for (int j : {i - side, i - 1, i, i + 1, i + side})
            if (j >= 0 && j < unknowns)
                laplacian.insert(j, i) = i == j ? 4 : -1;
    laplacian.makeCompressed();

    Eigen::ConjugateGradient<Eigen::SparseMatrix<double>, Eigen::Lower | Eigen::Upper> solver;
    solver.compute(laplacian);
    repeat("conjugate gradient", seconds, [&] {
        Eigen::VectorXd solution = solver.solve(Eigen::VectorXd::Ones(unknowns));
        CHECK(solution[0] > 0);
    });
}

} // namespace

int main(int argc, char **argv)
{
    /* The comparison is with user time, so memory is kept rather than faulted in again. */
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 1 << 25);
    CHECK(argc == 2 && sp_init("run", 0) == 0);
    png(strtod(argv[1], nullptr));
    conjugate_gradient(strtod(argv[1], nullptr));
    return sp_finalize();
}
