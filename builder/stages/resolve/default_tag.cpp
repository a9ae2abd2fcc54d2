#include "builder/stages/resolve/default_tag.hpp"

#include "builder/model/spec/settings.hpp"
#include "layers/os/system.hpp"
#include "layers/util/date.hpp"

namespace cudalayer {
namespace {

// A hash of the plan. The project's files are hashed into that later.
std::string application_tag(const ImagePlan& image) {
    auto request = image.request;
    request.project = request.install = fs::path();
    request.copies.clear();
    request.base = {};

    auto inputs = source_date();
    for (const auto& [key, values] : settings_of(request)) inputs += fmt::format("\n{}={}", key, join(values, "\n"));
    for (const auto& plan : image.platforms) {
        inputs += plan.platform.str() + plan.base_id().value_or(Digest()).hex();
        for (const auto& layer : plan.layers) inputs += layer.key().value_or(Digest()).hex();
    }
    return Digest::of(inputs).hex().substr(0, 8);
}

// The toolkit and the named components, and a hash of any other input, so that two builds never share a tag.
std::string toolkit_tag(const Catalogue& catalogue, const ImagePlan& image) {
    auto request = image.request;
    auto tag = image.platforms[0].cuda.series();
    std::string others = source_date();
    for (const auto& component : catalogue.components()) {
        std::set<std::string> versions;
        for (const auto& [name, version] : request.components) {
            if (catalogue.find(name) == &component) versions.insert(version);
        }
        if (!versions.empty()) tag += "-" + component.name;
        if (!join(versions, "").empty()) others += fmt::format("\n{}@{}", component.name, join(versions, ""));
    }
    const bool consumed = request.has_consumers();
    for (const auto& [group, members] : catalogue.groups()) {
        if (request.components.contains(group) && (group != "default" || request.components.size() > 1 || consumed))
            tag += "-" + group;
    }
    request.cuda.clear();
    request.components.clear();
    request.consumer_files.clear();
    request.copies.clear();
    request.platforms.clear();
    request.with = image.with;
    // A path would differ between machines.
    const bool local_base = !request.base.is_built_in() && request.base.kind != ImageName::Kind::Registry;
    if (local_base) request.base = {};
    for (const auto& [key, values] : settings_of(request)) others += fmt::format("\n{}={}", key, join(values, "\n"));
    for (const auto& plan : image.platforms) {
        if (image.platforms.size() > 1 || plan.platform != Platform()) others += "\n" + plan.platform.str();
        if (local_base) others += plan.base_id().value_or(Digest()).hex();
        if (!consumed && catalogue.files().folder().empty()) continue;
        for (const auto& layer : plan.components()) others += layer.part().wheel.sha256.hex();
        if (plan.minimal_base() == nullptr) continue;
        for (const auto& package : plan.minimal_base()->packages) others += package.sha256.hex();
    }
    if (others.empty() && tag.size() <= longest_tag_stem) return tag;
    return tag.substr(0, longest_tag_stem) + "-" + Digest::of(tag + others).hex().substr(0, 8);
}

}  // namespace

std::string source_date() {
    const auto text = environment("SOURCE_DATE_EPOCH");
    if (trim(text).empty()) return "";
    constexpr std::uint64_t year_10000 = 253'402'300'800;
    const auto seconds = parse_number(trim(text)).value_or(year_10000);
    if (seconds >= year_10000) throw Error("SOURCE_DATE_EPOCH must be a number of seconds, not '{}'", text).usage();
    return utc_text(std::chrono::sys_seconds(std::chrono::seconds(seconds)));
}

std::string default_tag(const Catalogue& catalogue, const ImagePlan& image) {
    return image.request.is_application() ? application_tag(image) : toolkit_tag(catalogue, image);
}

}  // namespace cudalayer
