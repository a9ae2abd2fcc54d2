#include "builder/stages/verify/explain.hpp"

namespace cudalayer {
namespace {

using Outcome = Lookup::Outcome;

// CUDA's libraries that one package, or the files of no package, do not find.
struct MissingLibraries {
    const InstalledPackage* package = nullptr;
    std::set<std::string> users;
    std::set<std::string> libraries;
    std::string cause;  // empty where they were never there
    bool is_opened_later = true;
};

class Explainer {
public:
    explicit Explainer(const Survey& survey) : survey_(survey), system_(survey.system), rules_(survey.rules) {}

    std::vector<Finding> run(const Trial& trial) {
        for (const auto& fault : trial.faults) explain(fault);
        for (const auto& missing : missing_cuda_) explain(missing);
        for (const auto& preload : trial.needed_preloads) explain(preload);
        return findings_;
    }

private:
    void add(const std::string& cause, Finding finding) {
        if (told_.emplace(finding.code, cause).second) findings_.push_back(std::move(finding));
    }

    // For a finding that says who needs which library, in the words of need_of().
    void add_unmet_need(const Fault& fault, const std::string& cause, Finding finding) {
        if (const auto* package = survey_.python.owner(user_in(fault))) finding.package = package->label();
        finding.library = name_of(fault.name);
        add(cause, std::move(finding));
    }

    // The last file of a chain that is not CUDA's own, as that is the one that the user knows. The root where all are.
    ImagePath user_in(const Fault& fault) const {
        for (auto file = fault.chain.rbegin(); file != fault.chain.rend(); ++file) {
            const auto* binary = system_.binary(*file);
            const bool is_host = binary != nullptr && binary->elf.is_program && file != fault.chain.rbegin() &&
                                 name_of(*file).starts_with("python");
            if (!is_host && !rules_.is_cuda(name_of(*file)) && !survey_.is_in_toolkit(*file)) return *file;
        }
        return {};
    }

    std::string label_of(const ImagePath& file) const {
        const auto* package = survey_.python.owner(file);
        return package != nullptr ? package->label() : file.absolute();
    }

    // "torch 2.8.0 needs libcudnn.so.9", or as much of that as is known.
    std::string need_of(const Fault& fault, const std::string& what) const {
        if (fault.chain.empty()) return "programs need " + what;
        const auto user = user_in(fault);
        const auto asker = name_of(fault.chain.back());
        if (user.is_root()) return fmt::format("{} needs {}", asker, what);
        return fmt::format("{}{} needs {}", label_of(user),
                           user == ImagePath(fault.chain.back()) ? "" : ", through " + asker + ",", what);
    }

    std::string removal_of(const std::string& name) const {
        for (const auto& [path, binary] : survey_.removed) {
            if (!system_.node(path) && (matches(path.name(), name_of(name)) || matches(binary->elf.soname, name)))
                return fmt::format("a later layer removed {}", path.absolute());
        }
        return "";
    }

    // What became of a library that is not there; empty where it never was.
    std::string absence_of(const Fault& fault) const {
        const auto& obstacle = fault.obstacle;
        if (auto removal = removal_of(fault.name);
            !removal.empty() && survey_.whole_copies(name_of(fault.name)).empty())
            return removal;
        if (obstacle.outcome == Outcome::Dangling)
            return fmt::format("{} is a link to {}, which does not exist", obstacle.path.absolute(), obstacle.target);
        if (obstacle.outcome == Outcome::Loop)
            return fmt::format("the links at {} go in a circle", obstacle.path.absolute());
        for (const auto& [binary, paths] : survey_.binaries) {
            if (binary->elf.soname == fault.name && !survey_.named.contains(fault.name))
                return fmt::format("{} is there, but no link gives it that name", paths[0].absolute());
        }
        return "";
    }

    void explain(const Fault& fault) {
        const auto obstacle = fault.obstacle.path.absolute();
        if (fault.kind == Fault::Kind::Lacking) return explain_symbol(fault);
        if (fault.kind == Fault::Kind::Unloadable) {
            return add_unmet_need(
                fault, obstacle,
                {FindingCode::NotLoadable,
                 fmt::format("{}, but {} is not a whole shared library for {}", need_of(fault, name_of(fault.name)),
                             obstacle, system_.launch.platform.arch),
                 "find the step that wrote that file, and remove or mend it"});
        }
        if (fault.obstacle.outcome == Outcome::Forbidden) return explain_permission(fault, fault.obstacle.path);
        if (contains(fault.name, '/')) return explain_path(fault);
        for (const auto& copy : survey_.whole_copies(fault.name)) {
            if (!survey_.python.folder_of(copy) || user_in(fault).is_root() ||
                !survey_.python.folder_of(user_in(fault)))
                return explain_unsearched(fault, copy);
            if (const auto lookup = system_.look_up(copy.str()); !lookup.found())
                return explain_permission(fault, lookup.path);
        }
        if (!rules_.component_with(fault.name).empty()) return note_missing_cuda(fault);

        const auto cause = absence_of(fault);
        const auto package = rules_.debian_package_with(fault.name);
        add_unmet_need(
            fault, fault.name,
            {FindingCode::MissingLibrary,
             fmt::format("{}, which the loader does not find{}", need_of(fault, fault.name),
                         cause.empty() ? "" : ": " + cause),
             !cause.empty()    ? "mend the step that did that"
             : package.empty() ? "install the package that has it"
                               : fmt::format("install the package that has it; on Debian that is {}", package)});
    }

    void explain_symbol(const Fault& fault) {
        const auto library = fault.obstacle.path.absolute();
        if (!fault.obstacle.found()) {
            return add_unmet_need(
                fault, fault.symbol,
                {FindingCode::MissingSymbol, need_of(fault, fault.symbol) + ", which none of its libraries has",
                 "use the releases of those libraries that it was built with"});
        }
        std::string fix = rules_.is_cuda(fault.name) ? "that copy is older than its user; take both from one toolkit"
                                                     : "use a newer base, or a newer copy of that library";
        for (const auto& copy : survey_.whole_copies(fault.name)) {
            if (system_.resolve(copy.str()) == fault.obstacle.path) continue;
            fix = fmt::format("it hides {}; remove it, or take its folder out of LD_LIBRARY_PATH", copy.absolute());
        }
        add_unmet_need(fault, library,
                       {FindingCode::MissingSymbol,
                        fmt::format("{}, which {} lacks", need_of(fault, fault.symbol), library), fix});
    }

    void explain_permission(const Fault& fault, const ImagePath& closed) {
        const auto node = system_.node(closed).value_or(Node());
        const auto* verb = node.kind == Node::Kind::Folder         ? "enter"
                           : system_.look_up(closed.str()).found() ? "run"
                                                                   : "read";
        add_unmet_need(fault, closed.str(),
                       {FindingCode::NoPermission,
                        fmt::format("{}, but the user {} may not {} {}", need_of(fault, name_of(fault.name)),
                                    system_.launch.user.name, verb, closed.absolute()),
                        fmt::format("chmod a+rx {}", shell_word(closed.absolute()))});
    }

    // A program's loader, or a file that is loaded by its path.
    void explain_path(const Fault& fault) {
        const auto cause = absence_of(fault);
        const auto because = cause.empty() ? "" : ": " + cause;
        if (const auto* package = survey_.python.owner(fault.name)) {
            return add(package->label(), {FindingCode::MissingLibrary,
                                          fmt::format("{} of {} is gone{}", fault.name, package->label(), because),
                                          "install the package again, and keep later steps from removing its files"});
        }
        const bool is_loader = name_of(fault.name).starts_with("ld-");
        add(fault.name,
            {FindingCode::CannotStart,
             fmt::format("{}{} does not exist{}", is_loader ? "the programs' loader " : "", fault.name, because),
             is_loader ? "restore it; a layer that has a folder /lib or /lib64 replaces the base's link of that name"
                       : "restore it, or use the base that had it"});
    }

    void explain_unsearched(const Fault& fault, const ImagePath& copy) {
        const auto folder = copy.parent().absolute();
        if (const auto lookup = system_.look_up(copy.str()); !lookup.found())
            return explain_permission(fault, lookup.path);
        const auto listed = survey_.loader.ldconfig_folders();
        const bool is_listed = std::any_of(listed.begin(), listed.end(),
                                           [&](const auto& each) { return system_.resolve(each) == copy.parent(); });
        const auto cache = system_.look_up("/etc/ld.so.cache");
        if (is_listed && cache.outcome == Outcome::Forbidden) return explain_permission(fault, cache.path);
        add_unmet_need(
            fault, folder,
            {FindingCode::NotOnPath,
             fmt::format("{}, which is in {}, where the loader does not look", need_of(fault, fault.name), folder),
             is_listed ? fmt::format("run ldconfig, since /etc/ld.so.cache {}",
                                     survey_.loader.cache() ? "does not list it" : "is missing or damaged")
                       : fmt::format("list {} in /etc/ld.so.conf.d, and run ldconfig", folder)});
    }

    void note_missing_cuda(const Fault& fault) {
        const auto user = user_in(fault);
        // What the toolkit itself lacks is told only where no other finding names that component.
        const bool is_told = !missing_components_.insert(rules_.component_with(fault.name)).second;
        if (user.is_root() && is_told) return;
        const auto* package = survey_.python.owner(user);
        auto missing = std::find_if(missing_cuda_.begin(), missing_cuda_.end(),
                                    [&](const MissingLibraries& each) { return each.package == package; });
        if (missing == missing_cuda_.end()) missing = missing_cuda_.insert(missing, {.package = package});
        missing->users.insert(!user.is_root()       ? label_of(user)
                              : fault.chain.empty() ? "the toolkit"
                                                    : name_of(fault.chain.back()));
        missing->libraries.insert(fault.name);
        missing->is_opened_later = missing->is_opened_later && fault.is_opened_later;
        if (missing->cause.empty()) missing->cause = absence_of(fault);
    }

    // The build that has these libraries beside what the image has now. Empty where no toolkit is of that generation.
    std::string build_command(const MissingLibraries& missing, std::uint64_t generation) const {
        if (const auto* package = missing.package) {
            const auto needs = survey_.python.needs(*package);
            const auto is_nvidias = [&](const Requirement& each) {
                return rules_.catalogue.project(each.name) || each.name == meta_package;
            };
            if (std::any_of(needs.begin(), needs.end(), is_nvidias))
                return fmt::format("cudalayer build --for {}=={}", package->name, package->version.str());
        }
        const auto toolkits = rules_.catalogue.generation(generation);
        if (toolkits.empty()) return "";
        auto toolkit = toolkits.front()->name();
        std::map<std::string, std::string> components;  // by name, as they are typed
        if (const auto& contents = survey_.contents; contents && contents->cuda.part(0) == generation) {
            toolkit = contents->cuda.series();
            for (const auto& component : contents->components) components[component.name] = component.name;
        }
        for (const auto& library : missing.libraries) {
            const auto typed = rules_.component_with(library);
            components[split_once(typed, "@").first] = typed;
        }
        if (components.contains("cudnn")) components.erase("cudnn-jit");
        Strings typed;
        for (const auto& each : components) typed.push_back(each.second);
        return fmt::format("cudalayer build {} --components {}", toolkit, join(typed, ","));
    }

    void explain(const MissingLibraries& missing) {
        auto finding = finding_for(missing);
        if (missing.package != nullptr) finding.package = missing.package->label();
        findings_.push_back(std::move(finding));
    }

    Finding finding_for(const MissingLibraries& missing) const {
        constexpr std::uint64_t usual_generation = 12;
        const auto present = survey_.generations();
        auto generation = present.empty() ? usual_generation : *present.rbegin();
        for (const auto& library : missing.libraries) {
            if (rules_.generation_of(library) != 0) generation = rules_.generation_of(library);
        }
        const auto command = build_command(missing, generation);
        const auto users = abridged_list(missing.users);
        const auto libraries = abridged_list(missing.libraries);
        const bool is_one = missing.users.size() == 1;
        if (!present.empty() && !present.contains(generation)) {
            const auto fix = fmt::format("use a release for CUDA {}", *present.rbegin());
            return {FindingCode::WrongGeneration,
                    fmt::format("{} {} for CUDA {}, but CUDA {} is here: the loader does not find {}", users,
                                is_one ? "is" : "are", generation, *present.rbegin(), libraries),
                    command.empty() ? fix : fmt::format("{}, or build on `{}`", fix, command)};
        }
        const auto supply = command.empty()
                                ? fmt::format("no toolkit here is for CUDA {}, so use a newer release", generation)
                                : fmt::format("`{}` supplies what is missing", command);
        return {missing.is_opened_later ? FindingCode::MissingAtRunTime : FindingCode::MissingLibrary,
                fmt::format("{} {} {}{}, which the loader does not find{}", users, is_one ? "needs" : "need", libraries,
                            missing.is_opened_later ? " at run time" : "",
                            missing.cause.empty() ? "" : ": " + missing.cause),
                missing.cause.empty() ? supply : "mend the step that did that; " + supply};
    }

    void explain(const NeededPreload& preload) {
        const auto folder = preload.copy.parent().absolute();
        const auto way_out = fmt::format(
            "add {} and its like to LD_LIBRARY_PATH{}", folder,
            rules_.is_cuda(preload.copy.name()) ? ", or build on an image from `cudalayer build --for`" : "");
        if (preload.user.is_root()) {
            return add("", {FindingCode::NoPreloader,
                            fmt::format("the only CUDA is in {} and its like, where the loader does not look, and "
                                        "nothing here is known to load it from there",
                                        folder),
                            way_out});
        }
        const auto user = label_of(preload.user);
        const auto need = fmt::format("{} needs {}, which is in {}, where the loader does not look", user,
                                      preload.copy.name(), folder);
        if (preload.condition.empty())
            return add(user,
                       {FindingCode::NoPreloader, need + ", and nothing is known to load it from there", way_out});
        add(user,
            {FindingCode::PreloadFirst, fmt::format("{}; it loads only if the application {}", need, preload.condition),
             "see that it does, or " + way_out, true});
    }

    const Survey& survey_;
    const System& system_;
    const LoadRules& rules_;
    std::set<std::pair<FindingCode, std::string>> told_;  // each with its cause
    std::set<std::string> missing_components_;
    std::vector<MissingLibraries> missing_cuda_;
    std::vector<Finding> findings_;
};

}  // namespace

std::string abridged_list(const std::set<std::string>& names) {
    constexpr std::size_t most = 4;
    Strings shown(names.begin(), names.end());
    if (shown.size() > most) {
        shown.resize(most - 1);
        shown.push_back(fmt::format("{} more", names.size() - shown.size()));
    }
    if (shown.size() < 2) return join(shown);
    return fmt::format("{} and {}", join(std::span(shown).first(shown.size() - 1)), shown.back());
}

std::vector<Finding> explain(const Survey& survey, const Trial& trial) { return Explainer(survey).run(trial); }

}  // namespace cudalayer
