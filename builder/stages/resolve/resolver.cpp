#include "builder/stages/resolve/resolver.hpp"

#include "builder/model/lock/layer_order.hpp"
#include "builder/model/project/project_layout.hpp"
#include "builder/stages/compose/image_tree.hpp"
#include "builder/stages/resolve/application_plan.hpp"
#include "builder/stages/resolve/base.hpp"
#include "builder/stages/resolve/default_tag.hpp"
#include "builder/stages/resolve/python_inputs.hpp"
#include "builder/stages/resolve/selection.hpp"

namespace cudalayer {
namespace {

ConsumerNeeds consumer_needs(const ResolveInputs& inputs, const Request& request, const PythonTarget& target) {
    const auto names_jcuda = [&](const std::string& consumer) { return is_jcuda(inputs.catalogue, consumer); };
    auto needs = std::any_of(request.consumers.begin(), request.consumers.end(), names_jcuda)
                     ? jcuda_needs(inputs.catalogue, request)
                     : ConsumerNeeds();
    if (!is_for_python(inputs.catalogue, request)) {
        if (!request.extras.empty() || !request.groups.empty() || !request.skipped.empty() || request.all_extras ||
            !request.no_groups.empty() || !request.packages.empty())
            throw Error("--extra, --group, --skip and their like choose among Python packages, and --for names none")
                .usage();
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

void check_application(const Request& request) {
    if (request.has_consumers())
        throw Error("an application's lock decides its CUDA, so it takes no --for")
            .hint("--components adds to it")
            .usage();
    python_lock_of(request);
}

void check_cuda_alone(const Request& request) {
    if (request.bytecode) throw Error("--bytecode is for a project or for --install").usage();
    if (!request.cuda.empty() || request.has_consumers()) return;
    throw Error("no CUDA version is named")
        .hint("name one that `cudalayer list` shows, such as 12.8, a spec or a project's folder, or pass --for")
        .usage();
}

// What can be refused before the base is read.
void check_names(const Catalogue& catalogue, const Request& request) {
    request.is_application() ? check_application(request) : check_cuda_alone(request);
    for (const auto& copy : request.copies) {
        if (!fs::exists(copy.source))
            throw Error("{} {}: there is no such file", request.source_of("copy", "--copy"), copy.source.string())
                .usage();
    }
    if (!request.cuda.empty()) request.checking("cuda", [&] { catalogue.toolkit(request.cuda); });
    for (const auto& named : request.components) {
        if (!catalogue.groups().contains(named.first))
            request.checking("components", [&] { catalogue.component(named.first); });
    }
    for (const auto& file : request.consumer_files) {
        if (!fs::exists(file))
            throw Error("{} {}: there is no such file", request.source_of("for", "--for"), file.string()).usage();
    }
}

// Chooses the components and packages for the plan's Python. Of an application, it returns what its lock selects.
Application add_platform(const ResolveInputs& inputs, ImagePlan& image, PlatformPlan base, const Contents* installed) {
    const auto& request = image.request;
    auto& plan = image.platforms.emplace_back(std::move(base));
    if (request.venv) image.with.insert("python");
    Application application;
    choose_for_python(request, plan, inputs.reporter, [&](const PythonTarget& target) {
        if (request.is_application()) {
            application = plan_application(inputs, request, target, plan);
            return;
        }
        const auto needs = consumer_needs(inputs, request, target);
        select_layers(inputs, request, needs, target, installed, plan);
        if (needs.python) image.with.insert("python");
    });
    return application;
}

// A wheel's files get their owner as they are packed, so that none is stored twice.
void make_wheels_writable(const ResolveInputs& inputs, const ImagePlan& image, PlatformPlan& plan) {
    const ImageTree tree(image, plan, inputs.bases);
    tree.check_writable_is_reached(inputs.reporter);
    for (auto& layer : plan.layers) {
        auto* wheels = std::get_if<LayerPlan>(&layer.content);
        if (wheels != nullptr) wheels->writable = tree.writable().reaching_into(root_of(layer.part()));
    }
}

// A lock's packages were chosen for the Python that it names, and stay.
void warn_of_other_python(const ResolveInputs& inputs, const ImagePlan& locked) {
    auto platforms = locked.platforms;
    for (auto& plan : platforms) plan.python = python_version(locked.request, plan.base_facts);
    const auto& python = platforms[0].python;
    if (python == locked.platforms[0].python ||
        hash_of_inputs(locked.request, platforms) == hash_of_inputs(locked.request, locked.platforms))
        return;
    inputs.reporter.warning(fmt::format(
        "the lock's packages were not chosen for Python {}, whose markers ask for others; `cudalayer lock` mends it",
        python));
}

}  // namespace

ImagePlan resolve_image(const ResolveInputs& inputs, const ImageSpec& spec, Purpose purpose) {
    const auto request =
        with_defaults(spec.request, inputs.followed != nullptr ? &inputs.followed->request.base : nullptr);
    check_names(inputs.catalogue, request);
    if (request.compression.is_zstd()) request.format->layer_type(oci_format.zstd_layer);
    const auto platforms = request.platforms.empty() ? std::set{Platform::host()} : request.platforms;
    request.checking("platforms", [&] {
        if (!platforms.rbegin()->is_windows()) return;
        throw Error("there are no Windows images: Windows containers give CUDA no GPU")
            .hint("`cudalayer install --platform windows-x64 --prefix DIR` lays out a folder")
            .usage();
    });
    const auto created = source_date();
    const Twins twins(inputs.catalogue.files());
    ImagePlan image{.name = spec.name, .request = request, .with = request.with, .tags = spec.outputs.tags};
    std::vector<Application> applications;
    for (const auto& platform : platforms) {
        applications.push_back(add_platform(inputs, image, plan_base(inputs, request, platform, purpose), nullptr));
        auto& plan = image.platforms.back();
        plan.layers.push_back({Role::Config, ConfigLayer()});
        order_layers(plan, twins);
        if (!created.empty()) plan.created = created;
        check_base_fits(inputs, request, plan);
        make_wheels_writable(inputs, image, plan);
    }
    image.inputs = request.is_application() ? hash_of_inputs(applications, image.platforms)
                                            : hash_of_inputs(request, image.platforms);
    image.default_tag = default_tag(inputs.catalogue, image);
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
    add_platform(inputs, image, {.platform = platform, .python = python_version(request, std::nullopt)}, installed);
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
    const Twins twins(inputs.catalogue.files());
    for (auto& plan : locked.platforms) {
        if (purpose != Purpose::Install && plan.base_id() && !plan.base_facts)
            plan.base_facts = inputs.bases.facts(request.base, plan);
        order_layers(plan, twins);
    }
    if (!inputs_are_here(request)) return locked;

    if (purpose != Purpose::Install) warn_of_other_python(inputs, locked);
    for (auto& plan : locked.platforms) {
        const auto target = plan.python_target();
        if (request.is_application()) {
            const auto application = read_application(request, target);
            offer_locations(inputs.wheels, application);
            plan.skipped = application.skipped;
        } else {
            inputs.wheels.follow(read_python_inputs(inputs.catalogue, request, target).indexes);
        }
    }
    return locked;
}

}  // namespace cudalayer
