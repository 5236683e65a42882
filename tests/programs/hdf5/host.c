/* A program that is in the middle of its own use of HDF5 when the profile is written. */
#include "scope_profiler.h"

#include <hdf5.h>
#include <stdio.h>

static int reports;

static herr_t count_report(hid_t stack, void *data)
{
    (void)stack;
    ++*(int *)data;
    return 0;
}

int main(void)
{
    sp_init("run", 0);
    int region = sp_region("work");
    for (int i = 0; i < 20000; i++) {
        sp_begin(region);
        sp_end(region);
    }
    H5Eset_auto2(H5E_DEFAULT, count_report, &reports);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 4096, 0);
    hid_t file = H5Fcreate("own", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Gopen2(file, "absent", H5P_DEFAULT);
    ssize_t errors = H5Eget_num(H5E_DEFAULT);

    int status = sp_finalize();

    int same_errors = errors > 0 && H5Eget_num(H5E_DEFAULT) == errors;
    H5Gopen2(file, "absent", H5P_DEFAULT);
    printf("status %d, same errors %d, reports %d, objects %d\n", status, same_errors, reports,
           (int)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
    return H5Fclose(file) < 0;
}
