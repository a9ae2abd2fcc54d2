#include "builder/stages/resolve/resolver.hpp"

#include "builder/model/spec/settings.hpp"
#include "builder/stages/resolve/application_plan.hpp"
#include "builder/stages/resolve/python_inputs.hpp"
#include "builder/stages/resolve/selection.hpp"
#include "layers/os/system.hpp"
#include "layers/rootfs/base_scan.hpp"
#include "layers/util/date.hpp"

namespace cudalayer {
namespace {

ConsumerNeeds consumer_needs(const ResolveInputs& inputs, const Request& request, const PythonTarget& target) {
    const auto names_jcuda = [&](const std::string& consumer) { return is_jcuda(inputs.catalogue, consumer); };
    auto needs = std::any_of(request.consumers.begin(), request.consumers.end(), names_jcuda)
                     ? jcuda_needs(inputs.catalogue, request)
                     : ConsumerNeeds();
    if (!is_for_python(inputs.catalogue, request)) {
        if (!request.extras.empty() || !request.groups.empty() || !request.skipped.empty())
            throw Error("--extra, --group and --skip choose among Python packages, and --for names none").usage();
        inputs.wheels.follow({});
        return needs;
    }

    auto python = python_needs(inputs, request, target);
    for (const auto& [name, need] : needs.components) {
        auto& both = python.components.emplace(name, ComponentNeed{need.reason, need.required}).first->second;
        both.dependencies.insert(both.dependencies.end(), need.dependencies.begin(), need.dependencies.end());
    }
    python.toolkit = needs.toolkit;
    return python;
}

PlannedBase resolve_base(const ResolveInputs& inputs, const Request& request, const Platform& platform,
                         bool must_be_read) {
    const auto& name = request.base;
    PlannedBase base;
    if (name.kind == ImageName::Kind::Minimal) {
        const auto spec = inputs.catalogue.minimal(platform);
        // NVIDIA's toolkit mounts its sockets under one of these, and nvidia-smi looks under the other.
        base.minimal = {spec.packages, {{"var/run", "/run"}}, spec.timestamp};
    }
    if (name.is_built_in()) return base;
    const auto manifest = inputs.bases.pin(name, platform);
    base.manifest = manifest;
    const auto places = request.places();
    base.facts = must_be_read ? inputs.bases.facts(name, manifest, places) : inputs.bases.known_facts(manifest, places);
    return base;
}

// With no network, a plan can still list the packages, for a base as its name suggests it.
PlannedBase application_base(const ResolveInputs& inputs, const Request& request, const Platform& platform,
                             Purpose purpose) try {
    return resolve_base(inputs, request, platform, true);
} catch (const Error&) {
    const auto version = Version::try_parse(split_once(split_once(request.base.where, "/python:").second, "-").first);
    if (purpose != Purpose::Plan || !inputs.wheels.is_offline() || !version) throw;
    inputs.reporter.notice(
        fmt::format("the base {} is not in the cache, so its layers are not shown", request.base.str()));
    return {.facts = BaseFacts{.libc = "2.41", .python = version->series()}};
}

// What can be refused before the base is read.
void check_names(const Catalogue& catalogue, const Request& request) {
    const bool has_consumers = !request.consumers.empty() || !request.consumer_files.empty();
    if (request.is_application() && has_consumers)
        throw Error("an application's lock decides its CUDA, so it takes no --for")
            .hint("--components adds to it")
            .usage();
    if (request.is_application()) python_lock_of(request);
    if (request.bytecode && !request.is_application())
        throw Error("--bytecode is for a project or for --install").usage();
    for (const auto& copy : request.copies) {
        if (!fs::exists(copy.source))
            throw Error("{} {}: there is no such file", request.source_of("copy", "--copy"), copy.source.string())
                .usage();
    }
    if (!request.cuda.empty()) {
        request.checking("cuda", [&] { catalogue.toolkit(request.cuda); });
    } else if (!has_consumers && !request.is_application()) {
        throw Error("no CUDA version is named")
            .hint("name one that `cudalayer list` shows, such as 12.8, a spec or a project's folder, or pass --for")
            .usage();
    }
    for (const auto& named : request.components) {
        if (!catalogue.groups().contains(named.first))
            request.checking("components", [&] { catalogue.component(named.first); });
    }
    for (const auto& file : request.consumer_files) {
        if (!fs::exists(file))
            throw Error("{} {}: there is no such file", request.source_of("for", "--for"), file.string()).usage();
    }
}

std::string source_date() {
    const auto text = environment("SOURCE_DATE_EPOCH");
    if (trim(text).empty()) return "";
    constexpr std::uint64_t year_10000 = 253'402'300'800;
    const auto seconds = parse_number(trim(text)).value_or(year_10000);
    if (seconds >= year_10000) throw Error("SOURCE_DATE_EPOCH must be a number of seconds, not '{}'", text).usage();
    return utc_text(std::chrono::sys_seconds(std::chrono::seconds(seconds)));
}

// A hash of the plan. The project's files are hashed into that later.
std::string application_tag(const ImagePlan& image) {
    auto request = image.request;
    request.project = request.install = fs::path();
    request.copies.clear();
    request.base = {};

    auto inputs = source_date();
    for (const auto& [key, values] : settings_of(request)) inputs += fmt::format("\n{}={}", key, join(values, "\n"));
    for (const auto& plan : image.platforms) {
        inputs += plan.platform.str() + plan.base.manifest.value_or(Digest()).hex();
        for (const auto& layer : plan.layers) inputs += layer.plan.key().hex();
        for (const auto& layer : plan.package_layers) inputs += layer.plan.key().hex();
    }
    return Digest::of(inputs).hex().substr(0, 8);
}

// The toolkit and the named components, and a hash of any other input, so that two builds never share a tag.
std::string default_tag(const Catalogue& catalogue, const ImagePlan& image) {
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
    const bool consumed = !request.consumers.empty() || !request.consumer_files.empty();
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
        if (local_base) others += plan.base.manifest.value_or(Digest()).hex();
        if (!consumed && catalogue.files().folder().empty()) continue;
        for (const auto& layer : plan.layers) others += layer.part().wheel.sha256.hex();
        for (const auto& package : plan.base.minimal.value_or(MinimalPlan()).packages) others += package.sha256.hex();
    }
    if (others.empty() && tag.size() <= longest_tag_stem) return tag;
    return tag.substr(0, longest_tag_stem) + "-" + Digest::of(tag + others).hex().substr(0, 8);
}

void add_platform(const ResolveInputs& inputs, ImagePlan& image, const Platform& platform, const PlannedBase& base,
                  const Contents* installed) {
    const auto target = python_target(image.request, platform, base);
    const auto needs = consumer_needs(inputs, image.request, target);
    auto& plan = image.platforms.emplace_back(select_layers(inputs, image.request, needs, target, installed));
    plan.base = base;
    if (needs.python || image.request.venv) image.with.insert("python");
}

}  // namespace

ImagePlan resolve_image(const ResolveInputs& inputs, const ImageSpec& spec, Purpose purpose) {
    const auto request = with_defaults(spec.request);
    check_names(inputs.catalogue, request);
    const auto user = split_once(request.config.user, ":").first;
    if (request.base.kind == ImageName::Kind::Minimal && !parse_number(user) &&
        !contains(Strings{"", "root", "nonroot"}, user)) {
        throw Error("the minimal base has no user '{}'", user).hint("choose root, nonroot or a number").usage();
    }
    if (request.compression.is_zstd()) request.format->layer_type(oci_format.zstd_layer);
    const auto platforms = request.platforms.empty() ? std::set{Platform::host()} : request.platforms;
    request.checking("platforms", [&] {
        if (!platforms.rbegin()->is_windows()) return;
        throw Error("there are no Windows images: Windows containers give CUDA no GPU")
            .hint("`cudalayer install --platform windows-x64 --prefix DIR` lays out a folder")
            .usage();
    });
    const auto created = source_date();
    const bool python = is_for_python(inputs.catalogue, request) || !request.python.empty();
    ImagePlan image{.name = spec.name, .request = request, .with = request.with, .tags = spec.outputs.tags};
    for (const auto& platform : platforms) {
        if (request.is_application()) {
            image.with.insert("python");
            image.platforms.push_back(
                plan_application(inputs, request, platform, application_base(inputs, request, platform, purpose)));
            continue;
        }
        // The base's Python decides markers. Otherwise the base can wait until the components are known to be good.
        add_platform(inputs, image, platform, python ? resolve_base(inputs, request, platform, true) : PlannedBase(),
                     nullptr);
    }
    for (auto& plan : image.platforms) {
        if (!python && !request.is_application())
            plan.base = resolve_base(inputs, request, plan.platform, purpose == Purpose::Build);
        if (!created.empty()) plan.created = created;
        fit_base(plan, request.base);
    }
    image.inputs = hash_of_inputs(request, image.platforms);
    image.default_tag = request.is_application() ? application_tag(image) : default_tag(inputs.catalogue, image);
    return image;
}

ImagePlan resolve_folder(const ResolveInputs& inputs, Request request, const Contents* installed) {
    if (request.is_application())
        throw Error("a folder holds CUDA, and no application")
            .hint("pass its lock to --for, and its venv to --venv")
            .usage();
    check_names(inputs.catalogue, request);
    if (request.platforms.size() > 1)
        throw Error("{}: a folder is for one platform", request.source_of("platforms", "--platform")).usage();
    const auto usual = installed != nullptr ? installed->platform : native_platform();
    const auto platform = request.platforms.empty() ? usual : request.platforms.begin()->plain();
    if (installed != nullptr && platform != usual) {
        throw Error("the folder holds CUDA for {}", usual.str())
            .hint("choose another --prefix, or replace it with --exact")
            .usage();
    }
    if (installed != nullptr) request.with.insert(installed->with.begin(), installed->with.end());
    ImagePlan image{.request = request, .with = request.with};
    add_platform(inputs, image, platform, {}, installed);
    if (const auto now = image.platforms[0].cuda.series(); installed != nullptr && now != installed->cuda.series()) {
        if (request.cuda.empty()) {
            throw Error("the folder holds CUDA {}, but --for leads to {}", installed->cuda.series(), now)
                .hint("name the toolkit that the folder is to hold, or replace its contents with --exact")
                .usage();
        }
        inputs.reporter.notice(fmt::format("every component moves from CUDA {} to {}", installed->cuda.series(), now));
    }
    return image;
}

ImagePlan reopen(const ResolveInputs& inputs, ImagePlan locked, Purpose purpose) {
    const auto& request = locked.request;
    for (auto& plan : locked.platforms) {
        auto& base = plan.base;
        if (purpose == Purpose::Build && base.manifest && base.facts &&
            base.facts->scan_version < consumers_scan_version && !locked.with.empty())
            base.facts->take_consumers_from(inputs.bases.facts(request.base, *base.manifest, request.places()));
        if (!inputs_are_here(request)) continue;
        const auto target = python_target(request, plan.platform, base);
        if (request.is_application()) {
            const auto application = read_application(request, target);
            offer_places(inputs.wheels, application);
            plan.skipped = application.skipped;
        } else {
            inputs.wheels.follow(read_python_inputs(inputs.catalogue, request, target).indexes);
        }
    }
    return locked;
}

}  // namespace cudalayer
