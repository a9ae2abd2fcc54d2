#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"

namespace cudalayer {
namespace {

// The words that an option's value or a positional argument may be; empty for a file or free text.
std::string choices(const Catalogue& catalogue, const Option& option) {
    auto words = option.choices;
    if (option.offers == Option::Offers::Toolkits) {
        for (const auto& series : catalogue.series()) words.push_back(series.str());
    } else if (option.offers == Option::Offers::Components) {
        for (const auto& component : catalogue.components()) words.push_back(component.name);
    }
    return join(words, " ");
}

Options options_of(const Command& command) {
    auto options = command.options;
    for (const auto& option : common_options()) options.push_back(option);
    return options;
}

std::string bash_script(const Catalogue& catalogue) {
    std::string cases;
    Strings names;
    for (const auto& command : all_commands()) {
        names.push_back(command.name);
        std::string words = "--help";
        for (const auto& option : options_of(command)) {
            words += option.is_positional() ? " " + choices(catalogue, option) : " --" + option.name;
            if (!option.value.empty())
                cases +=
                    fmt::format("    {}:--{}) words='{}' ;;\n", command.name, option.name, choices(catalogue, option));
        }
        cases += fmt::format("    {}:*) words='{}' ;;\n", command.name, words);
    }
    return fmt::format(R"(_cudalayer() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} words='{} --help --version' head=
    [ "$COMP_CWORD" -eq 1 ] || case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
    [[ $word != *,* ]] || head=${{word%,*}},
    COMPREPLY=($(compgen -P "$head" -W "$words" -- "${{word##*,}}"))
}}
complete -o default -F _cudalayer cudalayer
)",
                       join(names, " "), cases);
}

std::string fish_script(const Catalogue& catalogue) {
    const auto quoted = [](const std::string& text) { return "'" + replace_all(text, "'", "\\'") + "'"; };
    std::string script;
    for (const auto& command : all_commands()) {
        script += fmt::format("complete -c cudalayer -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                              quoted(command.summary));
        for (const auto& option : options_of(command)) {
            const auto words = choices(catalogue, option);
            std::string name = option.is_positional() ? "" : " -l " + option.name;
            if (!option.value.empty()) name += words.empty() ? " -r" : " -x";
            if (name.empty() && words.empty()) continue;
            script += fmt::format("complete -c cudalayer -n '__fish_seen_subcommand_from {}'{}{} -d {}\n", command.name,
                                  name, words.empty() ? "" : " -a " + quoted(words), quoted(option.help));
        }
    }
    return script;
}

std::string zsh_script(const Catalogue& catalogue) {
    const auto escaped = [](std::string text) {
        for (const auto* special : {"[", "]", ":"}) text = replace_all(text, special, fmt::format("\\{}", special));
        return replace_all(text, "'", "'\\''");
    };
    std::string commands;
    std::string cases;
    for (const auto& command : all_commands()) {
        commands += fmt::format(" '{}[{}]'", command.name, escaped(command.summary));
        cases += command.name + ") _arguments";
        for (const auto& option : options_of(command)) {
            const auto words = choices(catalogue, option);
            const auto value = words.empty() ? ": :_files" : ": :(" + words + ")";
            cases += option.is_positional() ? " '" + value + "'"
                                            : fmt::format(" '*--{}[{}]{}'", option.name, escaped(option.help),
                                                          option.value.empty() ? "" : value);
        }
        cases += " ;;\n";
    }
    return fmt::format(
        "#compdef cudalayer\nif ((CURRENT == 2)); then _values command{}; return; fi\nshift words\n((CURRENT--))\ncase "
        "$words[1] in\n{}esac\n",
        commands, cases);
}

int completions(const Invocation& run) {
    const auto shell = lower(trim(run.arguments.text("SHELL")));
    const std::map<std::string, std::string (*)(const Catalogue&)> scripts = {
        {"bash", bash_script}, {"fish", fish_script}, {"zsh", zsh_script}};
    if (!scripts.contains(shell)) throw Error("unknown shell '{}'", shell).hint("choose bash, zsh or fish").usage();
    print(scripts.at(shell)(run.services.catalogue));
    return 0;
}

}  // namespace

Command completions_command() {
    return {"completions",
            "Print a shell's completion script",
            {{.name = "SHELL", .help = "bash, zsh or fish", .required = true, .choices = {"bash", "zsh", "fish"}}},
            {"source <(cudalayer completions bash)"},
            completions};
}

}  // namespace cudalayer
