! Prints the nanoseconds that one sp_begin and sp_end take.
program fortran_pairs
   use, intrinsic :: iso_fortran_env, only: int64
   use scope_profiler
   implicit none
   character(len=20) :: argument
   integer(int64) :: start
   integer :: i, pairs, region

   call get_command_argument(1, argument)
   read (argument, *) pairs
   call sp_init("pairs")
   region = sp_region("region")
   start = sp_now_ns()
   do i = 1, pairs
      call sp_begin(region)
      call sp_end(region)
   end do
   print "(a, f0.3)", "fortran ", real(sp_now_ns() - start)/pairs
end program
