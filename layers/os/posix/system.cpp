#include "layers/os/system.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "layers/os/file.hpp"
#include "layers/util/error.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// Otherwise the next files to be opened would get these numbers, and with them our messages.
void open_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != stream) std::_Exit(1);
    }
}

void set_handler(int number, void (*handler)(int), unsigned flags = 0) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    ::sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
    struct sigaction action {};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void handle_signals() {
    // The first signal lets the work unwind and clean up; a second one ends the process at once.
    // A call that waits on a pipe is not restarted, so that it ends too.
    const auto cancel = [](int /*signal*/) { cancel_everything(); };
    for (const int number : {SIGINT, SIGTERM}) set_handler(number, cancel, SA_RESETHAND);
    if (!is_ignored(SIGHUP)) set_handler(SIGHUP, cancel, SA_RESETHAND);  // nohup ignores it
    for (const int number : {SIGPIPE, SIGXFSZ}) set_handler(number, SIG_IGN);
    // While it is ignored, the kernel throws children's exit statuses away.
    set_handler(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::optional<std::uint64_t> resource_limit(int resource) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
    return limit.rlim_cur;
}

std::optional<std::uint64_t> container_limit(const fs::path& file) {
    try {
        return parse_number(trim(read_file(file, 100)));
    } catch (const std::exception&) {
        return std::nullopt;  // the limits are read to explain Exhausted, so there may be no descriptor to spare
    }
}

}  // namespace

void prepare_process() {
    open_standard_streams();
    handle_signals();
}

std::string environment(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? value : "";
}

Strings all_variables() {
    Strings variables;
    for (char** each = environ; *each != nullptr; ++each) variables.emplace_back(*each);
    return variables;
}

unsigned user_id() { return ::getuid(); }

std::string system_roots_file() {
    for (const auto* file : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch and Gentoo
                             "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat and Amazon Linux
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
                             "/etc/ssl/ca-bundle.pem",                             // SUSE
                             "/etc/ssl/cert.pem"}) {
        if (is_readable_file(file)) return file;
    }
    return "";
}

std::string system_roots() {
    constexpr std::uint64_t max_size = 16'000'000;
    const auto file = system_roots_file();
    return file.empty() ? "" : read_file(file, max_size);
}

std::string process_limits() {
    Strings limits;
    const auto add_size = [&](std::optional<std::uint64_t> bytes, std::string_view what) {
        if (bytes) limits.push_back(fmt::format("{} of {}", human_size(*bytes), what));
    };
    const auto add_count = [&](std::optional<std::uint64_t> count, std::string_view what) {
        if (count) limits.push_back(fmt::format("{} {}", *count, what));
    };
    add_size(resource_limit(RLIMIT_AS), "memory (ulimit -v)");
    add_size(resource_limit(RLIMIT_DATA), "data (ulimit -d)");
    add_size(container_limit("/sys/fs/cgroup/memory.max"), "memory (the container's memory.max)");
    add_count(resource_limit(RLIMIT_NPROC), "processes and threads (ulimit -u)");
    for (const auto* file : {"/sys/fs/cgroup/pids.max", "/sys/fs/cgroup/pids/pids.max"})
        add_count(container_limit(file), "processes and threads (the container's pids.max)");
    add_count(resource_limit(RLIMIT_NOFILE), "open files (ulimit -n)");
    return join(limits);
}

std::optional<std::size_t> terminal_width() {
    if (::isatty(STDERR_FILENO) != 1) return std::nullopt;
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col > 0 ? window.ws_col : 80;
}

}  // namespace cudalayer
