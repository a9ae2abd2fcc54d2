#include "builder/cli/help.hpp"

#include "builder/cli/output.hpp"

namespace cudalayer {
namespace {

// A name, and its explanation in a column beside it. A name that is too long for that gets a line of its own.
std::string help_entry(const std::string& name, const std::string& explanation, std::size_t column) {
    const auto head = "  " + name;
    const auto lines = wrapped(explanation, column);
    return head.size() + 2 <= column ? head + lines.substr(head.size()) : head + "\n" + lines;
}

std::string option_entry(const Option& option) {
    constexpr std::size_t column = 28;
    const auto letter = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "    ";
    const auto name = option.is_positional()
                          ? option.name
                          : letter + "--" + option.name + (option.value.empty() ? "" : " " + option.value);
    return help_entry(name, option.full_help(), column);
}

// A command that is wrapped could not be copied, so these never are.
std::string example_section(const Strings& examples) { return "\nExamples:\n  " + join(examples, "\n  ") + "\n"; }

std::string usage_line(const Command& command) {
    auto line = "Usage: cudalayer " + command.name;
    for (const auto& option : command.options) {
        if (option.is_positional()) line += option.required ? " " + option.name : " [" + option.name + "]";
        if (!option.is_positional() && option.required) line += " --" + option.name + " " + option.value;
    }
    return line + " [OPTIONS]\n";
}

}  // namespace

std::string overview_help(const std::vector<Command>& commands) {
    constexpr std::size_t column = 15;
    auto text =
        wrapped("cudalayer assembles OCI images straight from NVIDIA's CUDA wheels, with no daemon and no root.");
    text += "\nUsage: cudalayer COMMAND [OPTIONS]\n";
    text += example_section({"cudalayer build 12.8 --components runtime,cudnn", "cudalayer build . --push",
                             "cudalayer build --for torch==2.8.0 --base python:3.12-slim --load",
                             "cudalayer install 12.8 --prefix ~/cuda --with r"});
    text += "\nCommands:\n";
    for (const auto& command : commands) text += help_entry(command.name, command.summary, column);
    return text + "\n" +
           wrapped("`cudalayer COMMAND --help` describes a command, and `cudalayer version` names this release.");
}

std::string command_help(const Command& command) {
    // Sections stand in the order in which their first options do.
    std::vector<std::pair<std::string, std::string>> sections = {{"Arguments", ""}, {"Usual options", ""}};
    const auto add = [&](const std::string& heading, const Option& option) {
        auto section =
            std::find_if(sections.begin(), sections.end(), [&](const auto& each) { return each.first == heading; });
        if (section == sections.end()) section = sections.emplace(section, heading, "");
        section->second += option_entry(option);
    };
    for (const auto& options : {command.options, common_options()}) {
        for (const auto& option : options) {
            if (option.is_positional()) {
                add("Arguments", option);
            } else if (contains(command.usual, option.name)) {
                add("Usual options", option);
            } else {
                add(!option.group.empty() ? option.group : command.usual.empty() ? "Options" : "Other options", option);
            }
        }
    }
    auto text = wrapped(command.summary + ".") + "\n" + usage_line(command) + example_section(command.examples);
    for (const auto& [heading, entries] : sections)
        text += entries.empty() ? "" : fmt::format("\n{}:\n{}", heading, entries);
    return text + "\n" + wrapped("The last two groups can also be set as variables, such as CUDALAYER_CACHE_DIR.");
}

}  // namespace cudalayer
