#include <csignal>

#include "builder/cli/parser.hpp"
#include "builder/cli/terminal.hpp"

namespace cudalayer {
namespace {

// The first signal lets the work unwind and clean up; a second one ends the process at once.
void handle_signals() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { cancel_everything(); };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
    action.sa_handler = SIG_IGN;
    action.sa_flags = 0;
    for (const int number : {SIGPIPE, SIGXFSZ}) sigaction(number, &action, nullptr);
}

Settings settings_from(const Arguments& arguments) {
    return {.index_url = arguments.text("index-url"),
            .find_links = arguments.texts("find-links"),
            .debian_mirror = arguments.text("debian-mirror"),
            .cache = full_path(arguments.text("cache-dir").empty() ? Store::default_folder()
                                                                   : typed_path(arguments.text("cache-dir"))),
            .specs = arguments.text("specs"),
            .jobs = static_cast<unsigned>(arguments.number("jobs", 4, 1, 64)),
            .network = {std::chrono::seconds(arguments.number("timeout", 60, 1, 86400)),
                        static_cast<unsigned>(arguments.number("retries", 5, 0, 100)), arguments.has("offline"),
                        split(lower(join(arguments.texts("insecure-registry"))), ",")}};
}

int run(const Strings& words, Terminal& terminal) try {
    const auto parsed = parse_command_line(words);
    if (!parsed) return 0;
    const auto& [command, arguments] = *parsed;
    terminal.set_level(arguments.has("quiet"), arguments.has("verbose"));
    Services services(settings_from(arguments), terminal);
    return command.run({arguments, services});
} catch (const Error& error) {
    terminal.error(error);
    return error.kind() == Error::Kind::Cancelled ? 128 + SIGINT : error.kind() == Error::Kind::Usage ? 2 : 1;
} catch (const fs::filesystem_error& error) {
    terminal.error(
        Error("{}: {}", (error.path2().empty() ? error.path1() : error.path2()).string(), error.code().message()));
    return 1;
} catch (const std::exception& error) {
    terminal.error(Error("{}", error.what()));
    return 1;
}

}  // namespace
}  // namespace cudalayer

int main(int count, char** words) {
    cudalayer::handle_signals();
    cudalayer::Terminal terminal;
    return cudalayer::run({words + 1, words + count}, terminal);
}
