#include "layers/pack/tar.hpp"

#include <fmt/core.h>

#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t block_size = 512;
constexpr std::size_t name_size = 100;
constexpr std::uint64_t max_size = 077777777777;
constexpr std::uint64_t max_id = 07777777;
constexpr std::uint64_t mtime = 1'577'836'800;  // 2020-01-01; some tools read zero as "unset"

std::string ustar_block(std::string_view name, char type, const Node& node, std::uint64_t size, std::string_view link) {
    std::string block(block_size, '\0');
    const auto put = [&](std::size_t offset, std::string_view text) { block.replace(offset, text.size(), text); };
    put(0, name.substr(0, name_size));
    put(100, fmt::format("{:07o}", node.mode & 07777U));
    put(108, fmt::format("{:07o}", node.uid > max_id ? 0 : node.uid));
    put(116, fmt::format("{:07o}", node.gid > max_id ? 0 : node.gid));
    put(124, fmt::format("{:011o}", size > max_size ? 0 : size));
    put(136, fmt::format("{:011o}", mtime));
    put(148, "        ");
    block[156] = type;
    put(157, link.substr(0, name_size));
    put(257, "ustar");
    put(263, "00");
    unsigned sum = 0;
    for (const unsigned char byte : block) sum += byte;
    put(148, fmt::format("{:06o}{}", sum, '\0'));
    return block;
}

// A record starts with its own length, those digits included.
std::string pax_record(std::string_view key, std::string_view value) {
    const auto rest = fmt::format(" {}={}\n", key, value);
    auto length = rest.size();
    while (length != rest.size() + std::to_string(length).size()) ++length;
    return std::to_string(length) + rest;
}

}  // namespace

std::string tar_header(const ImagePath& path, const Node& node, std::uint64_t size) {
    const bool folder = node.kind == Node::Kind::Folder;
    const bool link = node.kind == Node::Kind::Link;
    const auto name = folder ? path.str() + "/" : path.str();
    const auto target = link ? node.data : "";
    std::string pax;
    if (name.size() > name_size || !is_ascii(name)) pax += pax_record("path", name);
    if (target.size() > name_size || !is_ascii(target)) pax += pax_record("linkpath", target);
    if (size > max_size) pax += pax_record("size", std::to_string(size));
    if (node.uid > max_id) pax += pax_record("uid", std::to_string(node.uid));
    if (node.gid > max_id) pax += pax_record("gid", std::to_string(node.gid));
    if (!pax.empty()) pax = ustar_block("PaxHeader", 'x', Node(), pax.size(), "") + pax + tar_padding(pax.size());
    return pax + ustar_block(name, folder ? '5' : link ? '2' : '0', node, size, target);
}

std::string tar_padding(std::uint64_t size) {
    std::string zeros((block_size - size % block_size) % block_size, '\0');
    return zeros;
}

}  // namespace cudalayer
