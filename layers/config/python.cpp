// NVIDIA's wheels, installed for real in an image's Python environments. stages/install does the same for a user's
// venv.
#include "layers/config/linked_wheel.hpp"
#include "layers/config/venv_first.hpp"
#include "layers/python/dist_info.hpp"
#include "layers/python/entry_points.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr auto activate_script = R"sh(VIRTUAL_ENV={}
export VIRTUAL_ENV PATH="$VIRTUAL_ENV/bin:$PATH"
deactivate() {{
    PATH=${{PATH#"$VIRTUAL_ENV/bin:"}}
    unset VIRTUAL_ENV
    unset -f deactivate
}}
)sh";

// The base's own pip would install beside the base's Python. So the venv has a `pip` that runs the same code with the
// venv's. It is on the path but not installed, so that `uv sync` leaves it and a real pip outranks it.
void add_pip(const PythonEnvironment& python, const ImagePath& base_pip, Tree& venv) {
    const auto script = Node::file(entry_point_script(python.venv, "pip._internal.cli.main:main"), 0755);
    for (const auto& name : Strings{"pip", "pip3", "pip" + python.version}) venv["bin/" + name] = script;
    if (base_pip.is_root()) return;
    const ImagePath folder = "lib/cudalayer";
    venv[folder / "pip"] = Node::link(base_pip.absolute());
    venv[site_packages({}, python.version) / "_cudalayer_pip.pth"] =
        Node::file((python.venv / folder).absolute() + "\n");
}

// All that makes a folder a venv.
Tree venv_files(const PythonEnvironment& python, const PythonPaths& base) {
    Tree venv = {
        {"pyvenv.cfg", Node::file(fmt::format("home = {}\ninclude-system-site-packages = false\n",
                                              base.program.parent().absolute()))},
        {"bin/python", Node::link(base.program.absolute())},
        {"bin/python3", Node::link("python")},
        {"bin/python" + python.version, Node::link("python")},
        {"bin/activate", Node::file(fmt::format(activate_script, shell_word(python.venv.absolute())))},
        {"lib64", Node::link("lib")},
        {site_packages({}, python.version), Node::folder()},
    };
    if (!python.has_own_pip) add_pip(python, base.pip, venv);
    return venv;
}

// Returns its site-packages, or nothing where the base has a venv of another Python there.
std::optional<ImagePath> add_venv(const Site& site, Tree& image) {
    const auto& python = site.python;
    const auto packages = site_packages(python.venv, python.version);
    if (!site.paths->has(python.venv / "pyvenv.cfg")) {
        if (site.base != nullptr && site.base->python_paths)
            graft(image, python.venv, venv_files(python, *site.base->python_paths));
        return packages;
    }
    if (site.paths->has(packages)) {
        // The layers of packages reset the modes and owners of the base's folders, so these are listed again.
        for (const auto& folder : {packages, python.venv / "bin"}) image[folder] = Node::folder();
        return packages;
    }
    if (!python.is_activated) return std::nullopt;
    throw Error("the base has a venv at {}, which is not for Python {}", python.venv.absolute(), python.version)
        .hint("choose another --venv")
        .usage();
}

class Python final : public Integration {
public:
    void add_files(const Contents& /*contents*/, const std::vector<KnownPart>& parts, const Site& site,
                   AddedFiles& files) const override {
        if (site.kind == Site::Kind::Folder) return;
        std::set<ImagePath> folders;
        if (const auto packages = add_venv(site, files.in_image)) folders.insert(*packages);
        if (!site.python.is_activated && site.base != nullptr && site.base->python_paths)
            folders.insert(site.base->python_paths->site_packages);

        Tree links;
        for (const auto& known : parts) {
            if (known.part.has_facts() && !site.python.unlinked.contains(known.part.wheel.sha256))
                links.merge(linked_wheel(known, site.root));
        }
        // Unless a lock replaces them, wheels that the base has installed stay as they are. The base's check has warned
        // of them.
        for (const auto& folder : folders) {
            if (site.python.follows_a_lock || !site.paths->has(folder / "nvidia")) graft(files.in_image, folder, links);
        }

        if (!site.python.is_activated || site.kind != Site::Kind::Image) return;
        files.in_image.merge(startup_scripts(site));
        files.in_image["etc/profile.d/cudalayer-venv.sh"] =
            Node::file(fmt::format("# Debian's login shells reset PATH.\nexport PATH={}/bin:\"$PATH\"\n",
                                   shell_word(site.python.venv.absolute())));
    }

    std::vector<Variable> variables(const Contents& /*contents*/, const Site& site) const override {
        if (!site.python.is_activated) return {};
        const auto venv = site.python.venv.absolute();
        return {{.name = "PATH", .value = venv + "/bin", .separator = ":", .goes_first = true},
                {"VIRTUAL_ENV", venv},
                {"UV_PROJECT_ENVIRONMENT", venv}};
    }
};

}  // namespace

const Integration& python_integration() {
    static const Python integration;
    return integration;
}

}  // namespace cudalayer
