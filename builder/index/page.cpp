#include "builder/index/page.hpp"

#include <libxml/HTMLparser.h>

#include "layers/base/json.hpp"

namespace cudalayer {
namespace {

std::vector<Link> parse_json_page(const http::Response& page) {
    return read_json(page.url.safe(), page.body, [&](const Json& json) {
        std::vector<Link> links;
        for (const auto& file : json.at("files")) {
            const auto name = WheelName::try_parse(file.at("filename").get<std::string>());
            if (!name) continue;
            Link link{.file = file.at("filename"),
                      .name = *name,
                      .size = optional_field<std::uint64_t>(file, "size"),
                      .requires_python = optional_field<std::string>(file, "requires-python")};
            if (const auto hash = optional_field<std::string>(optional_field<Json>(file, "hashes"), "sha256");
                !hash.empty())
                link.sha256 = Digest::parse(hash);
            if (const auto yanked = optional_field<Json>(file, "yanked"); yanked.is_string() || yanked == true) {
                link.yanked = yanked.is_string() ? yanked.get<std::string>() : "";
            }
            for (const auto* key : {"core-metadata", "dist-info-metadata"}) {
                link.has_metadata = link.has_metadata || optional_field<Json>(file, key).is_object() ||
                                    optional_field<Json>(file, key) == true;
            }
            if (file.contains("url")) link.url = page.url.resolve(file.at("url"));
            links.push_back(std::move(link));
        }
        return links;
    });
}

using Attributes = std::map<std::string, std::string>;

// The `a` and `base` elements, in order.
std::vector<std::pair<std::string, Attributes>> anchors_of(const std::string& html) {
    using Found = std::vector<std::pair<std::string, Attributes>>;
    static const bool started = (xmlInitParser(), true);
    Found found;
    htmlSAXHandler handler{};
    handler.startElement = [](void* into, const xmlChar* tag, const xmlChar** pairs) {
        const auto text = [](const xmlChar* chars) {
            return std::string(chars != nullptr ? reinterpret_cast<const char*>(chars) : "");
        };
        if (text(tag) != "a" && text(tag) != "base") return;
        auto& attributes = static_cast<Found*>(into)->emplace_back(text(tag), Attributes()).second;
        for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2) attributes[text(pairs[0])] = text(pairs[1]);
    };
    const Handle<htmlParserCtxt, htmlFreeParserCtxt> parser(
        htmlCreatePushParserCtxt(&handler, &found, nullptr, 0, nullptr, XML_CHAR_ENCODING_UTF8));
    if (started && parser) htmlParseChunk(parser.get(), html.data(), static_cast<int>(html.size()), 1);
    return found;
}

std::vector<Link> parse_html_page(const http::Response& page) {
    auto base = page.url;
    std::vector<Link> links;
    for (auto& [tag, attributes] : anchors_of(page.body)) {
        const auto [href, fragment] = split_once(trim(attributes["href"]), "#");
        if (tag == "base" && !href.empty()) base = page.url.resolve(href);
        const auto path = split_once(href, "?").first;
        const auto file = http::unescape(path.substr(path.rfind('/') + 1));
        const auto name = WheelName::try_parse(file);
        if (!name) continue;
        Link link{.file = file,
                  .name = *name,
                  .requires_python = attributes["data-requires-python"],
                  .url = base.resolve(href)};
        if (fragment.starts_with("sha256=")) link.sha256 = Digest::parse(split_once(fragment.substr(7), "&").first);
        if (attributes.contains("data-yanked")) link.yanked = attributes["data-yanked"];
        link.has_metadata = attributes.contains("data-core-metadata") || attributes.contains("data-dist-info-metadata");
        links.push_back(std::move(link));
    }
    return links;
}

}  // namespace

std::vector<Link> parse_page(const http::Response& page) {
    if (page.content_type().ends_with("json")) return parse_json_page(page);
    return with_context(page.url.safe(), [&] { return parse_html_page(page); });
}

std::string page_without_urls(const std::vector<Link>& links) {
    Json files = Json::array();
    for (const auto& link : links) {
        files.push_back({{"filename", link.file}, {"size", link.size}, {"requires-python", link.requires_python}});
        if (link.sha256) files.back()["hashes"]["sha256"] = link.sha256->hex();
        if (link.yanked) files.back()["yanked"] = *link.yanked;
    }
    return pretty({{"files", files}});
}

}  // namespace cudalayer
