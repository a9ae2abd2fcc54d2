#include "layers/os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "layers/base/task.hpp"
#include "layers/os/failure.hpp"

namespace cudalayer {

Process::Process(Strings command) : output_("output", File::Mode::Memory), errors_("errors", File::Mode::Memory) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("make a pipe for", command[0]);
    std::vector<char*> arguments(command.size() + 1);
    std::transform(command.begin(), command.end(), arguments.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_.descriptor(), STDERR_FILENO);
    // The signals that we ignore would stay ignored in the program.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGHUP);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    const int failure = posix_spawnp(&id_, command[0].c_str(), &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    if (failure != 0) {
        close(ends[1]);
        throw system_failure("run", command[0], failure);
    }
    input_ = ends[1];
    fcntl(input_, F_SETFL, O_NONBLOCK);
}

Process::~Process() {
    if (id_ != 0) {
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    if (input_ >= 0) close(input_);
}

void Process::write(std::string_view bytes) {
    while (!bytes.empty() && took_all_input_) {
        check_cancelled();
        pollfd ready{input_, POLLOUT, 0};
        poll(&ready, 1, 50);
        const auto written = ::write(input_, bytes.data(), bytes.size());
        if (written < 0 && errno != EAGAIN) took_all_input_ = false;
        if (written > 0) bytes.remove_prefix(written);
    }
}

Process::Result Process::finish() {
    close(std::exchange(input_, -1));
    int status = -1;  // a wait that fails leaves it so, and is no success
    while (waitpid(id_, &status, WNOHANG) == 0) sleep_for(std::chrono::milliseconds(5));
    id_ = 0;
    return {status == 0, output_.read(0, output_.size()), errors_.read(0, errors_.size()), took_all_input_};
}

}  // namespace cudalayer
