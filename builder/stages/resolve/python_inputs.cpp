#include "builder/stages/resolve/python_inputs.hpp"

#include "builder/stages/resolve/unhashed_files.hpp"
#include "layers/compress/zip.hpp"

namespace cudalayer {
namespace {

using Aspects = std::map<std::string, std::set<std::string>>;

StringMap hashes_of(const Aspects& aspects) {
    StringMap hashes;
    for (const auto& [aspect, lines] : aspects) hashes[aspect] = Digest::of(join(lines, "\n")).str();
    return hashes;
}

// With --for, what is skipped takes along all that only it needs.
Choices pruning_choices(const Request& request) {
    auto choices = choices_of(request);
    choices.pruned.assign(request.skipped.begin(), request.skipped.end());
    return choices;
}

void append(PythonFile& all, PythonFile more) {
    all.dependencies.insert(all.dependencies.end(), more.dependencies.begin(), more.dependencies.end());
    all.unread.insert(all.unread.end(), more.unread.begin(), more.unread.end());
    all.locked_names.insert(all.locked_names.end(), more.locked_names.begin(), more.locked_names.end());
    all.indexes.add(more.indexes);
    all.allows_prereleases = all.allows_prereleases || more.allows_prereleases;
    all.extras.merge(more.extras);
    all.groups.merge(more.groups);
    all.is_uv_lock = all.is_uv_lock || more.is_uv_lock;
}

Strings requirements_in(const fs::path& wheel) {
    File file(wheel);
    return with_context(wheel.string(), [&] { return metadata_field(Zip(file).metadata(), "Requires-Dist"); });
}

// With no login, which may change while the index stays the same.
Strings index_addresses(const IndexLines& lines) {
    auto locations = lines.extra;
    if (lines.main) locations.push_back(*lines.main);
    locations.insert(locations.end(), lines.find_links.begin(), lines.find_links.end());
    Strings addresses;
    for (const auto& location : locations) {
        const auto address = split_once(split_once(location.value, "://").second, "?").first;
        if (!address.empty()) addresses.push_back(address.substr(address.rfind('@') + 1));
    }
    return addresses;
}

std::set<std::string> index_lines(const PythonFile& requirements) {
    const auto addresses = index_addresses(requirements.indexes);
    return {addresses.begin(), addresses.end()};
}

// A package that a requirements file names by a URL or a folder, and not by its version.
bool is_named_by_place(const Application& application, const LockedPackage& package) {
    if (!application.requirements) return false;
    const auto& dependencies = application.requirements->dependencies;
    const auto has_url = [&](const Dependency& each) {
        return each.requirement.name == package.name && !each.url.empty();
    };
    return package.source != LockedPackage::Source::Files ||
           (!package.files.empty() && std::any_of(dependencies.begin(), dependencies.end(), has_url));
}

// The project's own version is left out, as it is in no locked layer. What says where a package lies is an aspect of
// its own.
void add_application(const Application& application, const std::string& platform, Aspects& aspects) {
    auto& packages = aspects["packages"];
    auto& places = aspects["places"];
    for (const auto& package : application.lock.packages) {
        const auto line = fmt::format("{} {} {}", platform, package.name, package.version);
        const bool by_place = is_named_by_place(application, package);
        auto& lines = by_place ? places : packages;
        if (by_place) packages.insert(fmt::format("{} {} ", platform, package.name));
        lines.insert(line);
        for (const auto& file : package.files) {
            lines.insert(line + file.pin.file + file.pin.sha256.hex());
            if (!file.has_hash()) places.insert(place_of(file));
        }
        if (package.source == LockedPackage::Source::Repository)
            lines.insert(fmt::format("{}@{}", line, package.location.substr(package.location.rfind('@') + 1)));
    }
    for (const auto& member : application.members)
        (application.requirements && !member.folder.is_root() ? places : packages)
            .insert(platform + member.folder.absolute());
    if (!application.requirements) return;
    for (const auto& dependency : application.requirements->dependencies) {
        for (const auto& file : dependency.files) packages.insert(platform + file.sha256.hex());
    }
    aspects["indexes"] = index_lines(*application.requirements);
}

}  // namespace

bool inputs_are_here(const Request& request) {
    const auto is_here = [](const fs::path& file) { return file.empty() || fs::exists(file); };
    return is_here(request.project) && is_here(request.install) &&
           std::all_of(request.consumer_files.begin(), request.consumer_files.end(), is_here);
}

bool is_for_python(const Catalogue& catalogue, const Request& request) {
    return !request.consumer_files.empty() ||
           std::any_of(request.consumers.begin(), request.consumers.end(),
                       [&](const std::string& consumer) { return !is_jcuda(catalogue, consumer); });
}

PythonFile read_python_inputs(const Catalogue& catalogue, const Request& request, const PythonTarget& target) {
    PythonFile all;
    for (const auto& consumer : request.consumers) {
        const auto requirement = Requirement::parse(consumer);
        if (!is_jcuda(catalogue, consumer) && marker_holds(requirement.marker, target))
            all.dependencies.push_back({requirement, request.source_of("for", "--for")});
    }
    for (const auto& file : request.consumer_files)
        append(all, read_python_file(file, target, pruning_choices(request)));
    return all;
}

void check_choices(const Request& request, const PythonFile& offered) {
    Strings faults;
    Strings hints;
    const auto check = [&](const std::string& key, const std::string& kind, const auto& chosen, const auto& known) {
        for (const auto& name : chosen) {
            if (known.contains(name)) continue;
            faults.push_back(
                fmt::format("{}: no Python lock here has the {} '{}'", request.source_of(key, "--" + key), kind, name));
            if (!known.empty()) hints.push_back(suggest(name, {known.begin(), known.end()}));
            if (known.empty() && kind == "extra" && request.has_consumers())
                hints.emplace_back("a requirement names its own, as in 'jax[cuda12]'");
        }
    };
    check("extra", "extra", request.extras, offered.extras);
    check("group", "group", request.groups, offered.groups);
    check("no-group", "group", request.no_groups, offered.groups);
    if (!request.packages.empty() && !offered.is_uv_lock)
        faults.push_back(request.source_of("package", "--package") + ": only a uv.lock has members to choose among");
    if (faults.empty()) return;

    auto error =
        faults.size() == 1 ? Error("{}", faults[0]) : Error("the lock cannot give what is chosen").listing(faults);
    hints.erase(std::unique(hints.begin(), hints.end()), hints.end());
    throw std::move(error).hint("{}", join(hints, "; ")).usage();
}

StringMap hash_of_inputs(const std::vector<Application>& applications, const std::vector<PlatformPlan>& platforms) {
    Aspects aspects;
    for (std::size_t i = 0; i < platforms.size(); ++i)
        add_application(applications.at(i), platforms[i].platform.str(), aspects);
    return hashes_of(aspects);
}

bool has_same_indexes(const Application& application, const ImagePlan& locked) {
    return application.requirements && locked.inputs.contains("indexes") &&
           locked.inputs.at("indexes") ==
               hashes_of({{"indexes", index_lines(*application.requirements)}}).at("indexes");
}

StringMap hash_of_inputs(const Request& request, const std::vector<PlatformPlan>& platforms) {
    if (request.is_application()) {
        std::vector<Application> applications;
        applications.reserve(platforms.size());
        for (const auto& plan : platforms) applications.push_back(read_application(request, plan.python_target()));
        return hash_of_inputs(applications, platforms);
    }
    Aspects aspects;
    for (const auto& file : request.consumer_files) {
        auto& dependencies = aspects["demands"];
        auto& context = aspects["context"];
        for (const auto& plan : platforms) {
            const auto asked = read_python_file(file, plan.python_target(), pruning_choices(request));
            for (const auto& dependency : asked.dependencies) {
                const auto line = fmt::format("{} {} {}", plan.platform.str(), dependency.requirement.str(),
                                              dependency.only_constrains);
                dependencies.insert(line);
                for (const auto& pin : dependency.files) dependencies.insert(line + pin.sha256.hex());
                for (const auto& need : dependency.wheel.empty() ? Strings() : requirements_in(dependency.wheel))
                    context.insert(line + need);
            }
            for (const auto& address : index_addresses(asked.indexes)) context.insert(address);
            if (asked.allows_prereleases) context.insert("--pre");
        }
    }
    return hashes_of(aspects);
}

}  // namespace cudalayer
