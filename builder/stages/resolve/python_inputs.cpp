#include "builder/stages/resolve/python_inputs.hpp"

#include "layers/compress/zip.hpp"

namespace cudalayer {
namespace {

Choices choices_of(const Request& request) {
    return {
        .extras = request.extras, .groups = request.groups, .pruned = {request.skipped.begin(), request.skipped.end()}};
}

void append(PythonFile& all, PythonFile more) {
    all.dependencies.insert(all.dependencies.end(), more.dependencies.begin(), more.dependencies.end());
    all.unread.insert(all.unread.end(), more.unread.begin(), more.unread.end());
    all.locked_names.insert(all.locked_names.end(), more.locked_names.begin(), more.locked_names.end());
    all.indexes.add(more.indexes);
    all.allows_prereleases = all.allows_prereleases || more.allows_prereleases;
    all.extras.merge(more.extras);
    all.groups.merge(more.groups);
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

// The project's own version is left out, as it is in no locked layer.
void add_application(const Application& application, const std::string& platform, std::set<std::string>& lines) {
    for (const auto& package : application.lock.packages) {
        const auto line = fmt::format("{} {} {}", platform, package.name, package.version);
        lines.insert(line);
        for (const auto& file : package.files) lines.insert(line + file.pin.file + file.pin.sha256.hex());
        if (package.source == LockedPackage::Source::Repository)
            lines.insert(line + package.location.substr(package.location.rfind('@')));
    }
    for (const auto& dependency : application.requirements.value_or(PythonFile()).dependencies) {
        for (const auto& file : dependency.files) lines.insert(platform + file.sha256.hex());
    }
    for (const auto& member : application.members) lines.insert(platform + member.folder.absolute());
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
    for (const auto& file : request.consumer_files) append(all, read_python_file(file, target, choices_of(request)));
    return all;
}

void check_choices(const Request& request, const std::set<std::string>& extras, const std::set<std::string>& groups) {
    const auto check = [&](const std::string& kind, const auto& chosen, const auto& offered) {
        for (const auto& name : chosen) {
            if (offered.contains(name)) continue;
            auto error =
                Error("{}: no Python lock here has the {} '{}'", request.source_of(kind, "--" + kind), kind, name);
            if (!offered.empty()) error.set_hint("{}", suggest(name, {offered.begin(), offered.end()}));
            if (offered.empty() && kind == "extra") error.set_hint("a requirement names its own, as in 'jax[cuda12]'");
            throw std::move(error).usage();
        }
    };
    check("extra", request.extras, extras);
    check("group", request.groups, groups);
}

StringMap hash_of_inputs(const Request& request, const std::vector<PlatformPlan>& platforms) {
    std::map<std::string, std::set<std::string>> aspects;
    for (const auto& file : request.consumer_files) {
        auto& dependencies = aspects["demands"];
        auto& context = aspects["context"];
        for (const auto& plan : platforms) {
            const auto asked = read_python_file(file, plan.python_target(), choices_of(request));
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
    for (const auto& plan : platforms) {
        if (!request.is_application()) break;
        add_application(read_application(request, plan.python_target()), plan.platform.str(), aspects["packages"]);
    }
    StringMap hashes;
    for (const auto& [aspect, lines] : aspects) hashes[aspect] = Digest::of(join(lines, "\n")).str();
    return hashes;
}

}  // namespace cudalayer
