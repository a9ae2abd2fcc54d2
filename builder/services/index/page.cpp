#include "builder/services/index/page.hpp"

#include <libxml/HTMLparser.h>

#include "layers/python/requirement.hpp"
#include "layers/util/json.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// What a page says of one file, not yet checked.
struct Listing {
    std::string file, sha256;
    std::uint64_t size = 0;
    std::string requires_python;
    std::optional<std::string> yanked;
    std::optional<std::string> metadata_sha256;  // empty where there is a metadata file with no hash
    std::string href;
};

// A line holds a Listing's fields in order, between tabs. An optional one that is there starts with '+'.
std::string line_of(const Listing& listing) {
    const auto marked = [](const std::optional<std::string>& value) { return value ? "+" + *value : ""; };
    Strings fields = {listing.file,
                      listing.sha256,
                      std::to_string(listing.size),
                      listing.requires_python,
                      marked(listing.yanked),
                      marked(listing.metadata_sha256),
                      listing.href};
    for (auto& field : fields) std::replace_if(field.begin(), field.end(), is_control, ' ');
    return join(fields, "\t") + "\n";
}

Listing listing_of(std::string_view line) {
    const auto text = [&] { return std::string(take_until(line, '\t')); };
    const auto marked = [&] {
        const auto field = text();
        return field.empty() ? std::nullopt : std::optional(field.substr(1));
    };
    Listing listing;
    listing.file = text();
    listing.sha256 = text();
    listing.size = parse_number(text()).value_or(0);
    listing.requires_python = text();
    listing.yanked = marked();
    listing.metadata_sha256 = marked();
    listing.href = text();
    return listing;
}

std::optional<Digest> optional_digest(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(Digest::parse(text));
}

bool is_distribution(const std::string& file) {
    return matches_any(file, {"*-*.whl", "*-*.tar.gz", "*-*.zip", "*-*.tar.bz2", "*-*.tgz", "*-*.tar.xz", "*-*.egg"});
}

struct Collected {
    http::Url base;
    std::string lines;
    std::size_t malformed = 0;
    bool is_project_page = false;

    // A malformed link costs only itself.
    void add(const std::function<Listing()>& read) {
        check_cancelled();
        try {
            const auto listing = read();
            if (!is_distribution(listing.file)) return;
            is_project_page = true;
            base.resolve(listing.href);
            optional_digest(listing.sha256);
            optional_digest(listing.metadata_sha256.value_or(""));
            lines += line_of(listing);
        } catch (const Error&) {
            ++malformed;
        } catch (const Json::exception&) {
            ++malformed;
        }
    }
};

Listing json_listing(const Json& file) {
    Listing listing{.file = file.at("filename"),
                    .sha256 = optional_field<std::string>(optional_field<Json>(file, "hashes"), "sha256"),
                    .size = optional_field<std::uint64_t>(file, "size"),
                    .requires_python = optional_field<std::string>(file, "requires-python"),
                    .href = split_once(file.at("url").get<std::string>(), "#").first};
    if (const auto yanked = optional_field<Json>(file, "yanked"); yanked.is_string() || yanked == true)
        listing.yanked = yanked.is_string() ? yanked.get<std::string>() : "";
    for (const auto* key : {"dist-info-metadata", "core-metadata"}) {
        if (const auto offer = optional_field<Json>(file, key); offer.is_object() || offer == true)
            listing.metadata_sha256 = optional_field<std::string>(offer, "sha256");
    }
    return listing;
}

// Each file is dropped from the document as soon as it is read.
void read_json_page(const std::string& text, Collected& page) {
    using Event = Json::parse_event_t;
    const auto rest = parse_json(text, [&](int depth, Event event, Json& value) {
        if (depth == 1 && event == Event::key) return value == "files";
        if (depth != 2 || event == Event::object_start) return true;
        if (event == Event::object_end) page.add([&] { return json_listing(value); });
        return false;
    });
    page.is_project_page = optional_field<Json>(rest, "files").is_array();
}

// Takes the elements of an HTML page from libxml2.
class HtmlReader {
public:
    HtmlReader(const std::string& html, Collected& page) : page_(page) {
        static const bool started = (xmlInitParser(), true);
        htmlSAXHandler handler{};
        handler.startElement = on_element;
        handler.characters = [](void* self, const xmlChar* text, int size) {
            if (!trim({reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)}).empty())
                static_cast<HtmlReader*>(self)->is_blank_ = false;
        };
        const Handle<htmlParserCtxt, htmlFreeParserCtxt> parser(
            allocated(htmlCreatePushParserCtxt(&handler, this, nullptr, 0, nullptr, XML_CHAR_ENCODING_UTF8)));
        htmlCtxtUseOptions(parser.get(), HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING);
        if (started) htmlParseChunk(parser.get(), html.data(), static_cast<int>(html.size()), 1);
        if (error_) std::rethrow_exception(error_);
        if (parser->errNo == XML_ERR_NO_MEMORY) throw std::bad_alloc();
        if (page.is_project_page) return;
        // A project with no files has a blank page, or one with the heading of an index or a file server.
        const Strings signs = {"*links for *", "*pypi:repository-version*", "*index of /*", "*directory listing for*"};
        page.is_project_page = (is_blank_ && !trim(html).empty()) || matches_any(lower(html.substr(0, 4096)), signs);
    }

private:
    using Attributes = std::map<std::string, std::string>;

    static void on_element(void* self, const xmlChar* tag, const xmlChar** pairs) noexcept {
        auto& reader = *static_cast<HtmlReader*>(self);
        const auto text = [](const xmlChar* chars) {
            return chars != nullptr ? reinterpret_cast<const char*>(chars) : "";
        };
        try {
            Attributes attributes;
            for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2) attributes[text(pairs[0])] = text(pairs[1]);
            if (!reader.error_) reader.read_element(text(tag), attributes);
        } catch (...) {
            reader.error_ = std::current_exception();  // it must not pass through libxml2
        }
    }

    void read_element(const std::string& tag, Attributes& attributes) {
        if (tag != "html" && tag != "head" && tag != "body") is_blank_ = false;
        if (tag == "a") page_.add([&] { return anchor_listing(attributes); });
        if (tag == "base" && page_.lines.empty() && !trim(attributes["href"]).empty())
            page_.base = page_.base.resolve(std::string(trim(attributes["href"])));
    }

    static Listing anchor_listing(Attributes& attributes) {
        const auto hash_in = [](const std::string& text) {
            return text.starts_with("sha256=") ? split_once(text.substr(7), "&").first : "";
        };
        const auto [href, fragment] = split_once(trim(attributes["href"]), "#");
        const auto path = split_once(href, "?").first;
        Listing listing{.file = percent_decoded(path.substr(path.rfind('/') + 1)),
                        .sha256 = hash_in(fragment),
                        .requires_python = attributes["data-requires-python"],
                        .href = href};
        if (attributes.contains("data-yanked")) listing.yanked = attributes["data-yanked"];
        for (const auto* key : {"data-dist-info-metadata", "data-core-metadata"}) {
            if (attributes.contains(key) && attributes[key] != "false")
                listing.metadata_sha256 = hash_in(attributes[key]);
        }
        return listing;
    }

    Collected& page_;
    bool is_blank_ = true;
    std::exception_ptr error_;
};

}  // namespace

Page::Page(const http::Response& reply, Reporter& reporter) {
    Collected page{.base = reply.url};
    with_context(reply.url.safe(), [&] {
        if (reply.content_type().ends_with("json") && !reply.is_web_page()) return read_json_page(reply.body, page);
        const HtmlReader reader(reply.body, page);
    });
    if (!page.is_project_page) throw http::wrong_reply(reply, "a project's files");
    if (page.malformed > 0)
        reporter.warning(fmt::format("malformed links on {} are passed over: {}", reply.url.safe(), page.malformed));
    lines_ = std::move(page.lines);
    base_ = std::make_shared<http::Url>(page.base);
}

std::string Page::without_urls() const {
    std::string lines;
    for (std::string_view rest = lines_; !rest.empty();) {
        const auto line = take_until(rest, '\n');
        lines.append(line.substr(0, line.rfind('\t'))).push_back('\n');
    }
    return lines;
}

Page Page::from_cache(std::string lines) {
    Page page;
    page.lines_ = std::move(lines);
    return page;
}

void Page::each_source(const std::string& project, const std::function<void(const Link&)>& visit) const {
    for (std::string_view rest = lines_; !rest.empty();) {
        auto listing = listing_of(take_until(rest, '\n'));
        const auto stem = split_once(split_once(listing.file, ".tar.").first, ".zip").first;
        const auto dash = stem.rfind('-');
        const auto version = Version::try_parse(stem.substr(dash + 1));
        if (stem == listing.file || !version || normalise_name(stem.substr(0, dash)) != project) continue;
        visit({.file = std::move(listing.file),
               .name = {.project = project, .version = *version},
               .requires_python = std::move(listing.requires_python),
               .yanked = std::move(listing.yanked)});
    }
}

void Page::each_wheel(const std::string& project, const std::function<void(const Link&)>& visit) const {
    for (std::string_view rest = lines_; !rest.empty();) {
        check_cancelled();
        auto listing = listing_of(take_until(rest, '\n'));
        auto name = WheelName::try_parse(listing.file);
        if (!name || name->project != project) continue;
        visit({.file = std::move(listing.file),
               .name = std::move(*name),
               .sha256 = optional_digest(listing.sha256),
               .size = listing.size,
               .requires_python = std::move(listing.requires_python),
               .yanked = std::move(listing.yanked),
               .has_metadata = listing.metadata_sha256.has_value(),
               .metadata_sha256 = optional_digest(listing.metadata_sha256.value_or("")),
               .page = base_,
               .href = std::move(listing.href),
               .listed_by = site_});
    }
}

}  // namespace cudalayer
