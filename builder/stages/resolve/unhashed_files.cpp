#include "builder/stages/resolve/unhashed_files.hpp"

#include "layers/util/secrets.hpp"

namespace cudalayer {

std::string place_of(const LockedFile& file) {
    const auto url = file.url.empty() ? file.index : file.url;
    return without_any_login(url.substr(0, url.find_first_of("?#"))) + " " + file.pin.file;
}

// A folder may stand in for another folder. For a server it may only with --offline, by which the user vouches for it.
std::optional<Pin> UnhashedFiles::from_folders(const LockedFile& file) {
    std::optional<Link> found;
    inputs_.wheels.each_local_wheel(WheelName::parse(file.pin.file).project, [&](const Link& link) {
        if (link.file == file.pin.file && !found) found = link;
    });
    if (!found || (file.path.empty() && !inputs_.wheels.is_offline())) return std::nullopt;
    inputs_.reporter.warning(fmt::format("the lock has no hash for {}, so nothing shows that {} is that file",
                                         file.pin.file, found->local.string()));
    return inputs_.wheels.pin(*found);
}

Pin UnhashedFiles::pin(const LockedFile& file) try {
    if (is_readable_file(file.path)) return inputs_.wheels.pin({.file = file.pin.file, .local = file.path});
    if (const auto moved = file.path.empty() ? std::nullopt : from_folders(file)) return *moved;

    const auto place = Digest::of(place_of(file));
    const auto* followed = inputs_.followed_for(plan_.platform);
    const bool is_pinned = followed != nullptr && followed->lookups.unhashed.contains(place);
    auto pin = is_pinned ? followed->lookups.unhashed.at(place) : inputs_.book.unhashed(place);
    if (!pin) pin = from_folders(file);
    if (!pin) {
        const auto link = inputs_.wheels.link_in_lock(file);
        const Pin* earlier = nullptr;
        for (const auto& image : inputs_.book.earlier_images()) {
            if (image.unhashed.contains(place)) earlier = &image.unhashed.at(place);
        }
        pin = link.sha256 ? inputs_.wheels.pin(link) : inputs_.wheels.hash_by_download(link, place, earlier);
    }

    const std::lock_guard lock(mutex_);
    plan_.lookups.unhashed[place] = *pin;
    if (!is_pinned) unpinned_.insert(file.pin.file);
    return *pin;
} catch (Error& error) {
    if (!error.advice().empty()) throw;
    if (!file.path.empty()) throw std::move(error).hint("put it back, or pass a folder that has it to --find-links");
    throw std::move(error).hint(
        "a file with no hash comes only from its own URL. With --offline, a --find-links folder may hold it");
}

Pin UnhashedFiles::pin(const Link& link) {
    // No image says which index a requirement came from, as that would let a mirror change its digest. So here an
    // earlier image's file is known by its name.
    const Pin* earlier = nullptr;
    for (const auto& image : inputs_.book.earlier_images()) {
        if (const auto found = std::ranges::find(image.wheels, link.file, &Pin::file); found != image.wheels.end())
            earlier = &*found;
    }
    const auto place = Digest::of(place_of({.pin = {link.file}, .index = link.listed_by.value}));
    auto pin = inputs_.wheels.hash_by_download(link, place, earlier);
    const std::lock_guard lock(mutex_);
    unpinned_.insert(link.file);
    return pin;
}

void UnhashedFiles::report() const {
    if (unpinned_.empty()) return;
    inputs_.reporter.notice(
        fmt::format("these came with no hash, so cudalayer hashed them itself, and `cudalayer lock` pins them: {}",
                    join(unpinned_)));
}

}  // namespace cudalayer
