#include "builder/stages/audit/sbom.hpp"

#include <regex>

#include "builder/services/store/packages.hpp"
#include "builder/stages/audit/summary.hpp"
#include "layers/pack/scheme.hpp"
#include "layers/util/date.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr auto proprietary = "LicenseRef-NVIDIA-Proprietary";

struct Item {
    std::string name, version, purl, sha256, licence, supplier;
};

// Debian's advisories go by source package. Empty where that has the package's own name.
std::string source_package(const SystemPackage& package) {
    if (package.name == "libc6" || package.name == "libc-bin") return "glibc";
    if (package.name == "zlib1g") return "zlib";
    const bool from_gcc = matches_any(package.name, {"gcc-*-base", "libgcc-s1", "libstdc++6"});
    return from_gcc ? "gcc-" + split_once(package.version, ".").first : "";
}

Item item_of(const Pin& wheel, const std::string& licence, const std::string& supplier) {
    const auto name = WheelName::parse(wheel.file);
    const auto purl = fmt::format("pkg:pypi/{}@{}?file_name={}", name.project, http::escape(name.version.str()),
                                  http::escape(wheel.file));
    return {name.project, name.version.str(), purl, wheel.sha256.hex(), licence, supplier};
}

std::vector<Item> items_of(const Contents& contents) {
    std::vector<Item> items;
    for (const auto& component : contents.components) {
        if (!component.generated) items.push_back(item_of(component.wheel, component.licence, "NVIDIA"));
    }
    for (const auto& wheel : contents.packages) items.push_back(item_of(wheel, "NOASSERTION", ""));
    // Scanners match a Debian package only within its release, which is the major version of base-files.
    std::string distribution;
    for (const auto& package : contents.system) {
        if (package.name == "base-files")
            distribution =
                "&distro=debian-" + package.version.substr(0, package.version.find_first_not_of("0123456789"));
    }
    for (const auto& package : contents.system) {
        const auto source = source_package(package);
        const auto purl =
            fmt::format("pkg:deb/debian/{}@{}?arch={}{}{}", http::escape(package.name), http::escape(package.version),
                        package.arch, distribution, source.empty() ? "" : "&upstream=" + source);
        items.push_back({package.name, package.version, purl, package.sha256, package.licence, "Debian"});
    }
    return items;
}

Json package_of(const std::string& id, const Item& item) {
    return {{"SPDXID", id},
            {"name", item.name},
            {"versionInfo", item.version},
            {"supplier", item.supplier.empty() ? "NOASSERTION" : "Organization: " + item.supplier},
            {"downloadLocation", "NOASSERTION"},
            {"filesAnalyzed", false},
            {"licenseDeclared", item.licence},
            {"licenseConcluded", "NOASSERTION"},
            {"copyrightText", "NOASSERTION"},
            {"checksums", Json::array({{{"algorithm", "SHA256"}, {"checksumValue", item.sha256}}})},
            {"externalRefs", Json::array({{{"referenceCategory", "PACKAGE-MANAGER"},
                                           {"referenceType", "purl"},
                                           {"referenceLocator", item.purl}}})}};
}

// SPDX takes whole seconds in UTC. A child image's date may have a fraction and a zone.
std::string in_utc(const std::string& date) {
    namespace chrono = std::chrono;
    static const std::regex rfc_3339(
        R"((\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.\d{1,30})?(?:Z|([+-])(\d\d):(\d\d)))");
    std::smatch found;
    if (!std::regex_match(date, found, rfc_3339)) return "1970-01-01T00:00:00Z";
    const auto part = [&](int index) { return static_cast<int>(parse_number(found.str(index)).value_or(0)); };
    const chrono::sys_days day = chrono::year(part(1)) / part(2) / part(3);
    const auto zone = (chrono::hours(part(8)) + chrono::minutes(part(9))) * (found[7] == "-" ? -1 : 1);
    const auto time = day + chrono::hours(part(4)) + chrono::minutes(part(5)) + chrono::seconds(part(6)) - zone;
    return utc_text(time);
}

}  // namespace

Document make_sbom(const Digest& image, const std::string& created, const std::vector<Contents>& platforms) {
    const std::string root = "SPDXRef-Image";
    const auto& first = platforms.at(0);
    const bool is_toolkit = first.has_cuda() && first.packages.empty();
    const std::string kind = is_toolkit ? "cuda" : "application";
    // No tool version and no name, so that neither makes a second SBOM for one image.
    Json sbom = {{"spdxVersion", "SPDX-2.3"},
                 {"dataLicense", "CC0-1.0"},
                 {"SPDXID", "SPDXRef-DOCUMENT"},
                 {"name", kind + "@" + image.str()},
                 {"documentNamespace", "https://spdx.org/spdxdocs/cudalayer-" + image.hex()},
                 {"creationInfo", {{"created", in_utc(created)}, {"creators", {"Tool: cudalayer"}}}}};
    const auto relate = [&](const std::string& from, const char* how, const std::string& to) {
        sbom["relationships"].push_back(
            {{"spdxElementId", from}, {"relationshipType", how}, {"relatedSpdxElement", to}});
    };
    sbom["packages"].push_back(
        package_of(root, {kind, is_toolkit ? first.cuda.str() : image.brief(),
                          "pkg:oci/" + kind + "@sha256%3A" + image.hex(), image.hex(), "NOASSERTION"}));
    sbom["packages"][0]["primaryPackagePurpose"] = "CONTAINER";
    relate("SPDXRef-DOCUMENT", "DESCRIBES", root);
    std::set<std::string> seen;
    for (const auto& contents : platforms) {
        for (const auto& item : items_of(contents)) {
            const auto id = "SPDXRef-Package-" + item.sha256.substr(0, 16);
            if (!seen.insert(id).second) continue;
            sbom["packages"].push_back(package_of(id, item));
            relate(root, "CONTAINS", id);
            if (item.licence != proprietary) continue;
            sbom["hasExtractedLicensingInfos"] = Json::array(
                {{{"licenseId", proprietary},
                  {"name", "NVIDIA software licence agreement"},
                  {"extractedText", "Each component's text is in the image, under /usr/local/cuda/share/licenses."}}});
        }
    }
    return {"application/spdx+json", pretty(sbom)};
}

Document read_sbom(Source& source) {
    const auto images = source.images();
    std::vector<Contents> platforms;
    for (const auto& image : images) {
        if (!ImageSummary(image).config_layer)
            throw Error("cudalayer did not make it, nor its base").hint("a scanner such as syft reads other images");
        const auto inventory = read_inventory(source, image);
        const auto text = config_layer_file(source, image, cuda_root / Contents::file);
        auto& contents = platforms.emplace_back(text.empty() && inventory ? Contents() : Contents::parse(text));
        if (inventory) contents.packages = inventory->packages;
    }
    return make_sbom(source.root().digest(), images[0].summary.created, platforms);
}

}  // namespace cudalayer
