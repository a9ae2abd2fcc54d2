#include "builder/model/project/pyproject.hpp"

#include "builder/model/python/lock_readers.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/json.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_setup_size = 1'000'000;

std::string one_line(const std::string& text) { return join(split(text, "\r\n"), " "); }

std::string section_of(const std::string& name, const Table& table) {
    std::string text = table.keys().empty() ? "" : "[" + one_line(name) + "]\n";
    for (const auto& key : table.keys()) text += one_line(key + " = " + table.text(key)) + "\n";
    return text;
}

}  // namespace

std::string Pyproject::name_of_file() const {
    return (folder_ / "pyproject.toml").lexically_proximate(fs::current_path()).string();
}

bool Pyproject::has_source_for(const std::string& package) const {
    return normalised_names(tool("uv").table("sources").keys()).contains(package);
}

VersionRange Pyproject::pythons() const {
    return range_at(project(), "requires-python") & range_at(tool("poetry").table("dependencies"), "python");
}

std::set<std::string> Pyproject::groups_within(const std::string& group) const {
    std::set<std::string> within = {group};
    for (std::size_t known = 0; std::exchange(known, within.size()) != within.size();) {
        for (const auto& key : groups().keys()) {
            if (!within.contains(normalise_name(key))) continue;
            for (const auto& include : groups().texts_and_tables(key).tables)
                within.insert(normalise_name(include.text("include-group")));
        }
    }
    return within;
}

bool Pyproject::lists_dependencies() const { return !dependencies().empty() || tool("poetry").has("dependencies"); }

bool Pyproject::states_requirements() const {
    const auto dynamic = project().texts("dynamic");
    if (contains(dynamic, "dependencies") || contains(dynamic, "optional-dependencies")) return false;
    return project().has("dependencies") || !top_.table("tool").has("poetry");
}

std::string Pyproject::name() const {
    return normalise_name((top_.has("project") ? project() : tool("poetry")).text("name"));
}

std::string Pyproject::version() const {
    return (project().has("version") ? project() : tool("poetry")).text("version");
}

Strings Pyproject::dependencies(const std::set<std::string>& extras) const {
    auto all = project().texts("dependencies");
    const auto optional = project().table("optional-dependencies");
    for (const auto& extra : optional.keys()) {
        for (const auto& line : extras.contains(normalise_name(extra)) ? optional.texts(extra) : Strings())
            all.push_back(line);
    }
    return all;
}

std::set<std::string> Pyproject::overridden() const {
    std::set<std::string> names;
    for (const auto* key : {"override-dependencies", "exclude-dependencies"}) {
        auto [lines, scoped] = tool("uv").texts_and_tables(key);
        for (const auto& table : scoped) {
            for (const auto& line : table.texts("dependencies")) lines.push_back(line);
        }
        for (const auto& line : lines) names.insert(Requirement::parse(line).name);
    }
    return names;
}

Scripts Pyproject::scripts() const {
    Scripts scripts;
    for (const auto& table :
         {tool("poetry").table("scripts"), project().table("gui-scripts"), project().table("scripts")}) {
        for (const auto& name : table.keys()) {
            if (!table.has_table(name)) scripts[name] = table.text(name);
        }
    }
    return scripts;
}

bool Pyproject::is_package() const {
    if (tool("uv").has("package")) return tool("uv").flag("package");
    if (tool("poetry").has("package-mode")) return tool("poetry").flag("package-mode");
    return top_.has("build-system") && !name().empty();
}

bool Pyproject::is_compiled() const {
    const auto backend = top_.table("build-system").text("build-backend");
    if (matches_any(backend, {"maturin*", "scikit_build*", "mesonpy*", "sipbuild*", "py_build_cmake*"})) return true;
    if (tool("setuptools").has("ext-modules") || top_.table("tool").has("setuptools-rust")) return true;
    const auto setup = folder_ / "setup.py";
    return fs::exists(setup) && matches_any(read_file(setup, max_setup_size), {"*ext_modules*", "*rust_extensions*"});
}

// Each build backend has a setting of its own for a layout that is neither flat nor in src.
std::set<ImagePath> Pyproject::module_roots() const {
    std::set<ImagePath> roots;
    const auto add = [&](const Table& table, const std::string& key) {
        for (const auto& folder : table.texts(key)) roots.insert(folder);
    };
    add(tool("uv").table("build-backend"), "module-root");
    add(tool("pdm").table("build"), "package-dir");
    add(tool("setuptools").table("package-dir"), "");
    if (tool("setuptools").has_table("packages")) add(tool("setuptools").table("packages").table("find"), "where");
    for (const auto& package : tool("poetry").tables("packages")) roots.insert(package.text("from"));
    for (const auto& package : tool("hatch").table("build").table("targets").table("wheel").texts("packages"))
        roots.insert(ImagePath(package).parent());
    if (!exists()) roots.insert("");
    if (!roots.empty()) return roots;

    const auto module = replace_all(name(), "-", "_");
    const bool is_flat = fs::exists(folder_ / module / "__init__.py") || fs::exists(folder_ / "src/__init__.py");
    return {fs::is_directory(folder_ / "src") && !is_flat ? "src" : ""};
}

Strings Pyproject::metadata_lines() const {
    Strings lines;
    if (const auto pythons = project().text("requires-python"); !pythons.empty())
        lines.push_back("Requires-Python: " + one_line(pythons));
    for (const auto& line : dependencies()) lines.push_back("Requires-Dist: " + without_logins(one_line(line)));
    const auto optional = project().table("optional-dependencies");
    for (const auto& key : optional.keys()) {
        const auto extra = one_line(normalise_name(key));
        lines.push_back("Provides-Extra: " + extra);
        for (const auto& line : optional.texts(key)) {
            const auto requirement = Requirement::parse(line);
            const auto also = requirement.marker.empty() ? "" : "(" + one_line(requirement.marker) + ") and ";
            lines.push_back(fmt::format("Requires-Dist: {}; {}extra == '{}'", requirement.str(), also, extra));
        }
    }
    return lines;
}

std::string Pyproject::entry_points_text() const {
    auto text = section_of("console_scripts", project().table("scripts")) +
                section_of("gui_scripts", project().table("gui-scripts"));
    const auto groups = project().table("entry-points");
    for (const auto& group : groups.keys()) text += section_of(group, groups.table(group));
    return text;
}

DistInfo Pyproject::editable_dist_info(const ImagePath& location, const std::string& locked_version) const {
    const auto stated = version().empty() ? locked_version : version();
    DistInfo info{.project = name(),
                  .version = Version::parse(stated.empty() ? "0" : stated).str(),
                  .metadata = metadata_lines(),
                  .tags = {"py3-none-any"}};
    const Json origin = {{"url", "file://" + location.absolute()}, {"dir_info", {{"editable", true}}}};
    info.other_files["direct_url.json"] = Node::file(origin.dump());
    if (auto text = entry_points_text(); !text.empty())
        info.other_files["entry_points.txt"] = Node::file(std::move(text));
    return info;
}

ImagePath Pyproject::path_file(const VenvInstall& venv) const {
    return site_packages(venv.venv, venv.python) / ("_editable_" + file_stem_of(name()) + ".pth");
}

Tree Pyproject::editable_install(const ImagePath& location, const VenvInstall& venv,
                                 const std::string& locked_version) const try {
    const auto packages = site_packages(venv.venv, venv.python);
    if (!is_word(file_stem_of(name()), "_")) throw Error("'{}' is not a project's name", name());

    Tree files;
    auto& paths = files[path_file(venv)].data;
    for (const auto& root : module_roots()) paths += one_line((location / root).absolute()) + "\n";
    for (const auto& [script, target] : scripts()) {
        check_script_name(script);
        files[venv.venv / "bin" / script] = Node::file(entry_point_script(venv.venv, target), 0755);
    }
    if (is_package()) editable_dist_info(location, locked_version).add_to(files, packages);
    return files;
} catch (Error& error) {
    error.add_context(name_of_file());
    throw std::move(error).usage();
}

}  // namespace cudalayer
