#include "layers/base/error.hpp"
#include "layers/rootfs/glue.hpp"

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

}  // namespace

// pip counts a dist-info on PYTHONPATH as installed. uv does not, and its exclusion list goes by name alone, which
// would hide a wrong version. So uv is pointed at an empty wheel of the right version, and its resolver does the check.
Tree python_glue(const Contents& contents, const std::string& root) {
    Tree tree;
    std::string pins;
    std::string urls;
    std::string names;
    for (const auto& component : contents.components) {
        if (component.generated) continue;
        const auto project = component.project();
        const auto version = component.version();
        const auto stem = replace_all(project, "-", "_") + "-" + version;
        const auto info = stem + ".dist-info/";
        auto metadata = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", project, version);
        for (const auto& requirement : component.record.requirements)
            metadata += "Requires-Dist: " + requirement + "\n";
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

        std::string up = "../";
        for (auto depth = split(component.record.folder, "/").size(); depth > 0; --depth) up += "../";
        for (const auto& subfolder : component.record.subfolders) {
            tree["python/" + component.record.folder + "/" + (subfolder == "lib64" ? "lib" : subfolder)] =
                Node::link(up + subfolder);
        }
    }
    tree["python/sitecustomize.py"] = Node::file(site_hook);
    tree["python/constraints.txt"] = Node::file(pins);
    tree["python/uv-constraints.txt"] = Node::file(urls);
    tree["python/excludes.txt"] = Node::file(names);
    return tree;
}

// pip and uv split these variables at spaces, which a URL does not have.
PythonVariables python_variables(const std::string& root) {
    const auto folder = (contains(root, " ") ? file_url(root) : root) + "/python";
    return {root + "/python", folder + "/constraints.txt", folder + "/uv-constraints.txt"};
}

}  // namespace cudalayer
