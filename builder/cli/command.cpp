#include "builder/cli/command.hpp"

#include "builder/model/spec/settings.hpp"

namespace cudalayer {

std::uint64_t Arguments::number(const std::string& name, std::uint64_t usual, std::uint64_t least,
                                std::uint64_t most) const {
    if (!has(name)) return usual;
    const auto value = parse_number(trim(text(name))).value_or(UINT64_MAX);
    if (value < least || value > most)
        throw Error("{} takes a number from {} to {}, not '{}'", source(name), least, most, text(name)).usage();
    return value;
}

std::vector<Command> all_commands() {
    return {build_command(),       plan_command(),  lock_command(),   list_command(),    install_command(),
            uninstall_command(),   path_command(),  env_command(),    verify_command(),  inspect_command(),
            diff_command(),        sbom_command(),  doctor_command(), resolve_command(), cache_command(),
            completions_command(), manual_command()};
}

Option platform_option(std::string help) {
    return {.name = "platform",
            .value = "PLATFORM",
            .help = std::move(help),
            .choices = find_setting("platforms").option.choices};
}

Options common_options() {
    Options options = {{"index-url", "URL", "The wheel index; by default the one that pip or uv uses"},
                       {.name = "extra-index-url",
                        .value = "URL",
                        .help = "A further wheel index; by default those that pip or uv uses",
                        .repeatable = true},
                       {.name = "find-links",
                        .value = "DIR",
                        .help = "A folder of wheels and .deb files, tried first",
                        .repeatable = true},
                       {"debian-mirror", "URL", "The root above debian/ and debian-security/"},
                       {"registry-mirror", "URL", "A registry that stands in for Docker Hub when images are read"},
                       {"offline", "", "Fetch nothing: use the cache and --find-links"},
                       {"cache-dir", "DIR", "The cache; by default ~/.cache/cudalayer"},
                       {"specs", "DIR", "A folder of toolkits, laid over the built-in ones"},
                       {"jobs", "N", "How many layers are made at once; by default 4", 'j'},
                       {"timeout", "SECONDS", "Give up on a connection that is silent this long; by default 60"},
                       {"retries", "N", "How often a failed request is tried again; by default 5"},
                       {.name = "insecure-registry",
                        .value = "HOST",
                        .help = "A registry that may be spoken to without TLS",
                        .repeatable = true}};
    for (auto& option : options) option.group = "Downloads and the cache";
    options.insert(
        options.end(),
        {{.name = "json", .help = "Print the result as JSON", .group = "Output"},
         {.name = "quiet", .help = "Print only the result, warnings and errors", .letter = 'q', .group = "Output"},
         {.name = "verbose", .help = "Print every request, and list every file", .letter = 'v', .group = "Output"}});
    return options;
}

}  // namespace cudalayer
