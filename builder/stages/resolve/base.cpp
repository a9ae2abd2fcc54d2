#include "builder/stages/resolve/base.hpp"

#include "builder/model/project/project_layout.hpp"
#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {
namespace {

// To show an image of CUDA alone, `plan` need not download the base.
bool depends_on_base(const Catalogue& catalogue, const Request& request) {
    return request.venv || is_for_python(catalogue, request) || !request.python.empty() ||
           !request.config.user.empty() || !request.copies.empty() || !request.writable.empty();
}

// A base on this machine is an input like the project's files, and is taken as it is now.
std::optional<PlannedLayer> pin_base(const ResolveInputs& inputs, const Request& request, const Platform& platform) {
    const auto* followed = inputs.followed_for(platform);
    const bool is_local = !request.base.is_built_in() && request.base.kind != ImageName::Kind::Registry;
    if (followed == nullptr || !followed->base_id() || is_local ||
        inputs.followed->request.base.str() != request.base.str())
        return inputs.bases.pin(request.base, platform);
    try {
        inputs.bases.layer_count(request.base, *followed);
    } catch (Error& error) {
        error.add_context("the base that cudalayer's lock pins");
        error.set_hint("{}{}`cudalayer lock` pins what its tag names now", error.advice(),
                       error.advice().empty() ? "" : "; ");
        throw;
    }
    return followed->layers[0];
}

PlatformPlan read_base(const ResolveInputs& inputs, const Request& request, const Platform& platform,
                       bool needs_facts) {
    PlatformPlan plan{.platform = platform};
    if (const auto base = pin_base(inputs, request, platform)) {
        plan.layers.push_back(*base);
        plan.base_facts = needs_facts ? inputs.bases.facts(request.base, plan) : inputs.bases.known_facts(plan);
    }
    plan.python = python_version(request, plan.base_facts);
    if (!request.python.empty() && PythonTarget::of({}, request.python).patch && plan.python != request.python)
        inputs.reporter.notice(
            fmt::format("the base has Python {}, so that counts and not {}", plan.python, request.python));
    return plan;
}

}  // namespace

PlatformPlan plan_base(const ResolveInputs& inputs, const Request& request, const Platform& platform, Purpose purpose) {
    try {
        return read_base(inputs, request, platform,
                         purpose == Purpose::Build || depends_on_base(inputs.catalogue, request));
    } catch (const Error& error) {
        // With no network, `plan` can still list what goes into a venv.
        const auto python = python_in_name(request.base);
        const bool is_offline_plan = purpose == Purpose::Plan && inputs.wheels.is_offline();
        if (!is_offline_plan || !request.venv || !python || error.kind() == Error::Kind::Usage) throw;
        inputs.reporter.notice(
            fmt::format("the base {} is not in the cache, so its layers are not shown", request.base.str()));
        return {.platform = platform, .python = python_version(request, BaseFacts{.python = *python})};
    }
}

std::string python_version(const Request& request, const std::optional<BaseFacts>& base) {
    if (!base || base->python.empty()) return request.python.empty() ? PythonTarget().python : request.python;
    if (request.python.empty()) return base->python;
    const auto own = PythonTarget::of({}, base->python);
    const auto asked = PythonTarget::of({}, request.python);
    if (own.python == asked.python) return own.patch ? base->python : request.python;
    throw Error("{} asks for Python {}, but the base {} has {}", request.source_of("python", "--python"),
                request.python, request.base.str(), own.python)
        .hint("leave it out, or choose a base such as python:{}-slim", request.python)
        .usage();
}

void check_base_fits(const ResolveInputs& inputs, const Request& request, const PlatformPlan& plan) {
    if (!plan.base_facts || !plan.has_cuda()) return;
    std::uint64_t glibc = 0;
    for (const auto& layer : plan.components())
        glibc = std::max(glibc, WheelName::parse(layer.part().wheel.file).glibc_level(plan.platform).value_or(0));
    auto base = inputs.bases.paths(request.base, plan);
    const auto facts = plan.base_facts->mended(plan.system_libraries, plan.platform);
    with_context("the base " + request.base.str(),
                 [&] { check_base(facts, base, plan.platform, glibc, plan.system_libraries); });
}

void choose_for_python(const Request& request, const PlatformPlan& plan, Reporter& reporter,
                       const std::function<void(const PythonTarget&)>& choose) {
    std::mutex mutex;
    std::set<std::string> markers;
    auto target = plan.python_target();
    target.on_undecided = [&](const std::string& marker) {
        const std::lock_guard lock(mutex);
        markers.insert(marker);
    };
    choose(target);
    if (markers.empty()) return;

    if (request.is_application() && plan.base_facts) {
        throw Error("the patch level of the base's Python {} cannot be read, and it decides these markers",
                    target.python)
            .listing({markers.begin(), markers.end()})
            .hint("pass the whole version, as in --python {}.1; `python3 -V` in the base prints it", target.python)
            .usage();
    }
    reporter.warning(fmt::format(
        "the patch level of Python {0} is not known, and it decides the marker `{1}`{2}. The newest "
        "is assumed; pass the whole version, as in --python {0}.1",
        target.python, *markers.begin(), markers.size() > 1 ? fmt::format(" and {} more", markers.size() - 1) : ""));
}

}  // namespace cudalayer
