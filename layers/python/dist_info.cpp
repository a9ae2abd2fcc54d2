#include "layers/python/dist_info.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::string csv_field(const std::string& text) {
    return text.find_first_of(",\"") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

std::string url_safe_base64(const Digest& digest) {
    std::string bytes;
    for (std::size_t i = 0; i < digest.hex().size(); i += 2)
        bytes += static_cast<char>(parse_number(digest.hex().substr(i, 2), 16).value());
    return replace_all(replace_all(replace_all(base64_encode(bytes), "+", "-"), "/", "_"), "=", "");
}

std::string metadata_text(const DistInfo& info) {
    auto text = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", info.project, info.version);
    for (const auto& line : info.metadata) text += line + "\n";
    return text;
}

std::string wheel_text(const Strings& tags) {
    std::string text = "Wheel-Version: 1.0\nGenerator: cudalayer\nRoot-Is-Purelib: true\n";
    for (const auto& tag : tags) text += "Tag: " + tag + "\n";
    return text;
}

}  // namespace

void InstallRecord::add_file(const std::string& path, const BlobId& content) {
    hashes_[path] = fmt::format("sha256={},{}", url_safe_base64(content.digest), content.size);
}

void InstallRecord::add_unhashed(const std::string& path) { hashes_[path] = ","; }

void InstallRecord::add(const std::string& path, const Node& node) {
    node.kind == Node::Kind::File ? add_file(path, BlobId::of(node.data)) : add_unhashed(path);
}

std::string InstallRecord::text(const ImagePath& dist_info) const {
    std::string text;
    for (const auto& [path, hash] : hashes_) text += fmt::format("{},{}\n", csv_field(path), hash);
    return text + csv_field((dist_info / "RECORD").str()) + ",,\n";
}

Strings InstallRecord::paths_in(std::string_view record) {
    Strings paths;
    for (const auto& line : split(record, "\n")) {
        const auto field = line.substr(0, line.rfind(',', line.rfind(',') - 1));
        paths.push_back(field.starts_with('"') ? replace_all(field.substr(1, field.size() - 2), "\"\"", "\"") : field);
    }
    return paths;
}

std::string file_stem_of(const std::string& project) {
    return project.empty() ? "project" : replace_all(project, "-", "_");
}

ImagePath DistInfo::folder() const { return fmt::format("{}-{}.dist-info", file_stem_of(project), version); }

void DistInfo::add_to(Tree& files, const ImagePath& packages) const {
    const auto location = packages / folder();
    graft(files, location, other_files);
    files[location / "METADATA"] = Node::file(metadata_text(*this));
    files[location / "WHEEL"] = Node::file(wheel_text(tags));
    files[location / "INSTALLER"] = Node::file(std::string(installer_name));

    InstallRecord record;
    for (const auto& [path, node] : files) record.add(path.seen_from(packages), node);
    files[location / "RECORD"] = Node::file(record.text(folder()));
}

}  // namespace cudalayer
