#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "layers/util/error.hpp"
#include "layers/util/reporter.hpp"

namespace cudalayer {

// Draws events on standard error: bars on a terminal, and plain lines in a log.
class Terminal final : public Reporter {
public:
    Terminal();
    void set_level(bool quiet, bool verbose);

    void warning(const std::string& text) override;
    void notice(const std::string& text) override;
    void detail(const std::string& text) override;
    void progress(const std::string& job, std::uint64_t done, std::uint64_t total) override;
    void expect(std::uint64_t total) override;
    void finished(const std::string& job) override;
    void error(const Error& error);

private:
    using Clock = std::chrono::steady_clock;
    struct Job {
        Clock::time_point started;
        std::uint64_t done = 0;
        std::uint64_t total = 0;
    };

    static std::string pace(const Job& job);
    void say(const std::string& label, std::string_view colour, const std::string& text);
    void redraw(const std::string& above);

    bool live_;
    bool colour_;
    bool quiet_ = false;
    bool verbose_ = false;
    std::mutex mutex_;
    std::map<std::string, Job> jobs_;
    Job overall_;  // its `done` counts the jobs that have finished
    std::map<std::string, bool> said_;
    std::size_t lines_drawn_ = 0;
    Clock::time_point drawn_at_ = Clock::now();
};

}  // namespace cudalayer
