#include "builder/cli/parser.hpp"
#include "builder/cli/terminal.hpp"
#include "layers/os/failure.hpp"

namespace cudalayer {
namespace {

constexpr int interrupted_status = 130;

http::Options network_options(const Arguments& arguments) {
    http::Options options{.stall_limit = std::chrono::seconds(arguments.number("timeout", 60, 1, 86400)),
                          .retries = static_cast<unsigned>(arguments.number("retries", 5, 0, 100)),
                          .plain_registries = split(lower(join(arguments.texts("insecure-registry"))), ",")};
    // A number of retries that the user chose holds for rate limits too.
    if (arguments.has("retries")) options.patience = {};
    if (arguments.has("offline")) options.offline = arguments.source("offline");
    return options;
}

CommonSettings settings_from(const Arguments& arguments) {
    // GCC 12 destroys an aggregate twice if it lies in bare inner braces and a later member throws, so the type is
    // named.
    CommonSettings settings{
        .indexes = IndexSettings{arguments.sourced("index-url")},
        .debian_mirror = arguments.sourced("debian-mirror"),
        .registry_mirror = arguments.sourced("registry-mirror"),
        .cache = arguments.text("cache-dir").empty() ? Store::default_folder() : arguments.sourced("cache-dir"),
        .specs = arguments.sourced("specs"),
        .jobs = static_cast<unsigned>(arguments.number("jobs", 4, 1, 64)),
        .network = network_options(arguments)};
    for (const auto& url : arguments.texts("extra-index-url"))
        settings.indexes.extra.push_back({url, arguments.source("extra-index-url")});
    for (const auto& folder : arguments.texts("find-links"))
        settings.find_links.push_back({folder, arguments.source("find-links")});
    return settings;
}

// Prints the error and returns the exit status.
int report(const Error& error, Terminal& terminal) {
    // After Ctrl-C, whatever else failed did so because of it.
    if (was_interrupted()) {
        terminal.error(Error("interrupted"));
        return interrupted_status;
    }
    terminal.error(error);
    return error.kind() == Error::Kind::Usage ? 2 : 1;
}

Error with_limits(std::string_view exhaustion) {
    return Error("{}", exhaustion).hint("lower --jobs, or raise a limit. Those in force are {}", process_limits());
}

int run_command(const Strings& words, Terminal& terminal) try {
    const auto parsed = parse_command_line(words);
    if (!parsed) return 0;
    const auto& [command, arguments] = *parsed;
    terminal.set_level(arguments.has("quiet"), arguments.has("verbose"));
    Services services(settings_from(arguments), terminal);
    return command.run({arguments, services});
} catch (const fs::filesystem_error& error) {
    const auto& path = error.path2().empty() ? error.path1() : error.path2();
    throw_system_failure("use", path.string(), error.code());
}

int run(const Strings& words, Terminal& terminal) try {
    return run_command(words, terminal);
} catch (const Error& error) {
    return report(error, terminal);
} catch (const Exhausted& exhausted) {
    return report(with_limits(exhausted.what()), terminal);
} catch (const std::bad_alloc&) {
    return report(with_limits("out of memory"), terminal);
} catch (const std::exception& error) {
    return report(Error("{}", error.what()), terminal);
}

}  // namespace
}  // namespace cudalayer

int main(int count, char** words) {
    cudalayer::prepare_process();
    cudalayer::Terminal terminal;
    return cudalayer::run({words + 1, words + count}, terminal);
}
