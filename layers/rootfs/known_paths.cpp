#include "layers/rootfs/known_paths.hpp"

#include "layers/util/json.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::string_view absent_word = "absent";

// A base's names and files are bytes, and JSON takes only UTF-8.
std::string escaped(const std::string& bytes) {
    auto text = replace_all(bytes, "%", "%25");
    if (is_ascii(text) || is_utf8(text)) return text;
    std::string plain;
    for (const unsigned char byte : text)
        plain += byte < 0x80 ? fmt::format("{:c}", byte) : fmt::format("%{:02X}", byte);
    return plain;
}

// One line to a path keeps a lock short enough to review.
std::string line_for(const Node& node) {
    const auto* kind = node.is_folder() ? "folder" : node.is_link() ? "link" : "file";
    const auto line = fmt::format("{} {:04o} {}:{}", kind, node.mode, node.uid, node.gid);
    return node.is_link() ? line + " " + escaped(node.data) : line;
}

Node node_in(const std::string& line) {
    std::string_view rest = line;
    const auto kind = take_until(rest, ' ');
    const auto mode = parse_number(take_until(rest, ' '), 8);
    const auto uid = parse_number(take_until(rest, ':'));
    const auto gid = parse_number(take_until(rest, ' '));
    if (!mode || !uid || !gid || (kind != "file" && kind != "folder" && kind != "link"))
        throw Error("'{}' does not describe a path", line);
    auto node = kind == "link" ? Node::link(percent_decoded(rest)) : kind == "folder" ? Node::folder() : Node();
    node.mode = static_cast<std::uint32_t>(*mode);
    node.uid = *uid;
    node.gid = *gid;
    return node;
}

}  // namespace

void to_json(Json& json, const KnownPaths& paths) {
    auto& nodes = json["nodes"] = Json::object();
    for (const auto& [path, node] : paths.nodes) nodes[escaped(path.str())] = line_for(node);
    for (const auto& path : paths.absent) nodes[escaped(path.str())] = absent_word;
    for (const auto& [path, text] : paths.texts) json["texts"][escaped(path.str())] = escaped(text);
    if (paths.is_whole) json["whole"] = true;
}

void from_json(const Json& json, KnownPaths& paths) {
    paths = {.is_whole = optional_field<bool>(json, "whole")};
    for (const auto& [name, value] : json.at("nodes").get_ref<const Json::object_t&>()) {
        const auto& line = value.get_ref<const std::string&>();
        if (line == absent_word) {
            paths.absent.insert(percent_decoded(name));
        } else {
            paths.nodes.emplace_hint(paths.nodes.end(), percent_decoded(name), node_in(line));
        }
    }
    for (const auto& [name, text] : optional_field<std::map<std::string, std::string>>(json, "texts"))
        paths.texts[percent_decoded(name)] = percent_decoded(text);
}

std::optional<Node> BasePaths::node(const ImagePath& path) {
    if (path.is_root()) return Node::folder();
    // One absent folder answers for all that would lie below it.
    const auto parent = node(path.parent());
    if (!parent || !parent->is_folder()) return std::nullopt;

    const auto& nodes = known_->nodes.contains(path) || known_->absent.contains(path) ? known_->nodes : whole().nodes;
    const auto found = nodes.find(path);
    if (found != nodes.end()) return answers_.nodes[path] = found->second;
    answers_.absent.insert(path);
    return std::nullopt;
}

std::string BasePaths::text(const ImagePath& path) {
    if (!node(path)) return "";
    const auto& texts = known_->texts.contains(path) ? known_->texts : whole().texts;
    return answers_.texts[path] = texts.contains(path) ? texts.at(path) : "";
}

const KnownPaths& BasePaths::whole() {
    if (!known_->is_whole) known_ = read_whole_();
    return *known_;
}

}  // namespace cudalayer
