#include "builder/stages/verify/trial.hpp"

namespace cudalayer {
namespace {

// The names by which a file leads to CUDA: those of CUDA's users, and of their users in turn. A library that a later
// layer removed still counts.
class CudaUsers {
public:
    explicit CudaUsers(const Survey& survey) : rules_(survey.rules) {
        auto files = survey.removed;
        for (const auto& [binary, paths] : survey.binaries) files.emplace(paths[0], binary);
        for (auto known = names_.size() + 1; known != names_.size();) {
            known = names_.size();
            for (const auto& [path, binary] : files) {
                if (includes(*binary)) names_.insert({path.name(), binary->elf.soname});
            }
        }
    }

    bool includes(const Binary& binary) const {
        return std::any_of(binary.elf.needed.begin(), binary.elf.needed.end(), [&](const std::string& name) {
            return names_.contains(name) || rules_.is_cuda(name) || rules_.is_driver(name);
        });
    }

private:
    const LoadRules& rules_;
    std::set<std::string> names_;
};

// The loader that most programs name. A few may have been built for another system, and never run.
std::string usual_interpreter(const Survey& survey) {
    const bool is_arm = survey.system.launch.platform.arch == "arm64";
    std::map<std::string, std::size_t> counts = {
        {is_arm ? "/lib/ld-linux-aarch64.so.1" : "/lib64/ld-linux-x86-64.so.2", 0}};
    for (const auto& [binary, paths] : survey.binaries) {
        if (binary->elf.is_program && !binary->elf.interpreter.empty()) ++counts[binary->elf.interpreter];
    }
    return std::max_element(counts.begin(), counts.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

class Trials {
public:
    explicit Trials(const Survey& survey) : survey_(survey), system_(survey.system), python_(survey.python) {}

    Trial run() {
        if (!host("").faults().empty()) return std::move(trial_);
        try_default_program();
        for (const auto& package : python_.all()) try_framework(package);
        try_users();
        const bool is_used = trial_.users > 0;
        try_toolkit();
        try_other_copies(is_used);
        return std::move(trial_);
    }

private:
    // A process that has started `program`, or any program where that is empty.
    const ProcessModel& host(const std::string& program) {
        const auto [entry, is_new] = hosts_.try_emplace(program, survey_, bound_);
        auto& process = entry->second;
        if (!is_new) return process;
        if (!program.empty()) process.start_program(program);
        if (process.faults().empty() && process.loaded().empty()) process.start_loader(usual_interpreter(survey_), {});
        keep(process);
        return process;
    }

    void keep(const ProcessModel& process) {
        trial_.faults.insert(trial_.faults.end(), process.faults().begin(), process.faults().end());
        for (const auto* binary : process.loaded()) {
            reached_.insert(binary);
            reached_names_.insert(binary->elf.soname);
        }
    }

    // True where the user of a copy is imported only after the framework is, which is so if it is the framework,
    // requires it, or links one of its own libraries.
    bool comes_after(const ImagePath& user, const InstalledPackage& framework) const {
        const auto* owner = python_.owner(user);
        if (owner == &framework) return true;
        for (const auto& requirement : owner != nullptr ? python_.needs(*owner) : std::vector<Requirement>()) {
            if (requirement.name == framework.name) return true;
        }
        const auto* binary = system_.binary(user.str());
        return binary != nullptr &&
               std::any_of(framework.binaries.begin(), framework.binaries.end(), [&](const auto& file) {
                   return framework.has_file(file, framework.framework.preloads) &&
                          contains(binary->elf.needed, file.name());
               });
    }

    // Nothing where the copy is sure to be loaded first.
    std::optional<NeededPreload> preload_needed_for(const ImagePath& copy, const ImagePath& user,
                                                    const ImagePath& folder) const {
        // Whatever loads one of NVIDIA's wheels by its path does the same for the others.
        if (survey_.rules.is_cuda(user.name())) return std::nullopt;
        NeededPreload preload{user, copy};
        const auto relative = copy.seen_from(python_.folder_of(copy).value_or(""));
        for (const auto& package : python_.all()) {
            const auto& framework = package.framework;
            if (!matches_any(relative, framework.preloads) || python_.find(folder, package.name) != &package) continue;
            if (comes_after(user, package)) {
                if (framework.preloads_if.empty()) return std::nullopt;
                preload.condition = framework.preloads_if;
            } else if (preload.condition.empty() && !framework.loads.empty() && framework.preloads_if.empty()) {
                preload.condition = fmt::format("imports {} first", package.name);
            }
        }
        return preload;
    }

    ProcessModel::Preloaded preloaded_for(const ImagePath& user, std::vector<NeededPreload>& needed_preloads) const {
        const auto folder = python_.folder_of(user);
        if (!folder) return nullptr;
        return [this, user, folder = *folder, &needed_preloads](const std::string& glob) -> std::optional<std::string> {
            for (const auto& copy : survey_.whole_copies(glob)) {
                if (!python_.sees(folder, copy) || !system_.look_up(copy.str()).found()) continue;
                if (const auto preload = preload_needed_for(copy, user, folder)) needed_preloads.push_back(*preload);
                return copy.absolute();
            }
            return std::nullopt;
        };
    }

    struct Attempt {
        ProcessModel process;
        std::vector<NeededPreload> needed_preloads;
    };

    Attempt attempt(const ImagePath& file, const Strings& opens) {
        if (const auto* binary = system_.binary(file.str()); binary != nullptr && binary->elf.is_program) {
            Attempt started{{survey_, bound_}};
            started.process.start_program(file.absolute());
            return started;
        }
        const auto folder = python_.folder_of(file);
        Attempt opened{host(folder ? python_.interpreter(*folder) : "")};
        if (!opened.process.faults().empty()) return opened;
        const auto preloaded = preloaded_for(file, opened.needed_preloads);
        opened.process.open(file.absolute(), preloaded);
        for (const auto& name : opens) opened.process.open_from(file.absolute(), name, preloaded);
        return opened;
    }

    // A file that has several names is used by one of them, so it is enough that one loads.
    void try_file(const std::vector<ImagePath>& names, const Strings& opens = {}) {
        auto best = attempt(names[0], opens);
        for (std::size_t i = 1; i < names.size() && !best.process.faults().empty(); ++i) {
            if (auto other = attempt(names[i], opens); other.process.faults().empty()) best = std::move(other);
        }
        keep(best.process);
        trial_.needed_preloads.insert(trial_.needed_preloads.end(), best.needed_preloads.begin(),
                                      best.needed_preloads.end());
    }

    // A program that is absent, or a script, is the user's to replace; one that is there should start.
    void try_default_program() {
        const auto program = system_.find_program(system_.launch.program);
        const auto* binary = system_.binary(program);
        if (binary != nullptr && binary->elf.arch == system_.launch.platform.arch) host(program);
    }

    void try_framework(const InstalledPackage& package) {
        auto opens = package.framework.opens;
        for (const auto& file : package.binaries) {
            if (!package.has_file(file, package.framework.loads)) continue;
            trial_.users += opens.empty() ? 0 : 1;
            try_file({file}, std::exchange(opens, {}));
        }
    }

    // A library that another one needs is loaded that way, with the other's RPATH. So those that none needs go first,
    // and then those of which no copy was loaded.
    void try_users() {
        const CudaUsers users(survey_);
        std::map<ImagePath, const Binary*> files;
        std::set<std::string> needed;
        for (const auto& [binary, paths] : survey_.binaries) {
            const auto name = paths[0].name();
            if (!users.includes(*binary) || survey_.may_fail(paths[0]) || survey_.is_in_toolkit(paths[0])) continue;
            if (survey_.rules.is_cuda(name) || survey_.rules.is_driver(name)) continue;
            files.emplace(paths[0], binary);
            needed.insert(binary->elf.needed.begin(), binary->elf.needed.end());
        }
        trial_.users += files.size();
        const auto is_needed = [&](const auto& file) {
            return needed.contains(file.first.name()) || needed.contains(file.second->elf.soname);
        };
        for (const auto& file : files) {
            if (!is_needed(file)) try_file(survey_.binaries.at(file.second));
        }
        for (const auto& file : files) {
            const auto& soname = file.second->elf.soname;
            const bool is_served =
                reached_.contains(file.second) || (!soname.empty() && reached_names_.contains(soname));
            if (is_needed(file) && !is_served) try_file(survey_.binaries.at(file.second));
        }
    }

    void try_name(const std::string& name) {
        auto process = host("");
        process.open(name);
        keep(process);
    }

    // The toolkit's libraries are there to be loaded by name. One of our own lists them, so those that are gone are
    // known.
    void try_toolkit() {
        std::set<std::string> tried;
        for (const auto& path : survey_.cuda_libraries) {
            if (!survey_.is_in_toolkit(path)) continue;
            const auto* binary = system_.binary(path.str());
            auto name = binary != nullptr && !binary->elf.arch.empty() ? binary->elf.soname : path.name();
            if (!is_library_name(name) || (binary == nullptr && host("").copies(name).empty())) name = path.absolute();
            if (tried.insert(name).second) try_name(name);
        }
        for (const auto& component : survey_.contents.value_or(Contents()).components) {
            // A soname sorts after the link to it, and tells more when both are gone.
            for (const auto& name : Strings(component.libraries.rbegin(), component.libraries.rend())) {
                if (!matches_any(name, survey_.rules.optional) && tried.insert(name).second) try_name(name);
            }
        }
    }

    // CUDA's libraries outside the toolkit's folder, such as a distribution's or those of pip's wheels.
    void try_other_copies(bool is_used) {
        std::optional<ImagePath> unreachable;
        for (const auto& path : survey_.cuda_libraries) {
            const auto* binary = system_.binary(path.str());
            const bool is_for_this_cpu = binary == nullptr || binary->elf.arch == system_.launch.platform.arch;
            const auto name =
                binary != nullptr && is_library_name(binary->elf.soname) ? binary->elf.soname : path.name();
            const bool is_on_path = survey_.is_in_toolkit(path) || !host("").copies(name).empty();
            is_used = is_used || is_on_path;
            if (survey_.is_in_toolkit(path) || !is_for_this_cpu || reached_.contains(binary)) continue;
            if (is_on_path) {
                try_name(name);
                continue;
            }
            if (!unreachable) unreachable = path;
            if (python_.folder_of(path)) try_file({path});
        }
        const auto preloads = [](const InstalledPackage& package) { return !package.framework.preloads.empty(); };
        if (unreachable && !is_used && std::none_of(python_.all().begin(), python_.all().end(), preloads))
            trial_.needed_preloads.push_back({.copy = *unreachable});
    }

    const Survey& survey_;
    const System& system_;
    const PythonPackages& python_;
    ProcessModel::Bound bound_;
    std::map<std::string, ProcessModel> hosts_;
    std::set<const Binary*> reached_;
    std::set<std::string> reached_names_;
    Trial trial_;
};

}  // namespace

Trial try_loading(const Survey& survey) { return Trials(survey).run(); }

}  // namespace cudalayer
