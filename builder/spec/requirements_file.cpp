#include "builder/spec/python_files.hpp"
#include "layers/base/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_requirements_size = 8'000'000;
constexpr std::size_t max_files = 64;

struct Line {
    std::size_t number;
    std::string text;
};

// Without comments, and with continued lines joined.
std::vector<Line> logical_lines(const std::string& saved) {
    const auto text = replace_all(replace_all(saved, "\r\n", "\n"), "\r", "\n");
    std::vector<Line> lines;
    bool continued = false;
    std::size_t number = 0;
    for (std::size_t start = 0; start < text.size();) {
        const auto end = std::min(text.find('\n', start), text.size());
        const auto spaced = " " + replace_all(text.substr(start, end - start), "\t", " ");
        std::string line(trim(cut(spaced, " #").first));
        start = end + 1;
        ++number;
        if (!continued) lines.push_back({number, ""});
        continued = line.ends_with('\\');
        if (continued) line.pop_back();
        lines.back().text += line + " ";
    }
    return lines;
}

// The file that an option line names under one of these two spellings.
std::string named_file(const std::string& line, std::string_view letter, std::string_view word) {
    const auto option = line.starts_with(word) ? word : letter;
    if (!line.starts_with(option)) return "";
    auto name = trim(std::string_view(line).substr(option.size()));
    if (name.starts_with('=')) name.remove_prefix(1);
    if (name.size() > 1 && (name[0] == '"' || name[0] == '\'')) name = name.substr(1, name.size() - 2);
    if (contains(name, "://")) throw Error("a file included by URL is not read").usage();
    return replace_all(std::string(name), "\\", "/");
}

struct Reader {
    const PythonTarget& target;
    std::vector<Demand> demands;
    std::vector<Demand> constraints;
    std::set<fs::path> seen;
    bool own_index = false;

    void read(const fs::path& file, std::vector<Demand>& into) {
        if (!seen.insert(full_path(file)).second) return;
        if (seen.size() > max_files) throw Error("it includes over the limit of {} files", max_files).usage();
        for (const auto& line : logical_lines(read_text(file, max_requirements_size))) {
            within(fmt::format("{}:{}", file.filename().string(), line.number),
                   [&] { read_line(file, std::string(trim(line.text)), into); });
        }
    }

    void read_line(const fs::path& file, const std::string& line, std::vector<Demand>& into) {
        if (const auto other = named_file(line, "-r", "--requirement"); !other.empty())
            return read(file.parent_path() / other, into);
        if (const auto other = named_file(line, "-c", "--constraint"); !other.empty())
            return read(file.parent_path() / other, constraints);
        own_index =
            own_index || matches_any(line, {"-i*", "-f*", "--index-url*", "--extra-index-url*", "--find-links*"});
        // Other options, and paths and URLs, which name no project on the index.
        const auto head = line.substr(0, line.find_first_of("@; "));
        if (line.empty() || line[0] == '-' || line[0] == '.' || contains(head, "/") || head.ends_with(".whl")) return;
        const auto [text, options] = cut(line, " --");
        Demand demand{Requirement::parse(text), file.filename().string(), {}, true};
        for (const auto& word : split(lower(options), " =")) {
            if (word.starts_with("sha256:")) demand.files.push_back({"", Digest::parse(word)});
        }
        if (marker_holds(demand.requirement.marker, target)) into.push_back(demand);
    }
};

}  // namespace

std::vector<Demand> read_requirements(const fs::path& file, const PythonTarget& target) {
    Reader reader{target};
    reader.read(file, reader.demands);
    for (auto& demand : reader.demands) demand.own_index = reader.own_index;
    for (auto& constraint : reader.constraints) {
        constraint.only_constrains = true;
        reader.demands.push_back(constraint);
    }
    return reader.demands;
}

}  // namespace cudalayer
