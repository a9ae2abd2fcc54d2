#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "build_info.hpp"
#include "cli/output.hpp"

namespace cudalayer {
namespace {

constexpr auto overview = R"(Examples:
  cudalayer build 12.8 --components runtime,cudnn --push
  cudalayer build . --push
  cudalayer build --for torch==2.8.0 --base python:3.12-slim --load
  cudalayer install 12.8 --prefix ~/cuda --with r

`cudalayer COMMAND --help` describes a command. Each common option can also be set as CUDALAYER_<NAME>.)";

std::string version_text() {
    const auto bundled = named_list("bundled libraries", split(build_info::bundled_libraries, ","));
    return std::string(trim(fmt::format("cudalayer {}\n{}", build_info::version, bundled)));
}

void declare(CLI::App& app, const Options& options, const std::string& group, Arguments& arguments) {
    for (const auto& option : options) {
        const auto names = option.is_positional()
                               ? option.name
                               : (option.letter != 0 ? fmt::format("-{},--", option.letter) : "--") + option.name;
        const auto keep = [&arguments, name = option.name](const CLI::results_t& results) {
            arguments.values[name].insert(arguments.values[name].end(), results.begin(), results.end());
            return true;
        };
        auto* declared = app.add_option(names, keep, option.full_help())->type_name(option.value);
        if (option.is_positional()) {
            declared->required(option.required);
        } else {
            declared->group(group)
                ->take_all()
                ->disable_flag_override()
                ->expected(option.value.empty() ? 0 : 1)
                ->required(option.required);
        }
    }
}

void read_environment(Arguments& arguments) {
    for (const auto& option : common_options()) {
        auto variable = "CUDALAYER_" + replace_all(option.name, "-", "_");
        std::transform(variable.begin(), variable.end(), variable.begin(), ::toupper);
        const std::string value(trim(environment(variable)));
        if (arguments.has(option.name) || value.empty()) continue;
        arguments.variables[option.name] = variable;
        if (!option.value.empty()) {
            arguments.values[option.name] = option.repeatable ? split(value, ",") : Strings{value};
        } else if (contains(Strings{"1", "true", "yes", "on"}, lower(value))) {
            arguments.values[option.name] = {"true"};
        } else if (!contains(Strings{"0", "false", "no", "off"}, lower(value))) {
            throw Error("{} takes true or false, not '{}'", variable, value).usage();
        }
    }
}

// Only an option's name is quoted, since its value may hold a password.
Error unexpected(const std::string& word, const Command* command, const std::vector<Command>& commands) {
    Strings choices;
    if (word.starts_with('-')) {
        for (const auto& options : {command != nullptr ? command->options : Options(), common_options()}) {
            for (const auto& option : options) {
                if (!option.is_positional()) choices.push_back("--" + option.name);
            }
        }
        Strings owners;
        for (const auto& other : commands) {
            const auto same = [&](const Option& option) { return "--" + option.name == split_once(word, "=").first; };
            if (std::any_of(other.options.begin(), other.options.end(), same)) owners.push_back(other.name);
        }
        return Error("unknown option '{}'", split_once(word, "=").first)
            .hint("{}", owners.empty() ? suggest(split_once(word, "=").first, choices) : "it is for " + join(owners))
            .usage();
    }
    if (command != nullptr) {
        return Error("unexpected argument '{}'", split_once(word, "://").first)
            .hint("a list has commas and no spaces, or stands in quotes")
            .usage();
    }
    choices.reserve(commands.size());
    for (const auto& each : commands) choices.push_back(each.name);
    return Error("unknown command '{}'", word).hint("{}", suggest(word, choices)).usage();
}

}  // namespace

std::optional<std::pair<Command, Arguments>> parse_command_line(Strings words) {
    if (!words.empty() && words[0] == "help") {
        words.erase(words.begin());
        words.emplace_back("--help");
    }
    const auto commands = all_commands();
    Arguments arguments;
    CLI::App app("Assembles OCI images straight from NVIDIA's CUDA wheels: no daemon, no root.", "cudalayer");
    app.get_formatter()->column_width(30);
    app.allow_extras()->require_subcommand(0, 1);
    app.set_version_flag("--version", version_text());
    declare(app, common_options(), "Common options", arguments);
    for (const auto& command : commands) {
        auto* sub = app.add_subcommand(command.name, command.summary)->group("Commands");
        sub->footer("Examples:\n  " + join(command.examples, "\n  "));
        if (!contains(words, command.name)) continue;
        declare(*sub, command.options, "Options", arguments);
        declare(*sub, common_options(), "Common options", arguments);
    }
    app.footer(overview);
    try {
        app.parse(Strings(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
        print(fmt::format("{}\n", version.what()));
        return std::nullopt;
    } catch (const CLI::Success&) {
        print(app.help());
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw Error("{}", error.what()).hint("--help describes the command").usage();
    }
    const auto chosen = std::find_if(commands.begin(), commands.end(),
                                     [&](const Command& each) { return app.got_subcommand(each.name); });
    const auto* command = chosen != commands.end() ? &*chosen : nullptr;
    if (const auto extras = app.remaining(true); !extras.empty()) throw unexpected(extras[0], command, commands);
    if (command == nullptr) {
        print(app.help());
        return std::nullopt;
    }
    read_environment(arguments);
    return std::pair(*command, arguments);
}

}  // namespace cudalayer
