#include "builder/stages/resolve/lock_fit.hpp"

#include "builder/model/spec/settings.hpp"
#include "builder/stages/resolve/python_inputs.hpp"

namespace cudalayer {

std::string why_lock_differs(Request wanted, const ImagePlan& locked) {
    auto held = locked.request;
    wanted = with_defaults(wanted);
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
    if (!inputs_are_here(held)) return "";
    // Each aspect that the lock has a hash of must be as it was.
    const auto inputs = hash_of_inputs(held, locked.platforms);
    const bool fits = std::includes(inputs.begin(), inputs.end(), locked.inputs.begin(), locked.inputs.end());
    if (fits) return "";
    return held.has_consumers() ? "a --for file has changed"
                                : python_lock_of(held).filename().string() + " has changed";
}

}  // namespace cudalayer
