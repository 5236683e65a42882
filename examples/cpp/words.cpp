// Counts words, with regions made by the C++ macros. Any one of these builds it:
//
//     c++ -g -O2 words.cpp $(pkg-config --cflags --libs scope-profiler)
//     c++ -g -O2 -std=c++17 -DSP_HEADER_ONLY words.cpp $(pkg-config --cflags scope-profiler)
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "scope_profiler.hpp"

static std::vector<std::string> make_words(unsigned count)
{
    SP_PROFILE_SCOPE("make words");
    std::vector<std::string> words;
    words.reserve(count);
    for (unsigned i = 0; i < count; i++)
        words.push_back("word" + std::to_string(i * 7919 % 5000));
    return words;
}

static std::size_t count_distinct(const std::vector<std::string> &words)
{
    SP_PROFILE_FUNCTION();
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++;
    return counts.size();
}

int main()
{
    sp_init("words", 0);
    std::size_t distinct = 0;
    for (int round = 0; round < 10; round++) {
        SP_PROFILE_SCOPE("round");
        distinct = count_distinct(make_words(20000));
    }
    std::printf("%zu distinct words\n", distinct);
    return sp_finalize();
}
