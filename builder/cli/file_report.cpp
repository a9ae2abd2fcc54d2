#include "builder/cli/file_report.hpp"

#include "builder/cli/output.hpp"
#include "builder/model/files/faults.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

using Reason = LeftOut::Reason;

// Beyond this many names, a list sums up folders.
constexpr std::size_t most_names = 50;

struct Wording {
    const char* code;  // for JSON
    const char* text;
};

Wording wording_of(Reason reason) {
    switch (reason) {
        case Reason::Credential:
            return {"credential", "credentials"};
        case Reason::PrivateKey:
            return {"credential", "they hold a private key"};
        case Reason::IgnoredCredential:
            return {"credential", "credentials that an ignore file names"};
        case Reason::DockerIgnore:
            return {"dockerignore", "named in .dockerignore"};
        case Reason::GitIgnore:
            return {"git-ignored", "ignored by git"};
        case Reason::NotNamed:
            return {"git-ignored", "ignored by git, and no `!` line of .dockerignore has their exact path"};
        case Reason::OtherMember:
            return {"other-member", "outside the workspace members that are installed"};
        case Reason::Absent:
            return {"absent", "deleted, or outside a sparse checkout"};
        case Reason::Generated:
            return {"generated", "caches, venvs and build outputs"};
        case Reason::Wheel:
            return {"wheel", "wheels that serve as packages"};
        case Reason::OurOutput:
            return {"output", "cudalayer's own images, locks or cache"};
        case Reason::OurLog:
            return {"log", "the log of this run"};
        case Reason::VersionControl:
            return {"version-control", "version control's own files"};
        case Reason::EmptyFolder:
            return {"empty", "empty folders"};
        case Reason::Special:
            return {"special", "sockets, pipes and devices"};
        case Reason::Copied:
            return {"copied", "links, in whose place a --copy puts something"};
    }
    return {};
}

// What the user would expect in the image, or must know to be safe.
bool is_worth_telling(const LeftOut& item, bool is_copy) {
    if (item.reason == Reason::DockerIgnore) return item.is_tracked || is_copy;
    // Weights may lie in a cache.
    if (item.reason == Reason::Generated) return item.path.name() != "__pycache__";
    return item.is_tracked || item.is_secret() || item.reason == Reason::NotNamed;
}

// Folders end in a slash.
std::string name_in(const LeftOut& item) { return item.path.str() + (item.is_folder ? "/" : ""); }

// The path up to its `depth`th slash, or all of it where it is no deeper.
std::string_view cut_at_depth(std::string_view path, std::size_t depth) {
    std::size_t end = 0;
    for (; depth > 0 && end != std::string_view::npos; --depth) end = path.find('/', end + 1);
    return path.substr(0, end == std::string_view::npos ? end : end + 1);
}

// Each path, or else the deepest folders that make the list short. The paths are sorted.
Strings summed_up(const Strings& paths, bool in_full) {
    if (in_full || paths.size() <= most_names) return paths;
    constexpr std::size_t deepest = 4;
    Strings names;
    for (auto depth = deepest; depth > 0 && (names.empty() || names.size() > most_names); --depth) {
        std::map<std::string_view, std::vector<const std::string*>> folders;
        for (const auto& path : paths) folders[cut_at_depth(path, depth)].push_back(&path);
        names.clear();
        for (const auto& [folder, held] : folders)
            names.push_back(held.size() == 1 ? *held[0] : fmt::format("{} in {}", held.size(), folder));
    }
    if (names.size() <= most_names) return names;
    const auto more = names.size() - most_names;
    names.resize(most_names);
    names.push_back(fmt::format("and {} more, which -v lists", more));
    return names;
}

Strings names_of(const std::vector<ImagePath>& paths) {
    Strings names;
    names.reserve(paths.size());
    for (const auto& path : paths) names.push_back(path.str());
    std::sort(names.begin(), names.end());
    return names;
}

struct Sum {
    std::size_t files = 0;
    std::uint64_t bytes = 0;

    void add(const HostFile& file) { *this = {files + 1, bytes + file.size}; }
    std::string str() const { return fmt::format("{} file{}, {}", files, files == 1 ? "" : "s", human_size(bytes)); }
};

// A folder counts only through what it holds.
template <class Visit>
void each_file(const FileReport& report, Visit visit) {
    for (const auto& layer : report.files) {
        for (const auto& [path, file] : *layer) {
            if (!file.node.is_folder()) visit(path, file);
        }
    }
}

Sum sum_of(const FileReport& report) {
    Sum sum;
    each_file(report, [&](const ImagePath& /*path*/, const HostFile& file) { sum.add(file); });
    return sum;
}

// The files at the top by name, and the folders there by what they hold.
Strings contents_of(const FileReport& report, bool in_full) {
    const auto top = report.copy ? report.copy->destination : ImagePath();
    Strings names;
    std::map<std::string, Sum> folders;
    each_file(report, [&](const ImagePath& path, const HostFile& file) {
        const auto name = path.is_below(top) ? path.seen_from(top) : path.absolute();
        if (in_full || !path.is_below(top) || !contains(name, '/')) return names.push_back(name);
        folders[std::string(cut_at_depth(name, 1))].add(file);
    });
    names = summed_up(names, in_full);
    Strings sums;
    for (const auto& [folder, sum] : folders) {
        if (sums.size() < most_names) sums.push_back(fmt::format("{} ({})", folder, sum.str()));
    }
    if (folders.size() > most_names) sums.push_back(fmt::format("{} more folders", folders.size() - most_names));
    names.insert(names.begin(), sums.begin(), sums.end());
    return names;
}

std::string subject_of(const FileReport& report) {
    return report.copy ? "--copy " + typed_form(report.copy->source) : "the project";
}

Json left_out_json(const FileReport& report) {
    Json list = Json::array();
    for (const auto& item : report.left_out)
        list.push_back(
            {{"path", name_in(item)}, {"reason", wording_of(item.reason).code}, {"tracked", item.is_tracked}});
    return list;
}

}  // namespace

void announce(const FileReport& report, bool in_full, Reporter& reporter) {
    if (!report.untracked.empty())
        reporter.notice("these go in, though git does not track them: " +
                        join(summed_up(names_of(report.untracked), in_full)));

    if (!report.credentials.empty())
        reporter.warning("as asked, these credentials go in, for all who can pull the image: " +
                         join(names_of(report.credentials)));

    std::map<Reason, Strings> told;
    for (const auto& item : report.left_out) {
        if (is_worth_telling(item, report.copy.has_value())) told[item.reason].push_back(name_in(item));
    }
    for (const auto& [reason, paths] : told) {
        const auto text = fmt::format("left out of {} ({}): {}", subject_of(report), wording_of(reason).text,
                                      join(summed_up(paths, in_full)));
        if (reason == Reason::Credential || reason == Reason::PrivateKey) {
            reporter.warning(text + ". If one belongs in the image, " +
                             (report.copy ? "give it a --copy of its own" : "add the line !PATH to .dockerignore"));
        } else {
            reporter.notice(text);
        }
    }
    if (report.copy && sum_of(report).files == 0)
        reporter.warning(subject_of(report) + " gives the image no file: it holds none, or later copies replace them");
}

std::string describe(const FileReport& report, bool in_full) {
    const auto destination = report.copy ? report.copy->destination : project_root;
    auto text =
        printable(fmt::format("{}, in {} ({})", subject_of(report), destination.absolute(), sum_of(report).str())) +
        "\n";
    text += listed(contents_of(report, in_full), 2);
    if (!report.untracked.empty())
        text += "  among them, not tracked by git:\n" + listed(summed_up(names_of(report.untracked), in_full), 4);
    if (!report.credentials.empty()) text += "  among them, credentials:\n" + listed(names_of(report.credentials), 4);

    std::map<Reason, Strings> left_out;
    for (const auto& item : report.left_out) left_out[item.reason].push_back(name_in(item));
    for (const auto& [reason, paths] : left_out)
        text += fmt::format("  left out ({}):\n", wording_of(reason).text) + listed(summed_up(paths, in_full), 4);
    return text;
}

void add_to_json(const std::vector<FileReport>& reports, Json& json) {
    for (const auto* key : {"files", "untracked", "left_out", "copies"}) json[key] = Json::array();
    for (const auto& report : reports) {
        if (!report.copy) {
            json["files"] = contents_of(report, true);
            json["untracked"] = names_of(report.untracked);
            json["left_out"] = left_out_json(report);
            continue;
        }
        const auto sum = sum_of(report);
        json["copies"].push_back({{"source", report.copy->source.string()},
                                  {"destination", report.copy->destination.absolute()},
                                  {"files", sum.files},
                                  {"size", sum.bytes},
                                  {"left_out", left_out_json(report)}});
    }
}

}  // namespace cudalayer
