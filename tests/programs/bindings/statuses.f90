! Prints the status of right and wrong calls, so that two implementations can be compared.
program statuses
   use scope_profiler
   implicit none
   integer :: stat, id, other, i
   character(len=80) :: errmsg
   type(sp_region_stats) :: stats

   id = sp_region("early", stat=stat, errmsg=errmsg); call show("region before init", id)
   call sp_begin(id, stat, errmsg); call show("begin before init")
   call sp_end(id, stat, errmsg); call show("end before init")
   call sp_begin_name("early", stat, errmsg); call show("begin_name before init")
   call sp_end_name("early", stat, errmsg); call show("end_name before init")
   call sp_reset(stat, errmsg); call show("reset before init")
   call sp_flush(stat, errmsg); call show("flush before init")
   call sp_get_region_stats(1, stats, stat, errmsg); call show("stats before init")
   call sp_finalize(stat, errmsg); call show("finalize before init")
   call sp_begin(id)

   call sp_init(" ", stat=stat, errmsg=errmsg); call show("blank prefix")
   call sp_init(repeat("p", 513), stat=stat, errmsg=errmsg); call show("long prefix")
   call sp_init(prefix="profile", rank=-1, stat=stat, errmsg=errmsg); call show("negative rank")
   call sp_init("discarded", stat=stat, errmsg=errmsg); call show("init")
   call sp_begin_name("discarded")
   call sp_init("profile   ", 3, stat, errmsg); call show("second init")

   id = sp_region(name="solve", file="solver.f90  ", line=12, stat=stat, errmsg=errmsg)
   call show("region", id)
   other = sp_region("solve   ", stat=stat, errmsg=errmsg); call show("padded name", other)
   call sp_begin(id=0, stat=stat, errmsg=errmsg); call show("begin 0")
   call sp_begin(99, stat, errmsg); call show("begin 99")
   call sp_end(99, stat, errmsg); call show("end 99")
   call sp_get_region_stats(99, stats, stat, errmsg); call show("stats 99")
   call sp_end(id, stat, errmsg); call show("unmatched end")
   call sp_end_name(name="unknown", stat=stat, errmsg=errmsg); call show("unknown name")
   other = sp_region("deep", stat=stat, errmsg=errmsg); call show("next handle", other)

   call sp_begin(id)
   call sp_reset(stat, errmsg); call show("reset while open")
   call sp_end(id)
   call sp_reset(stat, errmsg); call show("reset", int(sp_num_calls(id)))

   do i = 1, 64
      call sp_begin(other, stat, errmsg)
   end do
   call show("depth 64")
   call sp_begin(other, stat, errmsg); call show("depth 65")
   call sp_end(other, stat, errmsg); call show("absorbed end")
   call sp_end(other)
   call sp_get_region_stats(other, stats, stat, errmsg); call show("finished", int(stats%calls))
   do i = 1, 63
      call sp_end(other, stat, errmsg)
   end do
   call show("last end")

   call sp_begin_name("solve", stat, errmsg); call show("begin_name")
   call sp_end_name("solve", stat, errmsg); call show("end_name")
   call sp_begin(id)
   call sp_get_region_stats(id=id, stats=stats, stat=stat, errmsg=errmsg)
   call show("finished and open", 10*int(stats%calls) + int(sp_num_calls(id)))
   call sp_flush(stat, errmsg); call show("flush")
   call sp_finalize(stat, errmsg); call show("finalize while open")
   call sp_finalize(stat, errmsg); call show("second finalize")
   call sp_begin(id, stat, errmsg); call show("begin after finalize")
   call sp_get_region_stats(id, stats, stat, errmsg); call show("stats after", int(stats%calls))

   call execute_command_line("touch later")
   call sp_init("later/profile")
   call sp_begin_name("kept")
   call sp_end_name("kept")
   call sp_flush(stat, errmsg); call show("flush without folder")
   call sp_finalize(stat, errmsg); call show("finalize without folder")
   call execute_command_line("rm later && mkdir later")
   call sp_finalize(stat, errmsg); call show("finalize with folder")

   call sp_init("noisy")
   call sp_begin(0)
   call sp_end(sp_region("idle"))

contains

   subroutine show(what, value)
      character(len=*), intent(in) :: what
      integer, intent(in), optional :: value

      write (*, "(2a, i0, 2(1x, l1))", advance="no") what, ": ", stat, errmsg /= "", sp_is_active()
      if (present(value)) write (*, "(1x, i0)", advance="no") value
      write (*, "(a)") ""
      stat = -1
      errmsg = "untouched"
   end subroutine

end program
