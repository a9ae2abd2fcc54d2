#include "builder/model/python/python_files.hpp"
#include "builder/model/spec/variables.hpp"
#include "layers/python/wheel_name.hpp"
#include "layers/util/error.hpp"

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
        std::string line(trim(split_once(spaced, " #").first));
        start = end + 1;
        ++number;
        if (!continued) lines.push_back({number, ""});
        continued = line.ends_with('\\');
        if (continued) line.pop_back();
        lines.back().text += line + " ";
    }
    return lines;
}

// What follows an option's name.
std::string option_value(std::string_view rest) {
    auto value = trim(rest);
    if (value.starts_with('=')) value.remove_prefix(1);
    if (value.size() > 1 && (value[0] == '"' || value[0] == '\'')) value = value.substr(1, value.size() - 2);
    return std::string(value);
}

fs::path named_file(const fs::path& beside, const std::string& value) {
    if (contains(value, "://")) throw Error("a file included by URL is not read").usage();
    return beside.parent_path() / replace_all(value, "\\", "/");
}

// pip looks for a folder beside the file first, and then from where it runs.
std::string links_place(const fs::path& beside, const std::string& value) {
    if (const auto path = path_in_file_url(value)) return path->string();
    if (contains(value, "://")) return value;
    const auto near = named_file(beside, value);
    return full_path(fs::exists(near) ? near : fs::path(value)).string();
}

// pip takes any start of an option's name for the whole.
bool is_one_of(const std::string& option, const Strings& names) {
    return std::any_of(names.begin(), names.end(), [&](const auto& name) { return name.starts_with(option); });
}

struct Reader {
    const PythonTarget& target;
    PythonFile found;
    std::set<std::pair<fs::path, bool>> seen;

    void read(const fs::path& file, bool constrains) {
        if (!seen.emplace(full_path(file), constrains).second) return;
        if (seen.size() > max_files) throw Error("it includes over the limit of {} files", max_files).usage();
        for (const auto& line : logical_lines(read_text(file, max_requirements_size))) {
            const auto where = fmt::format("{}:{}", file.filename().string(), line.number);
            const std::string text(trim(line.text));
            if (text.empty()) continue;
            with_context(where, [&] {
                text[0] == '-' ? read_options(file, text, where, constrains)
                               : read_dependency(file, text, where, constrains);
            });
        }
    }

    // `text` is a path or a URL, which extras and a marker may follow.
    void read_unnamed(const fs::path& file, const std::string& text, const std::string& where, bool is_editable) {
        const auto [named, marker] = split_once(text, contains(text, "://") ? " ;" : ";");
        if (!marker_holds(marker, target)) return;
        UnnamedLine line{where, full_path(file).parent_path(), option_value(named), {}, is_editable};
        if (const auto start = line.location.rfind('['); line.location.ends_with(']') && start != std::string::npos) {
            line.extras = Requirement::parse("x" + line.location.substr(start)).extras;
            line.location.erase(start);
        }
        found.unnamed.push_back(std::move(line));
    }

    void read_options(const fs::path& file, const std::string& line, const std::string& where, bool constrains) {
        const auto option = line.substr(0, line.starts_with("--") ? line.find_first_of(" =") : 2);
        if (is_one_of(option, {"-e", "--editable"})) {
            if (!constrains) read_unnamed(file, split_once(line.substr(option.size()), " --").first, where, true);
            return;
        }

        const auto rest = line.substr(option.size());
        const bool includes = is_one_of(option, {"-r", "--requirement", "-c", "--constraint"});
        // Several options may share a line.
        const auto next = includes ? std::string::npos : rest.find(" -");
        const auto [value, unset] = with_variables(option_value(rest.substr(0, next)));
        const auto source = unset.empty() ? where : fmt::format("{}, where {} is not set", where, unset[0]);
        read_option(file, option, {value, source}, constrains);
        if (next != std::string::npos) read_options(file, rest.substr(next + 1), where, constrains);
    }

    void read_option(const fs::path& file, const std::string& option, const Sourced& given, bool constrains) {
        auto& indexes = found.indexes;
        if (is_one_of(option, {"-r", "--requirement"})) {
            read(named_file(file, given.value), constrains);
        } else if (is_one_of(option, {"-c", "--constraint"})) {
            read(named_file(file, given.value), true);
        } else if (is_one_of(option, {"-i", "--index-url"})) {
            indexes.main = given;
            indexes.extra.clear();
        } else if (is_one_of(option, {"--extra-index-url"})) {
            indexes.extra.push_back(given);
        } else if (is_one_of(option, {"-f", "--find-links"})) {
            // pip takes only the first of a line.
            if (indexes.find_links.empty() || indexes.find_links.back().source != given.source)
                indexes.find_links.push_back({links_place(file, given.value), given.source});
        } else if (option == "--no-index") {
            indexes.no_index = true;
        } else if (option == "--pre") {
            found.allows_prereleases = true;
        } else if (!is_one_of(option, {"--no-binary", "--only-binary", "--prefer-binary", "--all-releases",
                                       "--only-final", "--require-hashes", "--no-require-hashes", "--trusted-host",
                                       "--use-feature", "--hash"})) {
            throw Error("pip has no option '{}' for a requirements file", split_once(option, ":").first).usage();
        }
    }

    void read_dependency(const fs::path& file, const std::string& line, const std::string& where, bool constrains) {
        const auto [text, options] = split_once(line, " --");
        const auto head = line.substr(0, line.find_first_of("@; "));
        Dependency dependency{.asker = file.filename().string(), .from_file = true};
        if (line[0] == '.' || contains(head, "/") || matches_any(head, {"*.whl", "*.tar.gz", "*.zip"})) {
            const auto [named, marker] = split_once(text, ";");
            const auto path = percent_decoded(std::string(trim(named.substr(0, named.find_first_of("#?")))));
            if (!marker_holds(marker, target)) return;
            if (!WheelName::try_parse(fs::path(path).filename().string())) {
                if (!constrains) read_unnamed(file, text, where, false);
                return;
            }
            const std::string typed(trim(named));
            dependency =
                wheel_dependency(file.parent_path() / path_in_file_url(typed).value_or(path), dependency.asker);
            if (dependency.requirement.by_url) dependency.url = with_variables(typed).text;
        } else {
            dependency.requirement = Requirement::parse(text);
            if (dependency.requirement.by_url) dependency.url = with_variables(url_in_requirement(text)).text;
        }
        dependency.only_constrains = constrains;
        for (const auto& word : split(lower(options), " =")) {
            if (word.starts_with("sha256:")) dependency.files.push_back({"", Digest::parse(word)});
        }
        if (marker_holds(dependency.requirement.marker, target)) found.dependencies.push_back(dependency);
    }
};

}  // namespace

Dependency wheel_dependency(const fs::path& wheel, const std::string& asker) {
    const auto name = WheelName::parse(wheel.filename().string());
    Dependency dependency{Requirement::parse(name.project + "==" + name.version.str()), asker, {}, true};
    dependency.requirement.by_url = !is_readable_file(wheel);
    if (!dependency.requirement.by_url) dependency.wheel = wheel;
    return dependency;
}

PythonFile read_requirements(const fs::path& file, const PythonTarget& target) {
    Reader reader{target};
    reader.read(file, false);
    return reader.found;
}

}  // namespace cudalayer
