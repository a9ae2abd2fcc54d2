#pragma once

#include "builder/model/spec/option.hpp"
#include "builder/stages/driver/services.hpp"
#include "layers/os/system.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// The values that were given, by option.
class Arguments {
public:
    std::map<std::string, Strings> values;
    std::map<std::string, std::string> variables;  // by option, the variable that stood in for it

    std::string source(const std::string& name) const {
        return variables.contains(name) ? variables.at(name) : "--" + name;
    }
    Sourced sourced(const std::string& name) const { return {text(name), source(name)}; }

    bool has(const std::string& name) const { return values.contains(name); }
    Strings texts(const std::string& name) const { return has(name) ? values.at(name) : Strings(); }
    // The last one.
    std::string text(const std::string& name) const { return has(name) ? values.at(name).back() : ""; }
    std::uint64_t number(const std::string& name, std::uint64_t usual, std::uint64_t least, std::uint64_t most) const;
};

// One run of a command. Standard output carries the result alone.
struct Invocation {
    const Arguments& arguments;
    Services& services;

    bool wants_json() const { return arguments.has("json"); }
    bool is_quiet() const { return arguments.has("quiet"); }
    bool is_verbose() const { return arguments.has("verbose"); }
};

// Commands are data, from which the parser, the completions and the manual page are all made.
struct Command {
    std::string name;
    std::string summary;
    Options options;
    Strings examples;
    int (*run)(const Invocation&);  // returns the exit status
    Strings usual;                  // the options that its help shows first
};

std::vector<Command> all_commands();
// What every command takes.
Options common_options();

// For a command that takes one platform.
Option platform_option(std::string help);

Command build_command();
Command plan_command();
Command lock_command();
Command list_command();
Command install_command();
Command uninstall_command();
Command path_command();
Command env_command();
Command resolve_command();
Command inspect_command();
Command diff_command();
Command verify_command();
Command sbom_command();
Command doctor_command();
Command cache_command();
Command completions_command();
Command manual_command();

}  // namespace cudalayer
