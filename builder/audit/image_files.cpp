#include "builder/audit/image_files.hpp"

#include "layers/os/staging.hpp"
#include "layers/rootfs/contents.hpp"

namespace cudalayer {
namespace {

Strings opened_by(const LibraryRules& rules, const std::string& soname, std::string_view bytes) {
    Strings globs;
    for (const auto& [opener, opened] : rules.opens) {
        for (const auto& glob : matches_any(soname, {opener}) ? opened : Strings()) {
            const auto stem = split_once(glob, "MINOR").first;
            const std::boyer_moore_horspool_searcher searcher(stem.begin(), stem.end());
            const auto end_of_stem = stem == glob ? bytes.end() : searcher(bytes.begin(), bytes.end()).second;
            const auto rest = bytes.substr(end_of_stem - bytes.begin(), 16);
            const auto version = rest.substr(0, rest.find_first_not_of("0123456789."));
            globs.push_back(replace_all(glob, "MINOR", version.empty() ? "*" : version));
        }
    }
    return globs;
}

}  // namespace

ImageFiles::ImageFiles(Services& services, const LibraryRules& rules, Source& source, const SourceImage& image)
    : platform_(image.summary.platform), library_path_(split(image.summary.variable("LD_LIBRARY_PATH"), ":;")) {
    const auto& layers = image.manifest.layers;
    const auto job = "reading " + platform_.str();
    std::uint64_t total = 0;
    std::uint64_t done = 0;
    for (const auto& layer : layers) total += layer.blob.size;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const auto& id = layers[i].blob;
        services.reporter.progress(job, done, total);
        with_context(fmt::format("layer {}", i + 1), [&] {
            refetching_damaged(
                [&] { add_layer(services, rules, *source.fresh_blob(id), i, image.summary.diff_ids[i]); });
        });
        done += id.size;
    }
    services.reporter.finished(job);
    try {
        cache_ = read_loader_cache(files_.content("etc/ld.so.cache"));
    } catch (const Error&) {
        cache_.clear();  // the loader too does without one that is missing or damaged
    }
}

void ImageFiles::add_layer(Services& services, const LibraryRules& rules, Package& blob, std::size_t index,
                           const Digest& diff_id) {
    const auto spooled = nameless_file(services.store.scratch());
    auto& tar = *spooled;
    HashSink hash(&tar);
    blob.use([&] {
        ArchiveReader stream(blob, ArchiveReader::Kind::Stream);
        if (stream.next()) stream.copy(hash);
    });
    if (const auto found = hash.finish().digest; found != diff_id) {
        throw Error("it unpacks to {}, but the config says {}", found.str(), diff_id.str()).as(Error::Kind::Damaged);
    }
    std::optional<Mapping> mapping;
    if (tar.size() > 0) mapping.emplace(tar);
    files_.apply(tar, [&](const ArchiveReader::Entry& entry, ArchiveReader& reader) {
        if (name_of(entry.path) == "ld.so.cache" || entry.path.ends_with(Contents::file)) return reader.read();
        const auto bytes = mapping->part(entry.offset, entry.size);
        auto object = contains(name_of(entry.path), ".so") ? SharedObject::parse(bytes) : std::nullopt;
        if (!object) return std::string();
        auto opens = opened_by(rules, object->soname, {bytes.data(), bytes.size()});
        libraries_[{index, entry.offset, entry.size}] = {std::move(*object), std::move(opens)};
        return std::string();
    });
}

const ImageFiles::Library* ImageFiles::library(const std::string& path) const {
    const auto* inode = files_.find(path);
    const auto found = inode != nullptr ? libraries_.find(inode->location) : libraries_.end();
    return found != libraries_.end() ? &found->second : nullptr;
}

Strings ImageFiles::expand(const Strings& folders, const std::string& library) const {
    Strings expanded;
    for (const auto& folder : folders) {
        const auto origin = parent_of(library);
        expanded.push_back(replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin));
    }
    return expanded;
}

std::optional<std::string> ImageFiles::search(const std::string& name, const Strings& chain) const {
    if (contains(name, "/")) return files_.find(name) != nullptr ? std::optional(name) : std::nullopt;
    Strings paths;
    const auto look_in = [&](const Strings& folders) {
        for (const auto& folder : folders) paths.push_back(fmt::format("{}/{}", folder, name));
    };
    const auto runpath = chain.empty() ? Strings() : expand(library(chain.back())->object.runpath, chain.back());
    // An RPATH holds for all that its library leads to, unless the one that asks has a RUNPATH.
    for (auto link = chain.rbegin(); runpath.empty() && link != chain.rend(); ++link) {
        if (const auto& object = library(*link)->object; object.runpath.empty()) look_in(expand(object.rpath, *link));
    }
    look_in(library_path_);
    look_in(runpath);
    const auto cached = std::find_if(cache_.begin(), cache_.end(), [&](const CacheEntry& entry) {
        return entry.name == name && entry.flags == loader_flags(platform_);
    });
    if (cached != cache_.end()) paths.push_back(cached->path);
    look_in(system_library_folders(platform_));
    for (const auto& path : paths) {
        // One for another CPU is passed over, but one that is damaged ends the search.
        const auto* found = library(path);
        if (found != nullptr ? found->object.arch == platform_.arch : files_.find(path) != nullptr) return path;
    }
    return std::nullopt;
}

}  // namespace cudalayer
