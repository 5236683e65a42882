# Built with -DSCOPE_PROFILER_BUILD_EXAMPLES=ON.
add_executable(scope_profiler_example_c jacobi.c)
target_link_libraries(scope_profiler_example_c PRIVATE scope-profiler::native m)

add_executable(scope_profiler_example_frames frames.c)
target_link_libraries(scope_profiler_example_frames PRIVATE scope-profiler::native)

find_package(Threads REQUIRED)
foreach(name fibonacci phases)
  add_executable(scope_profiler_example_${name} ${name}.c)
  target_link_libraries(scope_profiler_example_${name} PRIVATE scope-profiler::native Threads::Threads)
endforeach()

add_executable(scope_profiler_example_cpp cpp/words.cpp)
target_link_libraries(scope_profiler_example_cpp PRIVATE scope-profiler::cpp)

foreach(source faults.c groups.c cpp/stack.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(scope_profiler_example_${name} ${source})
  target_link_libraries(scope_profiler_example_${name} PRIVATE scope-profiler::native)
endforeach()

add_executable(scope_profiler_example_header_only cpp/words.cpp)
target_link_libraries(scope_profiler_example_header_only PRIVATE scope-profiler::header-only)

if(TARGET scope-profiler::likwid)
  add_executable(scope_profiler_example_likwid cpp/likwid.cpp)
  target_link_libraries(scope_profiler_example_likwid
    PRIVATE scope-profiler::cpp scope-profiler::likwid)
endif()

if(TARGET scope-profiler::mpi)
  add_executable(scope_profiler_example_mpi mpi/ring.cpp)
  target_link_libraries(scope_profiler_example_mpi PRIVATE scope-profiler::cpp scope-profiler::mpi)
endif()
