#include "builder/stages/resolve/lock_fit.hpp"

#include "builder/model/project/project_layout.hpp"
#include "builder/model/spec/settings.hpp"
#include "builder/stages/resolve/python_inputs.hpp"

namespace cudalayer {

namespace {

std::string why_settings_differ(Request wanted, const ImagePlan& locked) {
    auto held = locked.request;
    wanted = with_defaults(wanted, &held.base);
    for (auto* request : {&wanted, &held}) {
        if (!request->platforms.empty()) continue;
        for (const auto& plan : locked.platforms) request->platforms.insert(plan.platform);
    }
    // A version may be spelled as the release, or be left to --for.
    if (const auto typed = Version::try_parse(wanted.cuda)) {
        const auto& cuda = locked.platforms[0].cuda;
        if (*typed == cuda || typed->str() == cuda.series()) wanted.cuda = held.cuda;
    }
    // The patch level of --python counts only through the packages that it chooses.
    if (wanted.python.starts_with(held.python + ".")) wanted.python = held.python;
    auto ours = settings_of(wanted);
    auto theirs = settings_of(held);
    for (const auto& setting : all_settings()) {
        if (ours[setting.key] != theirs[setting.key]) return fmt::format("it was made with another '{}'", setting.key);
    }
    return "";
}

// Each aspect that the lock has a hash of must be as it was.
std::string why_inputs_differ(const StringMap& inputs, const ImagePlan& locked) {
    if (std::includes(inputs.begin(), inputs.end(), locked.inputs.begin(), locked.inputs.end())) return "";
    return locked.request.has_consumers() ? "a --for file has changed"
                                          : python_lock_of(locked.request).filename().string() + " has changed";
}

}  // namespace

std::string why_lock_differs(const Request& wanted, const ImagePlan& locked) {
    auto why = why_settings_differ(wanted, locked);
    if (!why.empty() || !inputs_are_here(locked.request)) return why;
    return why_inputs_differ(hash_of_inputs(locked.request, locked.platforms), locked);
}

std::string why_lock_differs(const ImagePlan& resolved, const ImagePlan& locked) {
    auto wanted = resolved.request;
    for (const auto& plan : resolved.platforms) wanted.platforms.insert(plan.platform);
    const auto why = why_settings_differ(wanted, locked);
    return why.empty() ? why_inputs_differ(resolved.inputs, locked) : why;
}

}  // namespace cudalayer
