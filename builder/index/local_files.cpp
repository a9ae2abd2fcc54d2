#include "builder/index/local_files.hpp"

namespace cudalayer {

LocalFiles::LocalFiles(const Strings& folders) {
    for (const auto& folder : folders) {
        if (contains(folder, "://"))
            throw Error("--find-links takes a folder, not a URL").hint("use --index-url for a server").usage();
        if (!fs::is_directory(folder)) throw Error("--find-links {} is not a folder", folder).usage();
        for (const auto& entry : fs::directory_iterator(folder)) {
            if (entry.is_regular_file()) files_.push_back(entry.path());
        }
    }
}

std::vector<Link> LocalFiles::wheels(const std::string& project) const {
    std::vector<Link> links;
    for (const auto& path : files_) {
        const auto name = WheelName::try_parse(path.filename().string());
        if (name && name->project == project) links.push_back({.file = path.filename(), .name = *name, .local = path});
    }
    return links;
}

std::optional<fs::path> LocalFiles::find(const Pin& pin) const {
    for (const auto& path : files_) {
        if (path.extension() != ".deb"
                ? path.filename() == pin.file
                : pin.file.ends_with(".deb") && (pin.size == 0 || fs::file_size(path) == pin.size) &&
                      hash_file(path).digest == pin.sha256) {
            return path;
        }
    }
    return std::nullopt;
}

BlobId hash_file(const fs::path& path) {
    HashSink hash;
    File(path).copy_all(hash);
    return hash.finish();
}

}  // namespace cudalayer
