#include "builder/cli/terminal.hpp"

#include "builder/cli/output.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {

Terminal::Terminal()
    : live_(terminal_width() && environment("TERM") != "dumb"), colour_(live_ && environment("NO_COLOR").empty()) {}

void Terminal::set_level(bool quiet, bool verbose) {
    quiet_ = quiet;
    verbose_ = verbose;
}

void Terminal::say(const std::string& label, std::string_view colour, const std::string& text) {
    const std::lock_guard lock(mutex_);
    // Each platform of an image would repeat it.
    if (!label.empty() && std::exchange(said_[text], true)) return;
    const auto head = label.empty() ? "" : colour_ ? fmt::format("\x1b[1;{}m{}:\x1b[0m ", colour, label) : label + ": ";
    redraw(head + printable(text) + "\n");
}

void Terminal::warning(const std::string& text) { say("warning", "33", text); }

void Terminal::notice(const std::string& text) {
    if (!quiet_) say("note", "36", text);
}

void Terminal::detail(const std::string& text) {
    if (verbose_) say("", "", text);
}

void Terminal::error(const Error& error) {
    jobs_.clear();
    said_.clear();
    say("error", "31", error.what());
    for (const auto& line : error.lines()) print_message("  " + printable(line) + "\n");
    if (!error.advice().empty()) say("  hint", "36", error.advice());
}

std::string Terminal::pace(const Job& job) {
    const auto seconds = std::max(0.05, std::chrono::duration<double>(Clock::now() - job.started).count());
    const auto rate = std::max(1.0, static_cast<double>(job.done) / seconds);
    const auto speed = human_size(static_cast<std::uint64_t>(rate)) + "/s";
    if (job.total == 0 || job.done == 0) return fmt::format("{}, {}", human_size(job.done), speed);
    const auto left = static_cast<double>(job.total - std::min(job.done, job.total)) / rate;
    return fmt::format("{} of {}, {}, {:.0f} s left", human_size(job.done), human_size(job.total), speed, left);
}

void Terminal::progress(const std::string& job, std::uint64_t done, std::uint64_t total) {
    if (quiet_) return;
    const std::lock_guard lock(mutex_);
    auto& state = jobs_.emplace(job, Job{Clock::now()}).first->second;
    state = {done < state.done ? Clock::now() : state.started, done, total};
    if (Clock::now() - drawn_at_ < std::chrono::milliseconds(live_ ? 100 : 10'000)) return;
    drawn_at_ = Clock::now();
    if (live_) return redraw("");
    for (const auto& [name, each] : jobs_) print_message(fmt::format("{}: {}\n", printable(name), pace(each)));
}

void Terminal::expect(std::uint64_t total) {
    const std::lock_guard lock(mutex_);
    overall_ = {Clock::now(), 0, total};
}

void Terminal::finished(const std::string& job) {
    const std::lock_guard lock(mutex_);
    const auto entry = jobs_.extract(job);
    if (!entry) return;
    overall_.done += entry.mapped().done;
    const auto seconds = std::chrono::duration<double>(Clock::now() - entry.mapped().started).count();
    redraw(live_ ? "" : fmt::format("{}: done in {:.1f} s\n", printable(job), seconds));
}

void Terminal::redraw(const std::string& above) {
    if (!live_) return print_message(above);
    const auto width = terminal_width().value_or(80);
    std::vector<Strings> rows;
    std::size_t longest = 0;
    for (const auto& job : jobs_) longest = std::max(longest, job.first.size());
    const auto cells = std::min<std::size_t>(30, width - std::min(width, longest + 50));
    if (auto all = overall_; all.total > 0 && !jobs_.empty()) {
        for (const auto& job : jobs_) all.done += job.second.done;
        all.done = std::min(all.done, all.total);
        rows.push_back({"in all", bar(all.done, all.total, cells, "─"), pace(all)});
    }
    for (const auto& [name, job] : jobs_) {
        if (rows.size() < 12) rows.push_back({name, bar(job.done, job.total, cells, "─"), pace(job)});
    }
    // With wrapping off, a narrow window cannot throw the count of lines off.
    const auto up = lines_drawn_ > 0 ? fmt::format("\x1b[{}F\x1b[J", lines_drawn_) : "";
    print_message(up + above + (rows.empty() ? "" : "\x1b[?7l" + columns(rows) + "\x1b[?7h"));
    lines_drawn_ = rows.size();
}

}  // namespace cudalayer
