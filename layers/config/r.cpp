#include "layers/config/integration.hpp"
#include "layers/config/r_help.hpp"
#include "layers/config/r_values.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// The calls of mlverse/cudatoolkit's packages. Every component shares one root here.
constexpr auto package_source = R"r(.toolkit <- new.env()

.onLoad <- function(libname, pkgname) {
  library <- dirname(normalizePath(file.path(libname, pkgname)))
  .toolkit$root <- normalizePath(file.path(library, "@ROOT@"), winslash = "/")
@SETUP@}

# For the programs that this R starts, such as a compiler, and on Windows for its own DLLs.
.set <- function(name, value, separator) {
  held <- if (nzchar(separator)) strsplit(Sys.getenv(name), separator, fixed = TRUE)[[1]]
  do.call(Sys.setenv, structure(list(paste(unique(c(value, held)), collapse = separator)), names = name))
}

# The loader read LD_LIBRARY_PATH before R started, but it takes a library that is loaded for any later use of its name.
# One may need another, hence the second round. One that needs the driver, or MPI, may not load at all.
.preload <- function(names) {
  fails <- function(name) inherits(try(dyn.load(file.path(lib_path(), name), now = FALSE), silent = TRUE), "try-error")
  Filter(fails, Filter(fails, names))
}

cuda_path <- function(component = NULL) {
  installed <- c(@COMPONENTS@)
  absent <- setdiff(component, installed)
  if (length(absent) > 0) {
    stop(toString(sQuote(absent, FALSE)), " is not installed; cudalayer put these here: ", toString(installed), call. = FALSE)
  }
  rep(.toolkit$root, if (is.null(component)) 1 else length(component))
}

lib_path <- function(component = NULL) file.path(cuda_path(component), "@LIB@")
include_path <- function(component = NULL) file.path(cuda_path(component), "include")
bin_path <- function(component = NULL) file.path(cuda_path(component), "bin")
all_lib_paths <- function() lib_path()
)r";

// No variable can put a library after R's own, and install.packages() writes into the first. So R_PROFILE names this
// file, which does what R would have done without it and then adds the library at the end.
constexpr auto site_profile = R"r(local({
  usual <- file.path(R.home("etc"), "Rprofile.site")
  if (file.exists(usual)) sys.source(usual, envir = globalenv())
  library <- dirname(Sys.getenv("R_PROFILE"))
  # R reads its library paths as globs.
  .libPaths(gsub("([*?[{\\])", "\\\\\\1", c(.libPaths(), normalizePath(library, winslash = "/"))))
})
)r";

Strings exported_functions() { return {"all_lib_paths", "bin_path", "cuda_path", "include_path", "lib_path"}; }

// What `R CMD INSTALL` stores of a DESCRIPTION. R 4.0.0 is the oldest build that today's R loads.
std::string package_rds(const r_values::Tagged& description, const std::string& system) {
    using namespace r_values;
    const auto version = list({integers({4, 0, 0})},
                              {{"class", characters({"R_system_version", "package_version", "numeric_version"})}});
    const auto built = named_list(
        {{"R", version}, {"Platform", characters({""})}, {"Date", characters({""})}, {"OStype", characters({system})}});
    Tagged fields = {{"DESCRIPTION", named_characters(description)}, {"Built", built}};
    for (const auto* name : {"Depends", "Suggests", "Imports", "LinkingTo"}) fields.emplace_back(name, list({}));
    return stored(named_list(fields, {{"class", characters({"packageDescription2"})}}));
}

// The statements that do for one R what `cudalayer env` does for a shell. An image with a base needs none.
std::string session_setup(const Contents& contents) {
    const std::string root = "<root>";
    std::string code;
    for (const auto& variable : folder_variables(contents, root)) {
        if (variable.name == "R_PROFILE") continue;
        const auto value = variable.value.starts_with(root)
                               ? fmt::format("paste0(.toolkit$root, \"{}\")", variable.value.substr(root.size()))
                               : '"' + variable.value + '"';
        code += fmt::format("  .set(\"{}\", {}, \"{}\")\n", variable.name, value, variable.separator);
    }
    Strings sonames;
    for (const auto& component : contents.components) {
        for (const auto& name : component.libraries) {
            if (contains(name, ".so.")) sonames.push_back('"' + name + '"');
        }
    }
    return sonames.empty() ? code : code + fmt::format("  .preload(c({}))\n", join(sonames));
}

// The package `cudaX.Y` as R would have installed it, relative to an R library. `root` leads from there to the toolkit.
Tree r_package(const Contents& contents, const std::string& root, const std::string& setup) {
    const auto name = "cuda" + contents.cuda.series();
    const std::string system = contents.platform.is_windows() ? "windows" : "unix";
    const r_values::Tagged description = {
        {"Package", name},
        {"Version", fmt::format("{}.{}", contents.cuda.series(), contents.cuda.part(2))},
        {"Title", "Paths of CUDA " + contents.cuda.series()},
        {"Description", "Says where cudalayer put the CUDA libraries, headers and programs."},
        {"License", "Unlimited"},
        {"Built", "R 4.0.0; ; ; " + system}};
    std::string text;
    for (const auto& [key, value] : description) text += fmt::format("{}: {}\n", key, value);
    Strings components;
    for (const auto& component : contents.components) components.push_back('"' + component.name + '"');
    auto code = replace_all(package_source, "@ROOT@", root);
    code = replace_all(code, "@SETUP@", setup);
    code = replace_all(code, "@COMPONENTS@", join(components));
    code = replace_all(code, "@LIB@", contents.platform.is_windows() ? "bin" : "lib64");

    auto files = r_help_files(name, exported_functions());
    files.merge(Tree{{"DESCRIPTION", Node::file(text)},
                     {"NAMESPACE", Node::file("export(" + join(exported_functions()) + ")\n")},
                     {"R/" + name, Node::file(code)},
                     {"Meta/package.rds", Node::file(package_rds(description, system))}});
    Tree library;
    graft(library, name, files);
    return library;
}

class R final : public Integration {
public:
    void add_files(const Contents& contents, const std::vector<KnownPart>& /*parts*/, const Site& site,
                   AddedFiles& files) const override {
        if (site.kind != Site::Kind::Image) {
            graft(files.in_toolkit, "R", r_package(contents, "..", session_setup(contents)));
            files.in_toolkit["R/Rprofile.site"] = Node::file(site_profile);
            return;
        }
        // Debian's and Rocker's R read the first, also where they are installed later. Others read only their own.
        std::set<ImagePath> libraries = {"usr/local/lib/R/site-library"};
        for (const auto& own : site.base->r_libraries) {
            if (own != "usr/lib/R/library" && own != "usr/local/lib/R/library") libraries.insert(own);
        }
        for (const auto& library : libraries)
            graft(files.in_image, library,
                  r_package(contents, cuda_root.seen_from(site.paths->real_folder(library)), ""));
    }

    std::vector<Variable> variables(const Contents& /*contents*/, const Site& site) const override {
        if (site.kind != Site::Kind::Folder) return {};
        return {{"R_PROFILE", site.root + "/R/Rprofile.site"}};
    }
};

}  // namespace

const Integration& r_integration() {
    static const R integration;
    return integration;
}

}  // namespace cudalayer
