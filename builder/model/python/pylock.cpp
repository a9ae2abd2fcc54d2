// A pylock.toml, as PEP 751 defines it.
#include "builder/model/python/lock_readers.hpp"

namespace cudalayer {
namespace {

void read_pylock_source(const Table& entry, const fs::path& folder, LockedPackage& package) {
    using Source = LockedPackage::Source;
    if (const auto directory = entry.table("directory"); directory.has("path")) {
        package.source = directory.flag("editable") ? Source::Editable : Source::Folder;
        package.location = directory.text("path");
    } else if (const auto vcs = entry.table("vcs"); entry.has("vcs")) {
        package.source = Source::Repository;
        package.location =
            in_subfolder(fmt::format("{}+{}@{}", vcs.text("type"), vcs.text("url"), vcs.text("commit-id")),
                         vcs.text("subdirectory"));
    } else if (const auto archive = entry.table("archive"); entry.has("archive")) {
        add_locked_file(package, archive, folder, "");
        if (!package.files.empty() && package.files[0].pin.file.ends_with(".whl")) return;
        package.source = Source::Archive;
        package.location = archive.text(archive.has("url") ? "url" : "path");
    }
}

// The standard has an installer refuse these, and not pass over them.
Strings faults_in(const std::vector<Table>& entries, const std::vector<LockedPackage>& packages,
                  const PythonTarget& target) {
    Strings faults;
    std::set<std::string> seen;
    for (std::size_t i = 0; i < packages.size(); ++i) {
        const auto& package = packages[i];
        if (!seen.insert(package.name).second) faults.push_back(package.name + " is locked twice");
        const auto pythons = range_at(entries[i], "requires-python");
        if (!pythons.allows_python(target))
            faults.push_back(fmt::format("{} {} needs Python {}", package.name, package.version, pythons.str()));
    }
    return faults;
}

}  // namespace

PythonLock read_pylock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices) {
    if (split_once(top.text("lock-version"), ".").first != "1") {
        throw Error("{}: lock-version {} is not known, but only 1.x", top.where("lock-version"),
                    top.text("lock-version"))
            .hint("upgrade cudalayer")
            .usage();
    }
    check_environments(top, "environments", target, "lock it again for this platform, or choose another --platform");
    PythonLock lock{.pythons = pythons_of_lock(top),
                    .extras = normalised_names(top.texts("extras")),
                    .groups = normalised_names(top.texts("dependency-groups")),
                    .kind = PythonLock::Kind::Pylock};
    auto defaults = normalised_names(top.texts("default-groups"));
    lock.groups.insert(defaults.begin(), defaults.end());
    if (!choices.with_dev) defaults.erase("dev");
    const auto groups = choices.groups_beside(defaults);
    const auto& extras = choices.all_extras ? lock.extras : choices.extras;
    target.groups.assign(groups.begin(), groups.end());
    target.extras.assign(extras.begin(), extras.end());

    auto entries = top.tables("packages");
    std::erase_if(entries,
                  [&](const Table& entry) { return !marker_holds_at(entry, "marker", entry.text("marker"), target); });
    for (const auto& entry : entries) {
        auto& package = lock.packages.emplace_back(read_locked_package(entry, folder, entry.text("index")));
        read_pylock_source(entry, folder, package);
    }
    // For a Python that the whole lock is not for, the caller has the better message.
    const auto faults = lock.pythons.allows_python(target) ? faults_in(entries, lock.packages, target) : Strings();
    if (faults.empty()) return lock;
    throw Error("{}: the lock does not fit Python {} on {}", top.where("packages"), target.version(),
                target.platform.str())
        .listing(faults)
        .hint("lock it again for that Python, or choose another with --python or --base")
        .usage();
}

}  // namespace cudalayer
