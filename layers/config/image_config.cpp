#include "layers/config/image_config.hpp"

#include "layers/config/venv_first.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// An image's Env, in its order.
struct Variables {
    Strings entries;

    Strings::iterator find(const std::string& name) {
        return std::find_if(entries.begin(), entries.end(),
                            [&](const auto& entry) { return entry.starts_with(name + "="); });
    }
    std::string get(const std::string& name) {
        return find(name) != entries.end() ? split_once(*find(name), "=").second : "";
    }
    bool remove(const std::string& name) {
        return std::erase_if(entries, [&](const auto& entry) { return entry.starts_with(name + "="); }) > 0;
    }
    void set(const std::string& name, const std::string& value) {
        remove(name);
        entries.push_back(name + "=" + value);
    }
    void append(const std::string& name, const std::string& separator, const std::string& value) {
        set(name, get(name).empty() ? value : get(name) + separator + value);
    }

    void add(const Variable& variable) {
        const auto& [name, value, separator, goes_first] = variable;
        if (separator.empty() || get(name).empty()) return set(name, value);
        goes_first ? set(name, value + separator + get(name)) : append(name, separator, value);
    }
};

// As in a Dockerfile, PATH=/opt/bin:$PATH keeps what PATH held. Any other '$' is text.
std::string extended(const std::string& name, const std::string& value, const std::string& held) {
    Strings parts;
    for (std::size_t start = 0; start <= value.size();) {
        const auto part = value.substr(start, value.find(':', start) - start);
        start += part.size() + 1;
        if (part != "$" + name && part != "${" + name + "}") {
            parts.push_back(part);
        } else if (!held.empty()) {
            parts.push_back(held);
        }
    }
    return join(parts, ":");
}

void put_venv_first(Variables& env, const Site& site, Reporter& reporter) {
    Strings names;
    for (const auto& [name, value] : variables_for_venv(site)) {
        env.remove(name);
        if (!value.empty()) env.set(name, value);
        names.push_back(name);
    }
    if (!names.empty())
        reporter.notice(fmt::format("the base's {} changed, so that no other Python outranks the venv",
                                    join(names) + (names.size() == 1 ? " is" : " are")));
}

// docs/image.md gives the reason for each.
Strings image_variables(Variables env, const Contents& contents, const Site& site, const StringMap& overrides,
                        Reporter& reporter) {
    const auto& root = site.root;
    for (const std::string name : {"NVIDIA_VISIBLE_DEVICES", "CUDA_VERSION"}) {
        if (env.remove(name) && !overrides.contains(name)) {
            reporter.notice("the base's " + name +
                            " is removed, because it can show every GPU to the container; --env sets it on purpose");
        }
    }
    // An application with no CUDA wheel may still bring its own libraries, which need the driver.
    const auto toolkit_bin = contents.has_cuda() ? root + "/bin:" : "";
    env.set("PATH",
            "/usr/local/nvidia/bin:" + toolkit_bin + (env.get("PATH").empty() ? default_search_path : env.get("PATH")));
    env.append("LD_LIBRARY_PATH", ":", "/usr/local/nvidia/lib:/usr/local/nvidia/lib64");
    if (contents.has_cuda()) {
        env.set("CUDA_HOME", root);
        env.set("CUDA_PATH", root);
    }
    env.set("NVIDIA_DRIVER_CAPABILITIES", "compute,utility");
    if (contents.has_cuda()) env.set("NVIDIA_REQUIRE_CUDA", fmt::format("cuda>={}.0", contents.cuda.part(0)));
    if (site.python.is_activated) put_venv_first(env, site, reporter);
    for (const auto& variable : added_variables(contents, site)) env.add(variable);
    for (const auto& [name, value] : overrides) env.set(name, extended(name, value, env.get(name)));
    return env.entries;
}

// What --env can do that `verify` rejects.
void warn_of_hazards(Variables env, Reporter& reporter) {
    if (env.get("NVIDIA_VISIBLE_DEVICES") == "all") {
        reporter.warning(
            "NVIDIA_VISIBLE_DEVICES=all shows every GPU to pods that asked for none, so `verify` fails "
            "the image unless it is given --ignore all-gpus-visible");
    }
    if (!contains(split(env.get("LD_LIBRARY_PATH"), ":"), "/usr/local/nvidia/lib64")) {
        reporter.warning(
            "LD_LIBRARY_PATH loses the folder where GKE mounts the driver, so `verify` fails the image; "
            "to extend the variable, write LD_LIBRARY_PATH=/yours:$LD_LIBRARY_PATH");
    }
}

// A base that starts its own Python by its path starts the venv's instead.
void start_the_venv(Json& run, const PythonEnvironment& python) {
    const auto* key = optional_field<Strings>(run, "Entrypoint").empty() ? "Cmd" : "Entrypoint";
    const auto words = optional_field<Strings>(run, key);
    if (!words.empty() && contains(words[0], '/') && is_python_program(words[0]))
        run[key][0] = (python.venv / "bin/python").absolute();
}

// The command is handed to the base's entrypoint as its arguments, which suits few commands unless the user meant it.
void drop_unfit_entrypoint(Json& run, const ConfigOverrides& overrides, const PythonEnvironment& python,
                           Reporter& reporter) {
    const auto entrypoint = optional_field<Strings>(run, "Entrypoint");
    if (entrypoint.empty() || overrides.entrypoint) return;
    const bool is_program_for_python = python.is_activated && is_python_program(entrypoint[0]) && overrides.command &&
                                       !is_for_interpreter(*overrides.command);
    if (!overrides.default_command && !is_program_for_python) return;
    run.erase("Entrypoint");
    reporter.notice(
        fmt::format("the base's entrypoint `{}` is dropped, since the command would only be its argument; "
                    "--entrypoint sets one",
                    join(entrypoint, " ")));
}

void set_process(Json& run, const ConfigOverrides& overrides, const PythonEnvironment& python, Reporter& reporter) {
    if (!overrides.user.empty()) run["User"] = overrides.user;
    drop_unfit_entrypoint(run, overrides, python, reporter);
    if (python.is_activated) start_the_venv(run, python);
    // As in a Dockerfile, an entrypoint drops the base's command.
    if (overrides.entrypoint) {
        run["Entrypoint"] = *overrides.entrypoint;
        run.erase("Cmd");
    }
    if (const auto& command = overrides.command ? overrides.command : overrides.default_command) run["Cmd"] = *command;
    if (overrides.workdir) run["WorkingDir"] = overrides.workdir->absolute();
    for (const auto& port : overrides.ports) run["ExposedPorts"][port] = Json::object();
}

Strings layer_history(const Json& config) {
    Strings made_by;
    for (const auto& entry : optional_field<Json>(config, "history")) {
        if (!optional_field<bool>(entry, "empty_layer"))
            made_by.push_back(optional_field<std::string>(entry, "created_by"));
    }
    return made_by;
}

}  // namespace

std::string image_config(std::string_view base, const Contents& contents, const Site& site,
                         const std::vector<AddedLayer>& layers, const std::string& created,
                         const ConfigOverrides& overrides, Reporter& reporter) {
    return read_json("the base's config", base, [&](Json config) {
        config["os"] = contents.platform.os;
        config["architecture"] = contents.platform.arch;
        if (!contents.platform.variant.empty()) config["variant"] = contents.platform.variant;
        config["created"] = created;
        config["rootfs"]["type"] = "layers";

        auto& run = config["config"];
        run["Env"] = image_variables({optional_field<Strings>(run, "Env")}, contents, site, overrides.env, reporter);
        warn_of_hazards({run["Env"]}, reporter);
        for (const auto& [name, value] : overrides.labels) run["Labels"][name] = value;
        set_process(run, overrides, site.python, reporter);

        // Quay, Artifactory and buildah want exactly one non-empty history entry to a layer.
        const auto base_layers = config["rootfs"]["diff_ids"].size();
        if (layer_history(config).size() > base_layers) config.erase("history");
        for (auto count = layer_history(config).size(); count < base_layers; ++count) {
            config["history"].push_back({{"created", created}, {"comment", "a layer of the base"}});
        }
        for (const auto& layer : layers) {
            config["rootfs"]["diff_ids"].push_back(layer.diff_id);
            config["history"].push_back(
                {{"created", created}, {"created_by", std::string(history_prefix) + layer.note}});
        }
        return config.dump();
    });
}

ConfigSummary ConfigSummary::parse(std::string_view config) {
    return read_json("the image's config", config, [](const Json& json) {
        ConfigSummary summary{.platform = Platform::named(json.at("os"), json.at("architecture"),
                                                          optional_field<std::string>(json, "variant")),
                              .created = optional_field<std::string>(json, "created"),
                              .diff_ids = optional_field<std::vector<Digest>>(json.at("rootfs"), "diff_ids"),
                              .made_by = layer_history(json)};
        const auto run = optional_field<Json>(json, "config");
        summary.user = optional_field<std::string>(run, "User");
        summary.working_folder = optional_field<std::string>(run, "WorkingDir");
        for (const auto* key : {"Entrypoint", "Cmd"}) {
            for (const auto& word : optional_field<Strings>(run, key)) summary.command.push_back(word);
        }
        for (const auto& entry : optional_field<Strings>(run, "Env")) {
            summary.env[split_once(entry, "=").first] = split_once(entry, "=").second;
        }
        // A history that is short lacks the lowest layers' entries.
        const auto count = summary.diff_ids.size();
        if (summary.made_by.size() > count) summary.made_by.clear();
        summary.made_by.insert(summary.made_by.begin(), count - summary.made_by.size(), "");
        return summary;
    });
}

}  // namespace cudalayer
