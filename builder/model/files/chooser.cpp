#include "builder/model/files/chooser.hpp"

#include "builder/model/files/inspection.hpp"
#include "builder/model/files/links.hpp"
#include "layers/os/staging.hpp"
#include "layers/toolkit/wheel_facts.hpp"
#include "layers/util/safe_name.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

using Kind = FolderEntry::Kind;
using Reason = LeftOut::Reason;

// The system has listed the kind with the name, so this seldom asks it again.
Kind kind_of(const fs::directory_entry& entry) {
    std::error_code gone;
    if (entry.is_symlink(gone)) return Kind::Link;
    if (entry.is_regular_file(gone)) return Kind::File;
    if (!entry.is_directory(gone)) return entry.exists(gone) ? Kind::Special : Kind::Absent;
    // Windows also has junctions, which look like plain folders.
    return on_windows && fs::canonical(entry.path()) != entry.path() ? Kind::Link : Kind::Folder;
}

bool is_version_control(const std::string& name) {
    static const Strings names = {".git", ".hg", ".svn", ".jj"};
    return contains(names, lower(name));
}

FileFault unreadable(const std::string& why) { return {why, "let this user read it"}; }

}  // namespace

std::string read_ignore_file(const fs::path& file) {
    constexpr std::uint64_t max_size = 1'000'000;
    if (!fs::exists(fs::symlink_status(file))) return "";
    try {
        return read_text(file, max_size);
    } catch (Error& error) {
        if (error.kind() != Error::Kind::Failure) throw;
        throw std::move(error).hint(
            "what it ignores would go into the image, so make it a file that this user may read");
    }
}

void Chooser::each_entry(const ImagePath& folder, const Strings& also, const std::function<void(FolderEntry&)>& visit) {
    const auto here = folder.is_root() ? place_.root : (place_.root / folder.str()).make_preferred();
    std::map<std::string, Kind> kinds;
    for (const auto& entry : fs::directory_iterator(here)) kinds[entry.path().filename().string()] = kind_of(entry);
    for (const auto& name : also) {
        // Where letter case does not count, git may have another spelling.
        std::error_code absent;
        if (!kinds.contains(name)) kinds[name] = kind_of(fs::directory_entry(here / name, absent));
    }
    while (!kinds.empty()) {
        check_cancelled();
        const auto next = kinds.extract(kinds.begin());
        FolderEntry entry{.path = folder / next.key(), .source = here / next.key(), .kind = next.mapped()};
        try {
            visit(entry);
        } catch (const fs::filesystem_error& error) {
            if (error.code() == std::errc::no_such_file_or_directory) {
                leave_out(entry, Reason::Absent);
            } else if (error.code() == std::errc::permission_denied) {
                add_fault(
                    unreadable(fmt::format("cannot open {}: {}", typed_form(entry.source), error.code().message())));
            } else {
                throw;
            }
        }
    }
}

std::optional<Reason> Chooser::never_goes_in(const FolderEntry& entry) const {
    if (is_version_control(entry.path.name())) return Reason::VersionControl;
    if (is_unfinished(entry.source) || (entry.is_folder() && entry.source == inputs_.cache)) return Reason::OurOutput;
    if (entry.kind == Kind::File && contains(inputs_.logs, entry.source)) return Reason::OurLog;
    if (entry.kind == Kind::Special) return Reason::Special;
    return std::nullopt;
}

bool Chooser::can_be_named(const FolderEntry& entry) {
    const auto fault = fault_in_name(entry.path.str());
    if (!fault.empty()) add_fault({fmt::format("{}: {}", typed_form(entry.source), fault), "rename it"});
    return fault.empty();
}

void Chooser::count(const ImagePath& path, std::uint64_t size) {
    const auto& limits = place_.limits;
    bytes_ += size;
    if (++count_ <= limits.files && bytes_ <= limits.bytes) return;
    throw Error("{} is over the limit of {} files or {}, at {}", place_.root.string(), limits.files,
                human_size(limits.bytes), path.str())
        .hint("{}", limits.hint)
        .usage();
}

void Chooser::add_file(const FolderEntry& entry, std::optional<bool> is_executable) {
    if (!can_be_named(entry)) return;
    if (!on_windows) is_executable = has_execute_bit(entry.source);
    const auto size = fs::file_size(entry.source);
    count(entry.path, size);

    auto folder = entry.source.parent_path().string();
    if (!last_folder_ || *last_folder_ != folder) last_folder_ = std::make_shared<std::string>(std::move(folder));
    HostFile file{.node = Node::file("", is_executable.value_or(false) ? 0755 : 0644),
                  .folder = last_folder_,
                  .name = entry.path.name(),
                  .size = size};
    added_.push_back({.file = chosen_.files.emplace(entry.path, std::move(file)).first,
                      .is_tracked = entry.is_tracked,
                      .has_mode = is_executable.has_value()});
}

void Chooser::add_link(const FolderEntry& entry) {
    if (!can_be_named(entry)) return;
    count(entry.path, 0);
    links_.push_back({.path = entry.path, .kind = Kind::Link, .is_tracked = entry.is_tracked});
}

void Chooser::add_folder(const FolderEntry& entry) {
    if (can_be_named(entry)) chosen_.files[entry.path] = {Node::folder()};
}

void Chooser::leave_out(const FolderEntry& entry, Reason reason) {
    chosen_.left_out.push_back(
        {.path = entry.path, .reason = reason, .is_folder = entry.is_folder(), .is_tracked = entry.is_tracked});
}

void Chooser::inspect(Added& added, std::vector<FileFault>& faults) const try {
    auto& [path, file] = *added.file;
    const auto found = inspect_file(file, path, inputs_);
    added.secret = found.secret;
    const bool is_named = docker_.names(path);
    if (is_named && inputs_.rules.is_credential(path.str())) added.secret = Reason::Credential;
    if (is_named || !added.secret) faults.insert(faults.end(), found.faults.begin(), found.faults.end());
    if (!added.has_mode && found.is_program) file.node.mode = 0755;
    // Half of a download must not pass for the whole, so among the data of a --copy only a log's name will do.
    file.may_grow = (place_.is_project && found.is_text) || inputs_.rules.logs.match(path.str());
} catch (const Error& error) {
    faults.push_back(unreadable(error.what()));
}

void Chooser::inspect_files() {
    constexpr std::size_t batch = 256;
    std::vector<std::vector<FileFault>> faults((added_.size() + batch - 1) / batch);
    parallel_for(faults.size(), inputs_.threads, [&](std::size_t number) {
        for (auto i = number * batch; i < std::min(added_.size(), (number + 1) * batch); ++i)
            inspect(added_[i], faults[number]);
    });
    for (const auto& some : faults) faults_.insert(faults_.end(), some.begin(), some.end());

    for (const auto& added : added_) {
        if (!added.secret) continue;
        if (docker_.names(added.file->first)) {
            chosen_.credentials.push_back(added.file->first);
            continue;
        }
        leave_out({.path = added.file->first, .is_tracked = added.is_tracked}, *added.secret);
        chosen_.files.erase(added.file);
    }
    added_ = {};
}

bool Chooser::goes_in(const ImagePath& path) const {
    // No name holds a control character, so this sorts before all that the folder holds.
    const auto below = chosen_.files.lower_bound(path / "\1");
    return path.is_root() || chosen_.files.contains(path) ||
           (below != chosen_.files.end() && below->first.is_below(path));
}

bool Chooser::is_credential(const fs::path& target) const {
    if (inputs_.rules.is_credential(target.generic_string())) return true;
    if (!is_readable_file(target)) return false;
    const auto file = HostFile::at(target);
    return inspect_file(file, file.name, inputs_).secret.has_value();
}

void Chooser::place_link(const FolderEntry& link) {
    const HostLink host(place_.root, link.path, place_.destination);
    const auto& copies = inputs_.request.copies;
    const auto keep = [&] { chosen_.files[link.path] = {Node::link(host.text())}; };
    if (host.inside() && goes_in(*host.inside())) return keep();
    if (host.is_replaced_by(copies)) return leave_out(link, Reason::Copied);
    if (host.leads_into(copies, place_.root) || (host.is_absolute() && docker_.names(link.path))) return keep();

    const bool leads_to_credential = is_credential(host.target());
    if (leads_to_credential && !place_.is_project) return leave_out(link, Reason::Credential);
    add_fault(host.fault(leads_to_credential));
}

ChosenFiles Chooser::finish() {
    inspect_files();
    // A folder may hold nothing but links, and be the target of another.
    for (const auto& link : links_) chosen_.files[link.path] = {Node::link("")};
    for (const auto& link : links_) {
        chosen_.files.erase(link.path);
        place_link(link);
    }
    refuse(std::move(faults_), true);
    std::sort(chosen_.left_out.begin(), chosen_.left_out.end(),
              [](const auto& a, const auto& b) { return a.path < b.path; });
    return std::move(chosen_);
}

}  // namespace cudalayer
