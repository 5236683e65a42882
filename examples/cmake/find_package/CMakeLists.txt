# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where scope-profiler is installed>
cmake_minimum_required(VERSION 3.15)
project(words LANGUAGES CXX)

find_package(scope-profiler CONFIG REQUIRED)

add_executable(words ../../cpp/words.cpp)
target_link_libraries(words PRIVATE scope-profiler::cpp)
