#include "layers/base/error.hpp"
#include "layers/integration/integration.hpp"
#include "layers/pack/toolkit_tree.hpp"

namespace cudalayer {
namespace {

// `uv sync` reads no constraints, and so can install other versions. Ahead of those on sys.path, ours would mix in.
constexpr auto site_hook =
    R"py("""Lets CUDA wheels that are really installed outrank cudalayer's, then runs the sitecustomize that this one hides."""
import importlib.machinery, importlib.util, os, sys

here = os.path.dirname(__file__)
others = [entry for entry in sys.path if entry != here]
sys.path[:] = others + [here]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
)py";

std::string file_url(const std::string& path) {
    std::string url = "file://";
    for (const char c : path) {
        url += is_alnum(c) || contains("/._-", {&c, 1}) ? std::string(1, c)
                                                        : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return url;
}

// pip counts a dist-info on PYTHONPATH as installed. uv does not, and its exclusion list goes by name alone, which
// would hide a wrong version. So uv is pointed at an empty wheel of the right version, and its resolver does the check.
Tree python_glue(const std::vector<KnownPart>& parts, const std::string& root) {
    Tree tree;
    std::string pins;
    std::string urls;
    std::string names;
    for (const auto& [part, facts] : parts) {
        if (part.is_driver_stub()) continue;
        const auto project = WheelName::parse(part.wheel.file).project;
        const auto version = WheelName::parse(part.wheel.file).version.str();
        const auto stem = replace_all(project, "-", "_") + "-" + version;
        const auto info = stem + ".dist-info/";
        auto metadata = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", project, version);
        for (const auto& requirement : facts.requirements) metadata += "Requires-Dist: " + requirement + "\n";
        tree["python/" + info + "METADATA"] = Node::file(metadata);
        tree["python/" + info + "INSTALLER"] = Node::file("cudalayer\n");

        const auto wheel = "python/wheels/" + stem + "-py3-none-any.whl";
        tree[wheel] =
            Node::file(write_zip({{info + "METADATA", metadata},
                                  {info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
                                  {info + "RECORD", fmt::format("{0}METADATA,,\n{0}WHEEL,,\n{0}RECORD,,\n", info)}}));
        pins += fmt::format("{}=={}\n", project, version);
        urls += fmt::format("{} @ {}/{}\n", project, file_url(root), wheel);
        names += project + "\n";

        for (const auto& entry :
             place_in_toolkit(facts.members, std::get<ToolkitTree>(part.scheme), part.exclude).entries) {
            if (!entry.member || entry.path.is_below("share/licenses") || entry.path.parent().is_root()) continue;
            const auto folder = ImagePath("python") / split_payload(facts.members[*entry.member]).folder;
            const auto subfolder = split_once(entry.path.str(), "/").first;
            tree[folder / (subfolder == "lib64" ? "lib" : subfolder)] =
                Node::link(ImagePath(subfolder).seen_from(folder));
        }
    }
    tree["python/sitecustomize.py"] = Node::file(site_hook);
    tree["python/constraints.txt"] = Node::file(pins);
    tree["python/uv-constraints.txt"] = Node::file(urls);
    tree["python/excludes.txt"] = Node::file(names);
    return tree;
}

class Python final : public Integration {
public:
    void add_files(const Contents& /*contents*/, const std::vector<KnownPart>& parts, const Site& site,
                   AddedFiles& files) const override {
        files.in_toolkit.merge(python_glue(parts, site.root));
    }

    // pip and uv split these variables at spaces, which a URL does not have.
    std::vector<Variable> variables(const Contents& /*contents*/, const Site& site) const override {
        const auto folder = (contains(site.root, " ") ? file_url(site.root) : site.root) + "/python";
        return {{"PYTHONPATH", site.root + "/python", ":"},
                {"PIP_CONSTRAINT", folder + "/constraints.txt", " "},
                {"UV_CONSTRAINT", folder + "/uv-constraints.txt", " "}};
    }
};

}  // namespace

const Integration& python_integration() {
    static const Python integration;
    return integration;
}

}  // namespace cudalayer
