#include "builder/model/lock/plan.hpp"

namespace cudalayer {
namespace {

WheelFacts facts_of(const ImagePlan& image, const Part& part) {
    if (part.is_driver_stub()) return {};
    if (const auto* facts = image.known.facts(part.wheel)) return *facts;
    throw Error("{} has not been read", part.wheel.file);
}

}  // namespace

std::optional<LayerRecord> Findings::record(const Digest& key) const {
    return records.contains(key) ? std::optional(records.at(key)) : std::nullopt;
}

const WheelFacts* Findings::facts(const Pin& wheel) const {
    const auto found = wheels.find(wheel.sha256);
    return found != wheels.end() ? &found->second : nullptr;
}

void Findings::learn(const Digest& wheel, const WheelFacts& facts) {
    wheels.emplace(wheel, facts).first->second.add(facts);
}

std::vector<Part> PlatformPlan::packages() const {
    std::vector<Part> parts;
    for (const auto& layer : package_layers) {
        if (!layer.is_bytecode()) parts.insert(parts.end(), layer.plan.parts.rbegin(), layer.plan.parts.rend());
    }
    return parts;
}

Tree special_folders_above(const ImagePath& venv, const BaseFacts& base) {
    Tree folders;
    for (const auto& [path, node] : base.paths) {
        const bool is_plain = node.mode == Node::folder().mode && node.uid == 0 && node.gid == 0;
        if (node.kind == Node::Kind::Folder && !is_plain && (path == venv || venv.is_below(path))) folders[path] = node;
    }
    return folders;
}

void fit_base(PlatformPlan& plan, const ImageName& base) {
    // An offline plan may have only guessed at a base, and then has no scan of it.
    if (!plan.base.facts || plan.base.facts->scan_version == 0 || plan.layers.empty()) return;
    auto& facts = *plan.base.facts;
    std::uint64_t glibc = 0;
    for (const auto& layer : plan.layers) {
        for (const auto& part : layer.plan.parts)
            glibc = std::max(glibc, WheelName::parse(part.wheel.file).glibc_level(plan.platform).value_or(0));
    }
    facts.mend_libraries(plan.system_libraries, plan.platform);
    with_context("the base " + base.str(), [&] { check_base(facts, plan.platform, glibc, plan.system_libraries); });
}

PythonTarget python_target(const Request& request, const Platform& platform, const PlannedBase& base) {
    const auto own = base.facts ? base.facts->python : "";
    if (!own.empty() && !request.python.empty() && own != request.python) {
        throw Error("{} asks for Python {}, but the base {} has {}", request.source_of("python", "--python"),
                    request.python, request.base.str(), own)
            .hint("leave it out, or choose a base such as python:{}-slim", request.python)
            .usage();
    }
    const auto& version = own.empty() ? request.python : own;
    return version.empty() ? PythonTarget{platform} : PythonTarget{platform, version};
}

Site site_of(const ImagePlan& image, const PlatformPlan& plan) {
    const auto& request = image.request;
    auto site = plan.base.facts ? Site{.base = &*plan.base.facts} : Site{Site::Kind::Scratch};
    site.python = {.version = python_target(request, plan.platform, plan.base).python,
                   .venv = request.venv.value_or(default_venv),
                   .is_activated = request.venv.has_value()};
    for (const auto& part : plan.packages()) {
        if (WheelName::parse(part.wheel.file).project == "pip") site.python.has_own_pip = true;
    }
    for (const auto& layer : plan.layers) {
        if (!layer.is_linked && layer.part().has_facts()) site.python.unlinked.insert(layer.part().wheel.sha256);
    }
    return site;
}

Contents contents_of(const ImagePlan& image, const PlatformPlan& plan) {
    Contents contents{.cuda = plan.cuda, .platform = plan.platform, .with = image.with};
    for (const auto& layer : plan.layers)
        contents.components.push_back(
            Contents::Entry::of(layer.component, layer.part(), facts_of(image, layer.part())));
    for (const auto& part : plan.packages()) contents.packages.push_back(part.wheel);
    if (plan.base.facts) contents.system = plan.base.facts->packages;
    return contents;
}

std::vector<KnownPart> known_parts(const ImagePlan& image, const PlatformPlan& plan) {
    std::vector<KnownPart> parts;
    for (const auto& layer : plan.layers) {
        for (const auto& part : layer.plan.parts) parts.push_back({part, facts_of(image, part)});
    }
    return parts;
}

}  // namespace cudalayer
