/* Regions that tell the instantiations of a template apart. scope_profiler.hpp includes this. */
#ifndef SCOPE_PROFILER_TYPED_HPP
#define SCOPE_PROFILER_TYPED_HPP

#include <cstdlib>
#include <string>
#include <typeinfo>

#if defined(__GXX_RTTI) || defined(__cpp_rtti)
#include <cxxabi.h>
#define SP_DETAIL_HAS_RTTI
#endif

namespace sp
{
namespace detail
{

inline void replace_all(std::string &text, const std::string &from, const char *to)
{
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;)
        text.replace(at, from.size(), to);
}

// Removes each last template argument that starts with `opening`.
inline void drop_last_argument(std::string &type, const char *opening)
{
    for (std::size_t at = 0; (at = type.find(opening, at)) != std::string::npos;) {
        std::size_t end = type.find('<', at) + 1;
        for (int depth = 1; depth && end < type.size(); end++)
            depth += (type[end] == '<') - (type[end] == '>');
        if (type[end] == '>')
            type.erase(at, end - at);
        else
            at++;
    }
}

// As a programmer writes it, whichever standard library is in use.
inline std::string tidy_type(std::string type)
{
    replace_all(type, "std::__cxx11::", "std::");
    replace_all(type, "std::__1::", "std::");
    replace_all(type, " >", ">");
    drop_last_argument(type, ", std::allocator<");
    drop_last_argument(type, ", std::char_traits<");
    drop_last_argument(type, ", std::default_delete<");
    replace_all(type, "std::basic_string<char>", "std::string");
    return type;
}

#ifdef SP_DETAIL_HAS_RTTI
inline std::string demangle(const char *mangled)
{
    struct Text {
        char *text;
        ~Text()
        {
            std::free(text);
        }
    } const readable = {abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr)};
    return tidy_type(readable.text ? readable.text : mangled);
}
#else
template <class T> const char *function_naming()
{
    return __PRETTY_FUNCTION__;
}
#endif

// Never freed, since a scope may be entered while statics are being destroyed.
inline const char *typed_name(const std::string &name, const std::string &signature)
{
    return (new std::string(signature.empty() ? name : name + " " + signature))->c_str();
}

} // namespace detail

// The two differ, and a program may turn RTTI off in some files only.
#ifdef SP_DETAIL_HAS_RTTI
inline namespace with_rtti
{
template <class T> std::string type_name()
{
    return detail::demangle(typeid(T).name());
}

// The type at run time: for a polymorphic object, the most derived.
template <class T> std::string type_name(const T &object)
{
    static_cast<void>(object);
    return detail::demangle(typeid(object).name());
}
} // namespace with_rtti
#else
inline namespace without_rtti
{
template <class T> std::string type_name()
{
    const std::string function = detail::function_naming<T>();
    const std::size_t start = function.find("T = ") + 4;
    return detail::tidy_type(function.substr(start, function.size() - 1 - start));
}

// The declared type, which is all that can be known.
template <class T> std::string type_name(const T &)
{
    return type_name<T>();
}
} // namespace without_rtti
#endif

} // namespace sp

#ifdef SP_DISABLE_PROFILING

#define SP_PROFILE_TYPED(name, signature) static_cast<void>(0)
#define SP_PROFILE_TYPED_CTX(profiler, name, signature) static_cast<void>(0)
#define SP_PROFILE_TYPED_IN(name, signature, groups) static_cast<void>(0)
#define SP_PROFILE_TYPED_IN_CTX(profiler, name, signature, groups) static_cast<void>(0)

#else

// Each instantiation has a lambda of its own, and evaluates the two texts on its first pass alone.
#define SP_DETAIL_TYPED(name, signature)                                                           \
    [&]() -> const char * {                                                                        \
        static const char *const sp_this_name = ::sp::detail::typed_name((name), (signature));     \
        return sp_this_name;                                                                       \
    }()

#define SP_PROFILE_TYPED_CTX(profiler, name, signature)                                            \
    SP_DETAIL_SCOPE(profiler, SP_DETAIL_TYPED(name, signature), true)
#define SP_PROFILE_TYPED(name, signature)                                                          \
    SP_PROFILE_TYPED_CTX(::sp_default_profiler(), name, signature)
#define SP_PROFILE_TYPED_IN_CTX(profiler, name, signature, groups)                                 \
    SP_DETAIL_SCOPE_IN(profiler, SP_DETAIL_TYPED(name, signature), true, groups)
#define SP_PROFILE_TYPED_IN(name, signature, groups)                                               \
    SP_PROFILE_TYPED_IN_CTX(::sp_default_profiler(), name, signature, groups)

#endif

#endif
