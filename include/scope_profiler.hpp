/* scope-profiler for C++11: regions that end however their scope is left.
 *
 *   SP_DISABLE_PROFILING  the SP_PROFILE_* macros expand to nothing
 *   SP_HEADER_ONLY        the recorder is defined inline (C++17); set it in every file
 *   SP_USE_LIKWID         each scope is also a LIKWID marker region
 */
#ifndef SCOPE_PROFILER_HPP
#define SCOPE_PROFILER_HPP

#if defined(SP_HEADER_ONLY) && __cplusplus < 201703L
#error "SP_HEADER_ONLY needs C++17"
#endif

#include "scope_profiler.h"
#include "scope_profiler_bindings.h"
#include "scope_profiler_embed.h"
#include "scope_profiler_groups.h"
#include "scope_profiler_typed.hpp"

#ifdef SP_HEADER_ONLY
// Its slow paths are `inline` for linkage and `noinline` for speed, which GCC takes for a mistake.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
#include "scope_profiler_impl.h"
#pragma GCC diagnostic pop
#endif

#include <cstddef>

#ifdef SP_USE_LIKWID
#include <likwid-marker.h>
#include <string>
#endif

namespace sp
{

// The classes differ with SP_USE_LIKWID, and a program may set it in some files only.
#ifdef SP_USE_LIKWID
inline namespace with_likwid
{

inline void likwid_thread_init()
{
    LIKWID_MARKER_THREADINIT;
}

class LikwidSession
{
  public:
    LikwidSession()
    {
        LIKWID_MARKER_INIT;
        likwid_thread_init();
    }
    ~LikwidSession()
    {
        LIKWID_MARKER_CLOSE;
    }
    LikwidSession(const LikwidSession &) = delete;
    LikwidSession &operator=(const LikwidSession &) = delete;
};

namespace marker
{
// Keeps its own copy of the name, since the context may be gone before the scope ends.
class Marker
{
  public:
    void start(const sp_scope &call)
    {
        if (call.slot < 0)
            return;
        name_ = sp_profiler_region_name(call.profiler, call.region);
        LIKWID_MARKER_START(name_.c_str());
    }
    void stop() noexcept
    {
        if (!name_.empty()) {
            LIKWID_MARKER_STOP(name_.c_str());
        }
        name_.clear();
    }
    void swap(Marker &other) noexcept
    {
        name_.swap(other.name_);
    }

  private:
    std::string name_;
};
} // namespace marker
#else
inline namespace without_likwid
{

inline void likwid_thread_init()
{
}

class LikwidSession
{
  public:
    // User-provided, so that an unused variable of this type draws no warning.
    LikwidSession()
    {
    }
    LikwidSession(const LikwidSession &) = delete;
    LikwidSession &operator=(const LikwidSession &) = delete;
};

namespace marker
{
struct Marker {
    void start(const sp_scope &) noexcept
    {
    }
    void stop() noexcept
    {
    }
    void swap(Marker &) noexcept
    {
    }
};
} // namespace marker
#endif

// One call of a region. It must end on the thread that began it.
class Scope
{
  public:
    Scope(sp_profiler *profiler, int region) noexcept
        : Scope(sp_profiler_scope_begin(profiler, region))
    {
    }
    explicit Scope(int region) noexcept
    {
        sp_scope_open(&call_, region);
        marker_.start(call_);
    }
    Scope(Scope &&other) noexcept
    {
        take(other);
    }
    Scope &operator=(Scope &&other) noexcept
    {
        if (this != &other) {
            end();
            take(other);
        }
        return *this;
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope()
    {
        end();
    }

  private:
    friend class ProfileScope;

    explicit Scope(const sp_scope &call) noexcept : call_(call)
    {
        marker_.start(call_);
    }
    Scope(const char *name, sp_site &site) noexcept
    {
        sp_site_open(&call_, &site, name);
        marker_.start(call_);
    }
    void end() noexcept
    {
        marker_.stop();
        sp_scope_close(&call_);
    }
    void take(Scope &other) noexcept
    {
        call_ = other.call_;
        other.call_.slot = -1;
        marker_.swap(other.marker_);
    }

    sp_scope call_;
    marker::Marker marker_;
};

// One call of the region of that name. The SP_PROFILE_* macros make these.
class ProfileScope
{
  public:
    ProfileScope(const char *name, const char *file, int line) noexcept
        : ProfileScope(sp_default_profiler(), name, file, line)
    {
    }
    ProfileScope(sp_profiler *profiler, const char *name, const char *file, int line) noexcept
        : scope_(profiler, sp_profiler_region_at(profiler, name, file, line))
    {
    }
    ProfileScope(const char *name, sp_site &site) noexcept : scope_(name, site)
    {
    }
    ProfileScope(sp_profiler *profiler, const char *name, sp_site &site) noexcept
        : scope_(sp_site_begin(profiler, &site, name))
    {
    }
    ProfileScope(sp_profiler *profiler, const char *name, sp_site &site,
                 const char *groups) noexcept
        : scope_(sp_site_begin_in_groups(profiler, &site, name, groups))
    {
    }
    ProfileScope(const ProfileScope &) = delete;
    ProfileScope &operator=(const ProfileScope &) = delete;

  private:
    Scope scope_;
};

} // namespace with_likwid or without_likwid

namespace detail
{
// Whether text[first] to text[last] is the inside of one string literal. It halves the range to
// stay within the compilers' limit on constexpr depth.
constexpr bool has_no_quote(const char *text, std::size_t first, std::size_t last)
{
    return first >= last ? text[first] != '"'
                         : has_no_quote(text, first, (first + last) / 2) &&
                               has_no_quote(text, (first + last) / 2 + 1, last);
}

// Judged by spelling: the type of a literal is also that of an array whose content changes.
template <std::size_t N> constexpr bool is_literal(const char (&spelling)[N])
{
    return N > 3 && spelling[0] == '"' && spelling[N - 2] == '"' &&
           has_no_quote(spelling, 1, N - 3);
}
} // namespace detail

} // namespace sp

#ifdef SP_DISABLE_PROFILING

#define SP_PROFILE_SCOPE(name) static_cast<void>(0)
#define SP_PROFILE_SCOPE_CTX(profiler, name) static_cast<void>(0)
#define SP_PROFILE_FUNCTION() static_cast<void>(0)
#define SP_PROFILE_FUNCTION_CTX(profiler) static_cast<void>(0)
#define SP_PROFILE_SCOPE_IN(name, groups) static_cast<void>(0)
#define SP_PROFILE_SCOPE_IN_CTX(profiler, name, groups) static_cast<void>(0)
#define SP_PROFILE_FUNCTION_IN(groups) static_cast<void>(0)
#define SP_PROFILE_FUNCTION_IN_CTX(profiler, groups) static_cast<void>(0)

#else

#define SP_DETAIL_PASTE(a, b) a##b
#define SP_DETAIL_VARIABLE(line) SP_DETAIL_PASTE(sp_profile_scope_, line)
#define SP_DETAIL_IS_LITERAL(...) ::sp::detail::is_literal(#__VA_ARGS__)

#ifdef __GNUC__
#define SP_DETAIL_FUNCTION __PRETTY_FUNCTION__
#else
#define SP_DETAIL_FUNCTION __func__
#endif

// The lambda keeps this one declaration, so that it is right as the body of an if or a loop.
#define SP_DETAIL_SITE(fixed_name)                                                                 \
    []() -> sp_site & {                                                                            \
        static sp_site sp_this_site = {__FILE__, __LINE__, (fixed_name), 0};                       \
        return sp_this_site;                                                                       \
    }()
#define SP_DETAIL_DEFAULT_SCOPE(name, fixed_name)                                                  \
    const ::sp::ProfileScope SP_DETAIL_VARIABLE(__LINE__)((name), SP_DETAIL_SITE(fixed_name))
#define SP_DETAIL_SCOPE(profiler, name, fixed_name)                                                \
    const ::sp::ProfileScope SP_DETAIL_VARIABLE(__LINE__)((profiler), (name),                      \
                                                          SP_DETAIL_SITE(fixed_name))
#define SP_DETAIL_SCOPE_IN(profiler, name, fixed_name, groups)                                     \
    const ::sp::ProfileScope SP_DETAIL_VARIABLE(__LINE__)((profiler), (name),                      \
                                                          SP_DETAIL_SITE(fixed_name), (groups))

#define SP_PROFILE_SCOPE_CTX(profiler, name)                                                       \
    SP_DETAIL_SCOPE(profiler, name, SP_DETAIL_IS_LITERAL(name))
#define SP_PROFILE_SCOPE(name) SP_DETAIL_DEFAULT_SCOPE(name, SP_DETAIL_IS_LITERAL(name))
#define SP_PROFILE_FUNCTION_CTX(profiler) SP_DETAIL_SCOPE(profiler, SP_DETAIL_FUNCTION, true)
#define SP_PROFILE_FUNCTION() SP_DETAIL_DEFAULT_SCOPE(SP_DETAIL_FUNCTION, true)

// The same for a region in groups, such as "io,solver".
#define SP_PROFILE_SCOPE_IN_CTX(profiler, name, groups)                                            \
    SP_DETAIL_SCOPE_IN(profiler, name, SP_DETAIL_IS_LITERAL(name), groups)
#define SP_PROFILE_SCOPE_IN(name, groups)                                                          \
    SP_PROFILE_SCOPE_IN_CTX(::sp_default_profiler(), name, groups)
#define SP_PROFILE_FUNCTION_IN_CTX(profiler, groups)                                               \
    SP_DETAIL_SCOPE_IN(profiler, SP_DETAIL_FUNCTION, true, groups)
#define SP_PROFILE_FUNCTION_IN(groups) SP_PROFILE_FUNCTION_IN_CTX(::sp_default_profiler(), groups)

#endif

#endif
