#include "layers/config/r_help.hpp"

#include "layers/config/r_values.hpp"

namespace cudalayer {
namespace {

constexpr auto page_name = "cuda_path";
constexpr auto page_title = "Where CUDA Is Installed";
constexpr auto page_description =
    "These functions give the folders of the CUDA that cudalayer installed. Loading the package is enough for other "
    "packages to find its libraries, and for those that are compiled in the same session to find its headers.";
constexpr auto page_usage = R"r(
cuda_path(component = NULL)
lib_path(component = NULL)
include_path(component = NULL)
bin_path(component = NULL)
all_lib_paths()
)r";
constexpr auto page_argument =
    "a character vector of components, such as runtime and cudnn. One that is not installed is an error.";
constexpr auto page_value =
    "A character vector with a folder for each component, or one folder where none is named. All components share one "
    "root, so the folders are the same.";
constexpr auto page_examples = R"r(
lib_path()
readLines(file.path(cuda_path(), "version.txt"))
)r";

// A parsed Rd file is nested lists, each with its macro as a tag. Text is cut into lines.
std::string macro(const std::string& name, const Strings& items) {
    return r_values::list(items, {{"Rd_tag", r_values::characters({name})}});
}

Strings text_lines(const std::string& kind, std::string_view text) {
    Strings lines;
    while (!text.empty()) {
        const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        lines.push_back(r_values::characters({std::string(line)}, {{"Rd_tag", r_values::characters({kind})}}));
        text.remove_prefix(line.size());
    }
    return lines;
}

std::string parsed_page(const Strings& aliases) {
    Strings sections = {macro("\\title", text_lines("TEXT", page_title)),
                        macro("\\name", text_lines("VERB", page_name))};
    for (const auto& alias : aliases) sections.push_back(macro("\\alias", text_lines("VERB", alias)));
    const auto argument = macro(
        "\\item", {r_values::list(text_lines("TEXT", "component")), r_values::list(text_lines("TEXT", page_argument))});
    sections.insert(sections.end(), {macro("\\description", text_lines("TEXT", page_description)),
                                     macro("\\usage", text_lines("RCODE", page_usage)),
                                     macro("\\arguments", {argument}), macro("\\value", text_lines("TEXT", page_value)),
                                     macro("\\examples", text_lines("RCODE", page_examples))});
    return r_values::list(sections,
                          {{"class", r_values::characters({"Rd"})}, {"Rdfile", r_values::characters({page_name})}});
}

}  // namespace

Tree r_help_files(const std::string& package, const Strings& functions) {
    auto aliases = functions;
    aliases.push_back(package);
    std::string topics;
    for (const auto& alias : aliases) topics += alias + "\t" + page_name + "\n";

    // A database of one value, and its index, which gives that value's offset and length.
    const auto page = r_values::stored(parsed_page(aliases));
    const auto index =
        r_values::named_list({{"variables", r_values::named_list({{page_name, r_values::integers({0, page.size()})}})},
                              {"references", r_values::named_list({})},
                              {"compressed", r_values::logical(false)}});
    return {{"INDEX", Node::file(std::string(page_name) + "               " + page_title + "\n")},
            {"help/AnIndex", Node::file(topics)},
            {"help/" + package + ".rdb", Node::file(page)},
            {"help/" + package + ".rdx", Node::file(r_values::stored(index))}};
}

}  // namespace cudalayer
