#include "builder/services/index/settings.hpp"

#include <map>

#include "build_info.hpp"
#include "builder/model/python/named_indexes.hpp"
#include "layers/os/file.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

// For all users, and then for this one, unless PIP_CONFIG_FILE stands in for that.
std::vector<fs::path> windows_pip_files(bool with_users) {
    std::vector<fs::path> files;
    const auto add = [&](const std::string& variable) {
        if (!environment(variable).empty()) files.push_back(fs::path(environment(variable)) / "pip" / "pip.ini");
    };
    add("ProgramData");
    if (with_users) {
        add("USERPROFILE");
        add("APPDATA");
    }
    return files;
}

std::vector<fs::path> linux_pip_files(bool with_users) {
    const auto either = [](const std::string& variable, const std::string& otherwise) {
        return environment(variable).empty() ? otherwise : environment(variable);
    };
    std::vector<fs::path> files;
    for (const auto& folder : split(either("XDG_CONFIG_DIRS", "/etc/xdg"), ":"))
        files.emplace_back(folder + "/pip/pip.conf");
    files.emplace_back("/etc/pip.conf");
    if (with_users) {
        files.emplace_back(environment("HOME") + "/.pip/pip.conf");
        files.emplace_back(either("XDG_CONFIG_HOME", environment("HOME") + "/.config") + "/pip/pip.conf");
    }
    return files;
}

// Later files win, as in pip.
std::vector<fs::path> pip_config_files() {
    const auto named = environment("PIP_CONFIG_FILE");
    if (named == (on_windows ? "nul" : "/dev/null")) return {};
    auto files = on_windows ? windows_pip_files(!fs::exists(named)) : linux_pip_files(!fs::exists(named));
    if (const fs::path venv = environment("VIRTUAL_ENV"); !venv.empty())
        files.push_back(venv / (on_windows ? "pip.ini" : "pip.conf"));
    files.emplace_back(named);
    return files;
}

// By "section.key".
std::map<std::string, Sourced> pip_config() {
    std::map<std::string, Sourced> settings;
    for (const auto& file : pip_config_files()) {
        if (!is_readable_file(file)) continue;
        std::string section;
        Sourced* open = nullptr;  // the last key, whose value may go on in the next lines
        for (const auto& line : split(read_text(file, 1'000'000), "\n")) {
            if (line[0] == '#' || line[0] == ';') continue;
            const auto end = line.find_first_of("=:");
            if (line[0] == '[') {
                section = lower(trim(split_once(line.substr(1), "]").first));
                open = nullptr;
            } else if (open != nullptr && (end == std::string::npos || line.compare(end, 3, "://") == 0 ||
                                           (end == 1 && is_windows_path(line)))) {
                open->value += (open->value.empty() ? "" : "\n") + line;
            } else if (end != std::string::npos) {
                auto& setting = settings[section + "." + replace_all(lower(trim(line.substr(0, end))), "_", "-")];
                setting = {std::string(trim(line.substr(end + 1))), file.string()};
                open = &setting;
            }
        }
    }
    return settings;
}

Sourced first_set(const std::vector<Sourced>& settings) {
    const auto found =
        std::find_if(settings.begin(), settings.end(), [](const Sourced& each) { return !trim(each.value).empty(); });
    return found != settings.end() ? *found : Sourced();
}

// uv allows NAME=URL.
Sourced without_name(const Sourced& index) {
    const auto named = NamedIndex::from_setting(index.value);
    return named ? Sourced{named->url, index.source} : index;
}

}  // namespace

IndexSettings find_index_settings(const IndexSettings& named) {
    auto config = pip_config();
    const auto index = first_set({named.main,
                                  variable("UV_DEFAULT_INDEX"),
                                  variable("UV_INDEX_URL"),
                                  variable("PIP_INDEX_URL"),
                                  config["install.index-url"],
                                  config["global.index-url"],
                                  {build_info::default_index_url, "the built-in default"}});
    IndexSettings settings{without_name(index), named.extra};

    const auto extra = first_set({variable("UV_INDEX"), variable("UV_EXTRA_INDEX_URL"), variable("PIP_EXTRA_INDEX_URL"),
                                  config["install.extra-index-url"], config["global.extra-index-url"]});
    for (const auto& url : named.extra.empty() ? split(extra.value, " \t\n") : Strings())
        settings.extra.push_back(without_name({url, extra.source}));
    const auto bundle = first_set({variable("PIP_CERT"), config["install.cert"], config["global.cert"],
                                   variable("REQUESTS_CA_BUNDLE"), variable("CURL_CA_BUNDLE")});
    if (!bundle.value.empty() && !fs::is_directory(bundle.value)) settings.authorities.push_back(bundle);
    return settings;
}

}  // namespace cudalayer
