#include "layers/base/error.hpp"
#include "layers/integration/integration.hpp"

namespace cudalayer {
namespace {

// The calls of mlverse/cudatoolkit's packages. Every component shares one root here.
constexpr auto source = R"r(.toolkit <- new.env()

.onLoad <- function(libname, pkgname) {
  library <- dirname(normalizePath(file.path(libname, pkgname)))
  .toolkit$root <- normalizePath(file.path(library, "@ROOT@"), winslash = "/")
}

cuda_path <- function(component = NULL) {
  installed <- c(@COMPONENTS@)
  if (!is.null(component) && !component %in% installed) {
    stop("'", component, "' is not installed; cudalayer put these here: ", toString(installed), call. = FALSE)
  }
  .toolkit$root
}

lib_path <- function(component = NULL) file.path(cuda_path(component), "@LIB@")
include_path <- function(component = NULL) file.path(cuda_path(component), "include")
bin_path <- function(component = NULL) file.path(cuda_path(component), "bin")
all_lib_paths <- function() lib_path()
)r";

// R's text serialisation, version 2: one token to a line. A value is its type and flags, its length, its items and
// then its attributes.
using Tagged = std::vector<std::pair<std::string, std::string>>;
enum : unsigned { Integers = 13, Characters = 16, List = 19, IsObject = 1U << 8U, HasAttributes = 1U << 9U };

std::string r_string(const std::string& text) {
    return fmt::format("262153\n{}\n{}\n", text.size(), replace_all(text, " ", "\\040"));
}

std::string r_vector(unsigned type, const Strings& items, const Tagged& attributes = {}) {
    std::string tail;
    for (const auto& [name, value] : attributes) {
        type |= name == "class" ? HasAttributes | IsObject : HasAttributes;
        tail += "1026\n1\n" + r_string(name) + value;
    }
    return fmt::format("{}\n{}\n{}{}", type, items.size(), join(items, ""), tail.empty() ? "" : tail + "254\n");
}

std::string r_characters(Strings texts) {
    for (auto& text : texts) text = r_string(text);
    return r_vector(Characters, texts);
}

std::string r_named(unsigned type, const Tagged& items, Tagged attributes = {}) {
    Strings names;
    Strings values;
    for (const auto& [name, value] : items) {
        names.push_back(name);
        values.push_back(type == Characters ? r_string(value) : value);
    }
    attributes.emplace(attributes.begin(), "names", r_characters(names));
    return r_vector(type, values, attributes);
}

// What `R CMD INSTALL` stores of a DESCRIPTION. R 4.0.0 is the oldest build that today's R loads.
std::string package_rds(const Tagged& description) {
    const auto version =
        r_vector(List, {r_vector(Integers, {"4\n", "0\n", "0\n"})},
                 {{"class", r_characters({"R_system_version", "package_version", "numeric_version"})}});
    const auto built = r_named(List, {{"R", version},
                                      {"Platform", r_characters({""})},
                                      {"Date", r_characters({""})},
                                      {"OStype", r_characters({"unix"})}});
    Tagged fields = {{"DESCRIPTION", r_named(Characters, description)}, {"Built", built}};
    for (const auto* name : {"Depends", "Suggests", "Imports", "LinkingTo"})
        fields.emplace_back(name, r_vector(List, {}));
    return "A\n2\n262144\n131840\n" + r_named(List, fields, {{"class", r_characters({"packageDescription2"})}});
}

// The package `cudaX.Y` as R would have installed it, relative to an R library. `root` leads from there to the toolkit.
Tree r_package(const Contents& contents, const std::string& root) {
    const auto name = "cuda" + contents.cuda.series();
    const Tagged description = {{"Package", name},
                                {"Version", fmt::format("{}.{}", contents.cuda.series(), contents.cuda.part(2))},
                                {"Title", "Paths of CUDA " + contents.cuda.series()},
                                {"Description", "Says where cudalayer put the CUDA libraries, headers and programs."},
                                {"License", "Unlimited"},
                                {"Built", "R 4.0.0; ; ; unix"}};
    std::string text;
    for (const auto& [key, value] : description) text += fmt::format("{}: {}\n", key, value);
    Strings components;
    for (const auto& component : contents.components) components.push_back('"' + component.name + '"');
    auto code = replace_all(source, "@ROOT@", root);
    code = replace_all(code, "@COMPONENTS@", join(components));
    code = replace_all(code, "@LIB@", contents.platform.is_windows() ? "bin" : "lib64");
    return {{name + "/DESCRIPTION", Node::file(text)},
            {name + "/NAMESPACE", Node::file("export(all_lib_paths, bin_path, cuda_path, include_path, lib_path)\n")},
            {name + "/R/" + name, Node::file(code)},
            {name + "/Meta/package.rds", Node::file(package_rds(description))}};
}

// R reads its library paths as globs.
std::string literal_glob(std::string path) {
    for (const auto* special : {"\\", "*", "?", "[", "{"})
        path = replace_all(path, special, fmt::format("\\{}", special));
    return path;
}

class R final : public Integration {
public:
    void add_files(const Contents& contents, const std::vector<KnownPart>& /*parts*/, const Site& site,
                   AddedFiles& files) const override {
        if (site.kind != Site::Kind::Image) return graft(files.in_toolkit, "R", r_package(contents, ".."));
        const ImagePath library = "usr/local/lib/R/site-library";
        graft(files.in_image, library, r_package(contents, cuda_root.seen_from(site.base->real_folder(library))));
    }

    std::vector<Variable> variables(const Contents& contents, const Site& site) const override {
        if (site.kind != Site::Kind::Folder) return {};
        if (contents.platform.is_windows()) return {{"R_LIBS", site.root + "/R", ";"}};
        return {{"R_LIBS", literal_glob(site.root) + "/R", ":"}};
    }
};

}  // namespace

const Integration& r_integration() {
    static const R integration;
    return integration;
}

}  // namespace cudalayer
