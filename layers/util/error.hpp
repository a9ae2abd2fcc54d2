#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace cudalayer {

// A fault of the work at hand, after which a caller may try another way. It gains context on the way up and is
// rendered once, in main.
class Error : public std::exception {
public:
    enum class Kind {
        Failure,
        Usage,      // the user's arguments, spec or lock
        Transient,  // the same request may work a moment later
        Stale,      // a damaged copy of a file was dropped, so doing the work again fetches it anew
        Damaged,    // bytes do not match their digest
        Unfit,      // a wheel is whole, but cannot be installed
        Untrusted,  // a TLS certificate was refused, or cannot be used
    };

    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : message_(fmt::format(format, std::forward<Args>(args)...)) {}

    template <class... Args>
    void set_hint(fmt::format_string<Args...> format, Args&&... args) {
        hint_ = fmt::format(format, std::forward<Args>(args)...);
    }
    template <class... Args>
    Error&& hint(fmt::format_string<Args...> format, Args&&... args) && {
        set_hint(format, std::forward<Args>(args)...);
        return std::move(*this);
    }
    Error&& as(Kind kind) && {
        kind_ = kind;
        return std::move(*this);
    }
    Error&& usage() && { return std::move(*this).as(Kind::Usage); }
    // For an error with several culprits: a line for each.
    Error&& listing(std::vector<std::string> lines) && {
        lines_ = std::move(lines);
        return std::move(*this);
    }

    void add_context(const std::string& context) { message_ = context + ": " + message_; }

    const char* what() const noexcept override { return message_.c_str(); }
    const std::string& advice() const { return hint_; }
    const std::vector<std::string>& lines() const { return lines_; }
    Kind kind() const { return kind_; }

private:
    std::string message_;
    std::string hint_;
    std::vector<std::string> lines_;
    Kind kind_ = Kind::Failure;
};

// The next two are no fault of the work, so nothing may be tried in its place, or tried again. They are not Errors, in
// order that `catch (const Error&)` lets them pass on to main. Cleaning up is for destructors and `catch (...)`.

// The process got a signal such as Ctrl-C, or this thread's Task was cancelled.
class Interrupted final : public std::exception {
public:
    const char* what() const noexcept override { return "interrupted"; }
};

// The process is out of memory, threads or open files.
class Exhausted final : public std::exception {
public:
    explicit Exhausted(std::string message) : message_(std::move(message)) {}

    void add_context(const std::string& context) { message_ = context + ": " + message_; }
    const char* what() const noexcept override { return message_.c_str(); }

private:
    std::string message_;
};

// Runs `work`; the message of an Error or Exhausted that leaves it names `context` first.
template <class Work>
decltype(auto) with_context(const std::string& context, Work&& work) {
    try {
        return work();
    } catch (Error& error) {
        error.add_context(context);
        throw;
    } catch (Exhausted& exhausted) {
        exhausted.add_context(context);
        throw;
    }
}

// For a stored exception that is thrown more than once, so that no catcher sees the context that another added.
[[noreturn]] inline void rethrow_copy(const std::exception_ptr& stored) {
    try {
        std::rethrow_exception(stored);
    } catch (const Error& error) {
        throw Error(error);
    } catch (const Exhausted& exhausted) {
        throw Exhausted(exhausted);
    }
}

// Runs `work` until it meets no damaged copy. That ends, because the store forgives each file only a few times.
template <class Work>
decltype(auto) refetching_damaged(Work&& work) {
    while (true) {
        try {
            return work();
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Stale) throw;
        }
    }
}

}  // namespace cudalayer
