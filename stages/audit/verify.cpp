#include "stages/audit/verify.hpp"

#include <deque>

#include "layers/pack/toolkit_tree.hpp"
#include "layers/rootfs/contents.hpp"
#include "stages/audit/image_files.hpp"

namespace cudalayer {
namespace {

Strings loading_codes() {
    return {"damaged",         "no-cuda",        "not-loadable",       "not-on-path",
            "missing-library", "missing-symbol", "missing-at-run-time"};
}

class Checks {
public:
    Checks(const ImageFiles& image, const LibraryRules& rules, const ConfigSummary& config)
        : image_(image), files_(image.files()), rules_(rules), config_(config) {
        const auto toolkit = files_.resolve((cuda_root / "lib64").str());
        for (const auto& [path, inode] : files_.entries()) {
            const auto name = path.name();
            if (!matches_any(name, {"*.so", "*.so.*"}) || matches_any(path.str(), rules.bundled)) continue;
            names_.emplace(name, path.absolute());
            const bool in_toolkit = path.parent() == toolkit;
            if (inode->kind != Node::Kind::File || matches_any(name, rules.optional) ||
                matches_any(name, rules.driver) || path.parent().name() == "stubs" ||
                !(in_toolkit || matches_any(name, rules.cuda))) {
                continue;
            }
            libraries_.emplace(path.absolute(), in_toolkit);
        }
        // An image without a C library is for COPY --from or a volume. The system's part is the receiver's to bring.
        has_system_ = names_.contains("libc.so.6") || names_.contains("ld-musl-" + config.platform.machine() + ".so.1");
    }

    Verdict run() {
        const auto listed = files_.content((cuda_root / Contents::file).str());
        if (libraries_.empty() && listed.empty()) {
            add("no-cuda", "it holds no CUDA library", "build it with `cudalayer build`, or check the name");
        }
        for (const auto& [path, in_toolkit] : libraries_) check_library(path, in_toolkit);
        if (!listed.empty()) check_listed(Contents::parse(listed));
        check_copies();
        check_driver();
        return {config_.platform, libraries_.size(), findings_};
    }

private:
    // One cause is told once, for the first library that it breaks.
    void add(const std::string& code, const std::string& problem, const std::string& fix,
             const std::string& cause = "") {
        if (cause.empty() || told_.insert(code + cause).second) findings_.push_back({code, problem, fix});
    }

    std::optional<std::string> search(const std::string& name, const Strings& chain) const {
        auto found = image_.search(name, chain);
        const auto beside = (cuda_root / "lib64" / name).absolute();
        return found || has_system_ || files_.find(beside) == nullptr ? found : beside;
    }

    const SharedObject* loadable(const std::string& path) {
        const auto* library = image_.library(path);
        if (library != nullptr && library->object.arch == config_.platform.arch) return &library->object;
        add("not-loadable", fmt::format("{} is not a whole shared library for {}", path, config_.platform.arch),
            "find the layer that replaced it, and remove that step", files_.resolve(path).value_or(path).str());
        return nullptr;
    }

    std::string fix_for(const std::string& name) const {
        if (const auto found = names_.find(name); found != names_.end() && image_.library(found->second) != nullptr) {
            return fmt::format("list {} in /etc/ld.so.conf.d, and run ldconfig", parent_of(found->second));
        }
        return matches_any(name, rules_.cuda) ? "add its component, or keep a later layer from removing it"
                                              : "install the base's package that has it";
    }

    void check_library(const std::string& path, bool in_toolkit) {
        const auto* object = loadable(path);
        if (object == nullptr) return;
        // A pip wheel's copy is loaded by its path, after the framework has loaded what it needs in the same way.
        const bool by_name = is_library_name(object->soname) && search(object->soname, {});
        if (in_toolkit && is_library_name(object->soname) && !by_name) {
            add("not-on-path",
                fmt::format("the loader does not find {}, though it is in {}", object->soname, parent_of(path)),
                fix_for(name_of(path)), parent_of(path));
        }
        load(path, !in_toolkit && !by_name);
        for (const auto& glob : image_.library(path)->opens) {
            const auto serves = [&](const auto& each) {
                return matches_any(each.first, {glob}) &&
                       (by_name ? search(each.first, {path}).has_value() : image_.library(each.second) != nullptr);
            };
            if (std::any_of(names_.begin(), names_.end(), serves)) continue;
            add("missing-at-run-time",
                fmt::format("{} opens {} at run time, and will not find it", name_of(path), glob), fix_for(glob), glob);
        }
    }

    // Loads breadth first, as the loader does, and then binds the symbols.
    void load(const std::string& root, bool preloaded) {
        std::map<std::string, std::string> loaded = {{image_.library(root)->object.soname, root}};
        for (std::deque<Strings> chains = {{root}}; !chains.empty(); chains.pop_front()) {
            const auto chain = chains.front();
            for (const auto& name : image_.library(chain.back())->object.needed) {
                const bool ours = matches_any(name, rules_.cuda);
                if (loaded.contains(name) || matches_any(name, rules_.driver)) continue;
                auto found = search(name, chain);
                if (!found && preloaded && ours && names_.contains(name)) found = names_.find(name)->second;
                if (!found && (has_system_ || ours)) {
                    add("missing-library",
                        fmt::format("{} needs {}, which the loader does not find", name_of(chain.back()), name),
                        fix_for(name), name);
                }
                if (!found || loadable(*found) == nullptr) continue;
                loaded[name] = *found;
                chains.push_back(chain);
                chains.back().push_back(*found);
            }
        }
        for (const auto& each : loaded) bind(each.second, loaded);
    }

    void bind(const std::string& path, const std::map<std::string, std::string>& loaded) {
        const auto& object = image_.library(path)->object;
        const auto lacks = [&](const std::string& file, const std::string& what) {
            add("missing-symbol", fmt::format("{} needs {}, which {} lacks", name_of(path), what, loaded.at(file)),
                matches_any(file, rules_.cuda)
                    ? "that copy is older than its user: remove it, or take both from one toolkit"
                    : "use a newer base",
                loaded.at(file));
        };
        const auto versioned = [&](const std::string& file) {
            return loaded.contains(file) && !image_.library(loaded.at(file))->object.versions.empty();
        };
        for (const auto& [file, version] : object.needed_versions) {
            if (versioned(file) && !image_.library(loaded.at(file))->object.versions.contains(version))
                lacks(file, "version " + version);
        }
        for (const auto& import : object.imports) {
            const auto provides = [&](const auto& each) {
                return image_.library(each.second)->object.provides(import);
            };
            if (versioned(import.file) && std::none_of(loaded.begin(), loaded.end(), provides))
                lacks(import.file, import.symbol);
        }
    }

    // One of our images lists its libraries, so those that a later layer removed are known.
    void check_listed(const Contents& contents) {
        for (const auto& component : contents.components) {
            for (const auto& name : component.libraries) {
                if (matches_any(name, rules_.optional) || files_.exists((cuda_root / "lib64" / name).str())) continue;
                add("missing-library", fmt::format("{} of {} is gone", name, component.name),
                    "keep a later layer from removing it, or leave its component out", component.name);
            }
        }
    }

    void check_copies() {
        std::map<std::string, std::string> first;
        std::map<std::string, std::string> generations;
        for (const auto& each : libraries_) {
            const auto& path = each.first;
            const auto* library = image_.library(path);
            const auto soname = library != nullptr ? library->object.soname : "";
            if (!matches_any(soname, rules_.cuda)) continue;
            const auto& other = first.emplace(soname, path).first->second;
            if (parent_of(other) != parent_of(path)) {
                add("second-copy", fmt::format("{} is in both {} and {}", soname, parent_of(other), parent_of(path)),
                    "keep one: with `cudalayer build --for PACKAGE`, pip and uv use the image's copy",
                    parent_of(other) + parent_of(path));
            }
            if (matches_any(soname, rules_.numbered))
                generations.emplace(split_once(split_once(soname, ".so.").second, ".").first, path);
        }
        if (generations.size() < 2) return;
        const auto& [low, high] = std::pair(*generations.begin(), *generations.rbegin());
        add("mixed-generations",
            fmt::format("{} is CUDA {}, but {} is CUDA {}", low.second, low.first, high.second, high.first),
            "keep one generation; cuDNN, NCCL and others have one soname in both, so the wrong one may load");
    }

    void check_driver() {
        for (const auto* name : {"libcuda.so.1", "libcuda.so"}) {
            if (const auto found = image_.search(name, {})) {
                add("driver-on-path",
                    fmt::format("{} is on the loader's path, where it hides the host's driver", *found),
                    "take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or remove it; a stub is for the "
                    "linker alone",
                    parent_of(*found));
            }
        }
        if (config_.variable("NVIDIA_VISIBLE_DEVICES") == "all") {
            add("all-gpus-visible", "NVIDIA_VISIBLE_DEVICES=all shows every GPU to pods that asked for none",
                "drop it from the image; `--gpus` and the device plugin set it");
        }
        if (has_system_ && !contains(split(config_.variable("LD_LIBRARY_PATH"), ":"), "/usr/local/nvidia/lib64")) {
            add("no-gke-path", "LD_LIBRARY_PATH lacks /usr/local/nvidia/lib64, where GKE mounts the driver",
                "extend the variable rather than replace it: ENV LD_LIBRARY_PATH=/yours:$LD_LIBRARY_PATH");
        }
    }

    const ImageFiles& image_;
    const Filesystem& files_;
    const LibraryRules& rules_;
    const ConfigSummary& config_;
    std::multimap<std::string, std::string> names_;  // the paths of all that is named like a library
    std::map<std::string, bool> libraries_;          // CUDA's, each with whether it is in the toolkit's folder
    bool has_system_ = false;
    std::set<std::string> told_;
    std::vector<Finding> findings_;
};

}  // namespace

bool Finding::breaks_loading() const { return contains(loading_codes(), code); }

Strings finding_codes() {
    auto codes = loading_codes();
    codes.insert(codes.end(),
                 {"second-copy", "mixed-generations", "driver-on-path", "all-gpus-visible", "no-gke-path"});
    return codes;
}

Verdict verify_image(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                     Reporter& reporter) {
    try {
        const ImageFiles files(rules, source, image, scratch, reporter);
        return Checks(files, rules, image.summary).run();
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Damaged) throw;
        return {image.summary.platform,
                0,
                {{"damaged", error.what(), "build it again into a new place, or delete the blob from this one first"}}};
    }
}

}  // namespace cudalayer
