#include "build_info.hpp"
#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"

namespace cudalayer {
namespace {

std::string roff(const std::string& text) {
    return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-") + "\n";
}

std::string option_list(const Options& options) {
    std::string text;
    for (const auto& option : options) {
        const auto letter = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "";
        text += ".TP\n.B " +
                roff(option.is_positional()
                         ? option.name
                         : std::string(trim(fmt::format("{}--{} {}", letter, option.name, option.value)))) +
                roff(option.full_help() + ".");
    }
    return text;
}

int manual(const Invocation& /*run*/) {
    auto page = fmt::format(R"(.TH CUDALAYER 1 "" "cudalayer {}"
.SH NAME
cudalayer \- assemble OCI images straight from NVIDIA's CUDA wheels
.SH SYNOPSIS
.B cudalayer
.I COMMAND
.RI [ OPTIONS ]
.SH COMMANDS
)",
                            build_info::version);
    for (const auto& command : all_commands()) {
        page +=
            ".SS " + command.name + "\n" + roff(command.summary + ".") + option_list(command.options) + ".PP\n.nf\n";
        for (const auto& example : command.examples) page += roff(example);
        page += ".fi\n";
    }
    print(page + ".SH COMMON OPTIONS\nEach can also be set as CUDALAYER_<NAME>.\n" + option_list(common_options()) +
          ".SH EXIT STATUS\n0 is success, 2 is bad usage or a bad spec, 130 is an interrupt, and 1 is any other "
          "failure.\n");
    return 0;
}

}  // namespace

Command manual_command() { return {"manual", "Print the manual page", {}, {"cudalayer manual | man -l -"}, manual}; }

}  // namespace cudalayer
