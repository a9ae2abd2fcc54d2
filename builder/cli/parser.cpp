#include "builder/cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "build_info.hpp"
#include "builder/cli/help.hpp"
#include "builder/cli/output.hpp"

namespace cudalayer {
namespace {

std::string version_text() {
    const auto bundled = named_list("bundled libraries", split(build_info::bundled_libraries, ","));
    return std::string(trim(fmt::format("cudalayer {}\n{}", build_info::version, bundled)));
}

void declare(CLI::App& app, const Options& options, Arguments& arguments) {
    for (const auto& option : options) {
        const auto names = option.is_positional()
                               ? option.name
                               : (option.letter != 0 ? fmt::format("-{},--", option.letter) : "--") + option.name;
        const auto keep = [&arguments, name = option.name](const CLI::results_t& results) {
            arguments.values[name].insert(arguments.values[name].end(), results.begin(), results.end());
            return true;
        };
        auto* declared = app.add_option(names, keep);
        if (!option.is_positional())
            declared->take_all()->disable_flag_override()->expected(option.value.empty() ? 0 : 1);
    }
}

void check_required(const Command& command, const Arguments& arguments) {
    for (const auto& option : command.options) {
        if (!option.required || arguments.has(option.name)) continue;
        const auto choices = option.choices.empty() ? "" : "choose from " + join(option.choices) + ", ";
        throw Error("{}{} is required", option.is_positional() ? "" : "--", option.name)
            .hint("{}as in `{}`", choices, command.examples[0])
            .usage();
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
Error unexpected(const std::string& word, const Command* command, const std::vector<Command>& commands,
                 const Arguments& arguments) {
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
        const auto name = split_once(word, "=").first;
        const auto listing =
            fmt::format("`cudalayer {} --help` lists the options", command != nullptr ? command->name : "COMMAND");
        const auto guess = did_you_mean(name, choices).value_or(listing);
        return Error("unknown option '{}'", name)
            .hint("{}", owners.empty() ? guess : "it is for " + join(owners))
            .usage();
    }
    const auto takes_components = [](const Option& option) { return option.name == "components"; };
    if (command != nullptr && !arguments.has("components") && is_word(word, "-,@.") &&
        std::any_of(command->options.begin(), command->options.end(), takes_components))
        return Error("unexpected argument '{}'", word)
            .hint("components are named with -c, as in `-c {}`", word)
            .usage();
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
    if (!words.empty() && words[0] == "version") words[0] = "--version";

    const auto commands = all_commands();
    Arguments arguments;
    CLI::App app;
    app.allow_extras()->require_subcommand(0, 1)->allow_windows_style_options(false);
    app.set_version_flag("--version", version_text());
    declare(app, common_options(), arguments);
    for (const auto& command : commands) {
        auto* sub = app.add_subcommand(command.name);
        if (!contains(words, command.name)) continue;
        declare(*sub, command.options, arguments);
        declare(*sub, common_options(), arguments);
    }
    bool wants_help = false;
    try {
        app.parse(Strings(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
        print(fmt::format("{}\n", version.what()));
        return std::nullopt;
    } catch (const CLI::Success&) {
        wants_help = true;
    } catch (const CLI::ParseError& error) {
        throw Error("{}", error.what()).hint("--help describes the command").usage();
    }
    const auto chosen = std::find_if(commands.begin(), commands.end(),
                                     [&](const Command& each) { return app.got_subcommand(each.name); });
    const auto* command = chosen != commands.end() ? &*chosen : nullptr;
    if (const auto extras = app.remaining(true); !extras.empty() && (!wants_help || command == nullptr))
        throw unexpected(extras[0], command, commands, arguments);
    if (wants_help || command == nullptr) {
        print(command != nullptr ? command_help(*command) : overview_help(commands));
        return std::nullopt;
    }
    check_required(*command, arguments);
    read_environment(arguments);
    return std::pair(*command, arguments);
}

}  // namespace cudalayer
