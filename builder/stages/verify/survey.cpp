#include "builder/stages/verify/survey.hpp"

namespace cudalayer {
namespace {

bool is_named_like_a_library(const std::string& name) { return name.ends_with(".so") || contains(name, ".so."); }

bool finds_c_library(const Survey& survey) {
    const auto& platform = survey.system.launch.platform;
    for (const auto& paths : survey.loader.candidate_paths("libc.so.6")) {
        for (const auto& path : paths) {
            const auto* found = survey.system.binary(path);
            if (found != nullptr && found->elf.arch == platform.arch) return true;
        }
    }
    const auto was_c_library = [](const auto& each) { return each.second->elf.soname == "libc.so.6"; };
    return survey.named.contains("libc.so.6") || survey.named.contains("ld-musl-" + platform.machine() + ".so.1") ||
           std::any_of(survey.removed.begin(), survey.removed.end(), was_c_library);
}

}  // namespace

Survey::Survey(const System& files, const LoadRules& known)
    : system(files),
      rules(known),
      paths(files.paths()),
      loader(files, files.launch.platform, files.launch.variable("LD_LIBRARY_PATH"), files.launch.working_folder),
      python(files, paths, known),
      removed(files.removed()) {
    const auto& toolkit = system.launch.toolkit;
    if (const auto text = system.text((toolkit / Contents::file).absolute()); !text.empty())
        contents = Contents::parse(text);
    toolkit_folder = system.resolve((toolkit / "lib64").absolute()).value_or(toolkit / "lib64");

    for (const auto& path : paths) {
        const auto name = path.name();
        const bool is_file = system.node(path).value_or(Node()).kind == Node::Kind::File;
        const auto* binary = is_file ? system.binary(path.str()) : nullptr;
        if (binary == nullptr && !is_named_like_a_library(name)) continue;
        if (matches_any(path.str(), rules.bundled) || matches_any(path.str(), rules.unused)) continue;

        const bool is_second_name = binaries.contains(binary);
        if (binary != nullptr && binary->elf.arch == system.launch.platform.arch) binaries[binary].push_back(path);
        if (!is_named_like_a_library(name)) continue;
        named.emplace(name, path);
        const bool is_cuda = (is_in_toolkit(path) || rules.is_cuda(name)) && !rules.is_driver(name) && !may_fail(path);
        if (is_file && is_cuda && (!is_second_name || is_in_toolkit(path))) cuda_libraries.push_back(path);
    }
    has_c_library = finds_c_library(*this);
}

bool Survey::is_cudnn_jit(const ImagePath& path) const {
    const auto real = system.resolve(path.str()).value_or(path);
    if (!real.name().starts_with("libcudnn.so")) return false;
    return is_in_toolkit(real) ? contents && contents->find("cudnn-jit") != nullptr
                               : contains(real.str(), "/cudnn_jit/");
}

bool Survey::may_fail(const ImagePath& path) const {
    const auto* package = python.owner(path);
    return matches_any(path.name(), rules.optional) ||
           (package != nullptr && package->has_file(path, package->framework.optional));
}

std::vector<ImagePath> Survey::whole_copies(const std::string& glob) const {
    const auto stem = glob.substr(0, glob.find_first_of("*?["));
    std::vector<ImagePath> copies;
    for (auto each = named.lower_bound(stem); each != named.end() && each->first.starts_with(stem); ++each) {
        const auto* binary = matches(each->first, glob) ? system.binary(each->second.str()) : nullptr;
        if (binary != nullptr && binary->elf.arch == system.launch.platform.arch) copies.push_back(each->second);
    }
    return copies;
}

std::set<std::uint64_t> Survey::generations() const {
    std::set<std::uint64_t> found;
    if (contents && contents->has_cuda()) found.insert(contents->cuda.part(0));
    for (const auto& path : cuda_libraries) found.insert(rules.generation_of(path.name()));
    found.erase(0);
    return found;
}

}  // namespace cudalayer
