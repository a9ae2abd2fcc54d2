#include "builder/services/index/local_files.hpp"

namespace cudalayer {

LocalFiles::LocalFiles(const std::vector<Sourced>& folders) {
    for (const auto& [typed, source] : folders) {
        if (contains(typed, "://"))
            throw Error("{} takes a folder, not a URL", source).hint("use --index-url for a server").usage();
        const auto folder = typed_path(typed);
        if (!fs::is_directory(folder)) throw Error("{} {} is not a folder", source, typed).usage();
        for (const auto& entry : fs::directory_iterator(folder)) {
            if (!entry.is_regular_file()) continue;
            if (entry.path().extension() == ".deb") debs_.push_back(entry.path());
            if (const auto name = WheelName::try_parse(entry.path().filename().string()))
                wheels_.emplace(name->project, entry.path());
        }
    }
}

std::vector<Link> LocalFiles::wheels(const std::string& project) const {
    std::vector<Link> links;
    for (auto [at, end] = wheels_.equal_range(project); at != end; ++at) {
        const auto file = at->second.filename().string();
        links.push_back({.file = file, .name = WheelName::parse(file), .local = at->second});
    }
    return links;
}

std::optional<fs::path> LocalFiles::find(const Pin& pin) const {
    if (const auto name = WheelName::try_parse(pin.file)) {
        for (const auto& link : wheels(name->project)) {
            if (link.file == pin.file) return link.local;
        }
        return std::nullopt;
    }
    for (const auto& path : debs_) {
        if ((pin.size == 0 || fs::file_size(path) == pin.size) && hash_file(path).digest == pin.sha256) return path;
    }
    return std::nullopt;
}

}  // namespace cudalayer
