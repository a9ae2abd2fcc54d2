#include "builder/model/spec/spec_files.hpp"

#include <set>

#include "layers/util/error.hpp"

namespace cudalayer {

SpecFiles::SpecFiles(const Sourced& folder) : folder_(typed_path(folder.value)) {
    if (!folder_.empty() && !fs::is_directory(folder_))
        throw Error("{} {} is not a folder", folder.source, folder_.string()).usage();
}

std::string SpecFiles::label(const std::string& name) const {
    return !folder_.empty() && fs::exists(folder_ / name) ? (folder_ / name).string() : name;
}

std::optional<std::string> SpecFiles::read(const std::string& name) const {
    if (!folder_.empty() && fs::exists(folder_ / name)) return read_text(folder_ / name, 16'000'000);
    if (const auto found = embedded_.find(name); found != embedded_.end()) return std::string(found->second);
    return std::nullopt;
}

Strings SpecFiles::list(const std::string& subfolder) const {
    std::set<std::string> names;
    for (const auto& file : embedded_) {
        if (file.first.starts_with(subfolder + "/")) names.insert(fs::path(file.first).stem().string());
    }
    if (!folder_.empty() && fs::exists(folder_ / subfolder)) {
        for (const auto& file : fs::directory_iterator(folder_ / subfolder)) {
            if (file.path().extension() == ".toml") names.insert(file.path().stem().string());
        }
    }
    return {names.begin(), names.end()};
}

}  // namespace cudalayer
