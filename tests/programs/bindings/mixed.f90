! Does what each letter of its argument says: Init, Work, Finalize, Long name, Threads. Capitals
! are done here, small letters in mixed.c.
program mixed
   use, intrinsic :: iso_c_binding, only: c_char
   use scope_profiler
   implicit none
   interface
      subroutine in_c(step) bind(c)
         import
         character(kind=c_char), value :: step
      end subroutine
   end interface
   character(len=32) :: steps
   character(kind=c_char) :: step
   integer :: i, call_number

   call get_command_argument(1, steps)
   do i = 1, len_trim(steps)
      step = steps(i:i)
      select case (step)
      case ("I")
         call sp_init("profile")
      case ("W")
         call sp_begin_name("fortran")
         call in_c("w")
         call sp_end_name("fortran")
      case ("F")
         call sp_finalize()
      case ("L")
         call sp_begin_name(repeat("n", 200))
         call sp_end_name(repeat("n", 200))
      case ("T")
         !$omp parallel do num_threads(4)
         do call_number = 1, 4000
            call sp_begin_name("team")
            call sp_end_name("team")
         end do
      case default
         call in_c(step)
      end select
   end do
   print "(l1)", sp_is_active()
end program
