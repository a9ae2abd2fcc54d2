#include "builder/stages/verify/process_model.hpp"

#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// The origin is the folder of the path by which a library was found, though that be a link.
std::string with_origin(const std::string& folder, const std::string& library) {
    const auto origin = parent_of(library);
    return replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin);
}

// The driver is the host's to bring, so its functions cannot be looked for.
bool is_drivers(std::string_view symbol) { return matches(symbol, "cu[A-Z]*") || symbol.starts_with("nvml"); }

}  // namespace

std::vector<Strings> ProcessModel::candidate_paths(const std::string& name, const Strings& chain) const {
    Strings rpath;
    Strings runpath;
    // An RPATH holds for all that its file leads to, unless the one that asks has a RUNPATH.
    for (auto file = chain.rbegin(); file != chain.rend(); ++file) {
        const auto* binary = survey_->system.binary(*file);
        if (binary == nullptr) continue;
        const auto& elf = binary->elf;
        if (elf.runpath && file == chain.rbegin()) {
            for (const auto& folder : *elf.runpath) runpath.push_back(with_origin(folder, *file));
            break;
        }
        for (const auto& folder : elf.runpath ? Strings() : elf.rpath) rpath.push_back(with_origin(folder, *file));
    }
    return survey_->loader.candidate_paths(chain.empty() ? name : with_origin(name, chain.back()), rpath, runpath);
}

std::optional<std::string> ProcessModel::search(const std::string& name, Fault& fault) const {
    using Outcome = Lookup::Outcome;
    const auto& system = survey_->system;
    const auto note = [&](Fault::Kind kind, const Lookup& obstacle) {
        if (fault.obstacle.outcome != Outcome::Missing) return;
        fault.kind = kind;
        fault.obstacle = obstacle;
    };
    for (const auto& paths : candidate_paths(name, fault.chain)) {
        for (const auto& path : paths) {
            const auto lookup = system.look_up(path);
            if (!lookup.found()) note(Fault::Kind::Missing, lookup);
            if (lookup.outcome == Outcome::Loop) break;
            if (!lookup.found()) continue;
            // A file for another CPU is passed over, but one that is damaged ends the search.
            const auto* binary = system.binary(path);
            if (binary == nullptr || binary->elf.arch == system.launch.platform.arch) return path;
            note(Fault::Kind::Unloadable, lookup);
        }
    }
    return std::nullopt;
}

Strings ProcessModel::copies(const std::string& name) const {
    const auto& system = survey_->system;
    Strings found;
    std::set<ImagePath> seen;
    for (const auto& paths : candidate_paths(name, {})) {
        for (const auto& path : paths) {
            const auto lookup = system.look_up(path);
            if (!lookup.found() || !seen.insert(lookup.path).second) continue;
            const auto* binary = system.binary(path);
            if (binary == nullptr || binary->elf.arch == system.launch.platform.arch) found.push_back(path);
        }
    }
    return found;
}

std::optional<std::string> ProcessModel::locate(const LibraryToLoad& library, const Preloaded& preloaded,
                                                Fault& fault) const {
    std::set<std::string> names = {library.name};
    if (library.is_opened_later) {
        for (const auto& copy : survey_->whole_copies(library.name)) names.insert(copy.name());
    }
    for (const auto& name : names) {
        if (auto found = search(name, fault)) return found;
    }
    const auto beside = (survey_->toolkit_folder / library.name).absolute();
    if (!survey_->has_c_library) {
        for (const auto& copy : survey_->whole_copies(library.name)) {
            if (survey_->is_in_toolkit(copy)) return copy.absolute();
        }
        if (survey_->system.exists(beside)) return beside;
    }
    return preloaded ? preloaded(library.name) : std::nullopt;
}

bool ProcessModel::has_loaded(const std::string& glob) const {
    return by_name_.contains(glob) ||
           (contains(glob, '*') &&
            std::any_of(by_name_.begin(), by_name_.end(), [&](const auto& each) { return matches(each.first, glob); }));
}

void ProcessModel::load_one(const LibraryToLoad& library, const Preloaded& preloaded) {
    const auto& rules = survey_->rules;
    if (has_loaded(library.name) || rules.is_driver(library.name)) return;
    Fault fault{.chain = library.chain, .name = library.name, .is_opened_later = library.is_opened_later};
    const auto path = locate(library, preloaded, fault);
    if (!path) {
        if (survey_->has_c_library || rules.is_cuda(library.name)) faults_.push_back(fault);
        return;
    }
    const auto* binary = survey_->system.binary(*path);
    if (binary == nullptr || binary->elf.is_program || binary->elf.arch != survey_->system.launch.platform.arch) {
        fault.kind = Fault::Kind::Unloadable;
        fault.obstacle = survey_->system.look_up(*path, System::Access::Exist);
        return faults_.push_back(fault);
    }
    // One file under two names is loaded once.
    const auto same =
        std::find_if(objects_.begin(), objects_.end(), [&](const Object& each) { return each.binary == binary; });
    const std::size_t index = same - objects_.begin();
    if (index == objects_.size()) {
        objects_.push_back({binary, library.chain});
        objects_.back().chain.push_back(*path);
    }
    by_name_.emplace(library.name, index);
    by_name_.emplace(binary->elf.soname, index);
}

// Loads breadth first, as the loader does, and then binds the symbols.
void ProcessModel::finish_loading(std::size_t first_new, const Preloaded& preloaded) {
    const auto faults_before = faults_.size();
    for (auto i = first_new; i < objects_.size(); ++i) {
        check_cancelled();
        const auto object = objects_[i];
        for (const auto& name : object.binary->elf.needed) load_one({name, object.chain}, preloaded);
    }
    const auto end = objects_.size();
    // A library that is missing explains every symbol that is.
    for (auto i = first_new; i < end && faults_.size() == faults_before; ++i) bind(objects_[i]);
    for (auto i = first_new; i < end; ++i) {
        const auto object = objects_[i];
        // The frameworks call the older API, which the JIT build would look for in libraries that it lacks.
        const auto is_frameworks = [&](const std::string& file) {
            const auto* package = survey_->python.owner(file);
            return package != nullptr && !package->framework.loads.empty();
        };
        const bool is_jit = survey_->is_cudnn_jit(object.chain.back()) &&
                            std::none_of(object.chain.begin(), object.chain.end(), is_frameworks);
        for (const auto& glob : object.binary->opens) {
            if (!is_jit || !matches_any(glob, survey_->rules.not_in_cudnn_jit))
                open_from(object.chain.back(), glob, preloaded);
        }
    }
}

void ProcessModel::open(const std::string& name, const Preloaded& preloaded) {
    const auto first_new = objects_.size();
    load_one({name, program_}, preloaded);
    finish_loading(first_new, preloaded);
}

void ProcessModel::open_from(const std::string& asker, const std::string& glob, const Preloaded& preloaded) {
    const auto* binary = survey_->system.binary(asker);
    const auto object =
        std::find_if(objects_.begin(), objects_.end(), [&](const Object& each) { return each.binary == binary; });
    if (object == objects_.end()) return;
    const auto first_new = objects_.size();
    load_one({glob, object->chain, true}, preloaded);
    finish_loading(first_new, preloaded);
}

void ProcessModel::start_loader(const std::string& interpreter, const Strings& chain) {
    const auto& system = survey_->system;
    const auto first_new = objects_.size();
    if (const auto lookup = system.look_up(interpreter, System::Access::Execute); lookup.found()) {
        load_one({interpreter, chain}, nullptr);
    } else if (survey_->has_c_library) {
        faults_.push_back({.chain = chain, .name = interpreter, .obstacle = lookup});
    }
    // The loader passes over one of these that it cannot open.
    const auto preloads = system.launch.variable("LD_PRELOAD") + " " + system.content("/etc/ld.so.preload");
    const auto faults_before = faults_.size();
    for (const auto& name : split(preloads, ": \t\n")) load_one({name, chain}, nullptr);
    faults_.resize(faults_before);
    if (chain.empty()) finish_loading(first_new, nullptr);
}

void ProcessModel::start_program(const std::string& path) {
    const auto lookup = survey_->system.look_up(path, System::Access::Execute);
    if (!lookup.found()) return faults_.push_back({.name = path, .obstacle = lookup});
    const auto* binary = survey_->system.binary(path);
    if (binary == nullptr || binary->elf.interpreter.empty()) return;
    // A program's origin is where it really lies.
    program_ = {lookup.path.absolute()};
    objects_.push_back({binary, program_});
    start_loader(binary->elf.interpreter, program_);
    if (faults_.empty()) finish_loading(0, nullptr);
}

// A plug-in takes some symbols from whatever loaded it, as Python's modules do. So one that names no version is a fault
// only where no file has it, or where the loader picked the wrong copy of a library that has it.
bool ProcessModel::is_left_to_host(const ElfFile::Import& import, Fault& fault) const {
    const auto is_a_hidden_copy = [&](const Binary* binary) {
        const auto& soname = binary->elf.soname;
        if (soname.empty() || !by_name_.contains(soname) || !binary->elf.provides(import)) return false;
        fault.name = soname;
        return true;
    };
    bool is_somewhere = !survey_->has_c_library || survey_->python.folder_of(fault.chain.back());
    for (const auto& each : survey_->binaries) {
        if (is_a_hidden_copy(each.first)) return false;
        is_somewhere = is_somewhere || each.first->elf.provides(import);
    }
    for (const auto& each : survey_->removed) {
        if (is_a_hidden_copy(each.second)) return false;
    }
    return is_somewhere && fault.chain.size() > program_.size();
}

void ProcessModel::bind(const Object& object) {
    const auto& elf = object.binary->elf;
    std::vector<const Binary*> linked = {object.binary};
    for (const auto& name : elf.needed)
        linked.push_back(by_name_.contains(name) ? objects_[by_name_.at(name)].binary : nullptr);
    if (bound_->contains(linked)) return;

    Fault fault{.kind = Fault::Kind::Lacking, .chain = object.chain};
    const auto fail = [&](const std::string& symbol) {
        fault.symbol = symbol;
        if (by_name_.contains(fault.name))
            fault.obstacle = survey_->system.look_up(objects_[by_name_.at(fault.name)].chain.back());
        faults_.push_back(fault);
    };
    for (const auto& each : elf.needed_versions) {
        const auto& [file, version, is_weak] = each.second;
        if (is_weak || !by_name_.contains(file)) continue;
        const auto& offered = objects_[by_name_.at(file)].binary->elf.versions;
        if (offered.empty() || offered.contains(version)) continue;
        fault.name = file;
        return fail("version " + version);
    }
    for (const auto& import : elf.imports()) {
        const auto provides = [&](const Object& each) { return each.binary->elf.provides(import); };
        if (is_drivers(import.symbol) || std::any_of(objects_.begin(), objects_.end(), provides)) continue;
        fault.name = import.version != nullptr ? import.version->file : "";
        if (import.version != nullptr ? by_name_.contains(fault.name) : !is_left_to_host(import, fault))
            return fail(std::string(import.symbol));
    }
    bound_->insert(linked);
}

std::vector<const Binary*> ProcessModel::loaded() const {
    std::vector<const Binary*> all;
    all.reserve(objects_.size());
    for (const auto& object : objects_) all.push_back(object.binary);
    return all;
}

}  // namespace cudalayer
