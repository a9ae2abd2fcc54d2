#include "layers/os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "layers/os/failure.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// It ends in a null, and points into `words`.
std::vector<char*> c_strings(Strings& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

std::string all_written_to(int descriptor) {
    std::string text(std::max<off_t>(0, lseek(descriptor, 0, SEEK_END)), '\0');
    text.resize(std::max<ssize_t>(0, pread(descriptor, text.data(), text.size(), 0)));
    return text;
}

}  // namespace

// What it prints may be a secret, so that goes to files that never reach a disk.
struct Process::Running : cudalayer::Immovable {
    int output = memfd_create("output", MFD_CLOEXEC);
    int errors = memfd_create("errors", MFD_CLOEXEC);
    int input = -1;
    pid_t id = 0;

    ~Running() {
        if (id != 0) {
            kill(id, SIGKILL);
            waitpid(id, nullptr, 0);
        }
        for (const int descriptor : {output, errors, input}) {
            if (descriptor >= 0) close(descriptor);
        }
    }
};

Process::Process(Strings command, std::optional<Strings> only_variables) : running_(std::make_unique<Running>()) {
    std::array<int, 2> ends{};
    if (running_->output < 0 || running_->errors < 0 || pipe2(ends.data(), O_CLOEXEC) != 0)
        throw_system_failure("make a pipe for", command[0]);
    running_->input = ends[1];
    fcntl(running_->input, F_SETFL, O_NONBLOCK);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, running_->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, running_->errors, STDERR_FILENO);
    // The signals that we ignore would stay ignored in the program.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGHUP);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t id = 0;
    const int failure = posix_spawnp(&id, command[0].c_str(), &actions, &attributes, c_strings(command).data(),
                                     only_variables ? c_strings(*only_variables).data() : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    if (failure != 0) throw_system_failure("run", command[0], {failure, std::generic_category()});
    running_->id = id;
}

Process::~Process() = default;

void Process::write(std::string_view bytes) {
    while (!bytes.empty() && took_all_input_) {
        check_cancelled();
        pollfd ready{running_->input, POLLOUT, 0};
        poll(&ready, 1, 50);
        const auto written = ::write(running_->input, bytes.data(), bytes.size());
        if (written < 0 && errno != EAGAIN) took_all_input_ = false;
        if (written > 0) bytes.remove_prefix(written);
    }
}

Process::Result Process::finish() {
    close(std::exchange(running_->input, -1));
    int status = -1;  // a wait that fails leaves it so, and is no success
    while (waitpid(running_->id, &status, WNOHANG) == 0) sleep_for(std::chrono::milliseconds(5));
    running_->id = 0;
    return {status == 0, all_written_to(running_->output), all_written_to(running_->errors), took_all_input_};
}

}  // namespace cudalayer
