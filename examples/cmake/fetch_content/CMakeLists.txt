# cmake -S . -B build
cmake_minimum_required(VERSION 3.15)
project(words LANGUAGES CXX)

include(FetchContent)
# A project of its own gives GIT_REPOSITORY and GIT_TAG, or the URL of an archive.
FetchContent_Declare(scope-profiler SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../../..")
FetchContent_MakeAvailable(scope-profiler)

add_executable(words ../../cpp/words.cpp)
target_link_libraries(words PRIVATE scope-profiler::cpp)
