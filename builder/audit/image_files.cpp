#include "builder/audit/image_files.hpp"

#include <sys/mman.h>

#include <cstring>

#include "layers/rootfs/contents.hpp"

namespace cudalayer {
namespace {

constexpr std::string_view library_mark = "library ";

class Mapping : Immovable {
public:
    // libelf wants bytes that it may write to, though it does not.
    explicit Mapping(File& file)
        : size_(file.size()),
          start_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0)) {
        if (start_ == MAP_FAILED) throw Error("cannot map {} into memory", human_size(size_));
    }
    ~Mapping() { munmap(start_, size_); }

    std::span<char> part(std::uint64_t offset, std::uint64_t size) const {
        if (offset > size_ || size > size_ - offset) return {};
        return std::span(static_cast<char*>(start_), size_).subspan(offset, size);
    }

private:
    std::size_t size_;
    void* start_;
};

Strings opened_by(const LibraryRules& rules, const std::string& soname, std::string_view bytes) {
    Strings globs;
    for (const auto& [opener, opened] : rules.opens) {
        for (const auto& glob : matches_any(soname, {opener}) ? opened : Strings()) {
            const auto stem = split_once(glob, "MINOR").first;
            const void* found = stem == glob ? nullptr : memmem(bytes.data(), bytes.size(), stem.data(), stem.size());
            const auto rest =
                found == nullptr ? "" : bytes.substr(static_cast<const char*>(found) - bytes.data() + stem.size(), 16);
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
        const StagingFolder folder(services.store.scratch());
        with_context(fmt::format("layer {}", i + 1), [&] {
            add_layer(services, rules, *source.fresh_blob(id, folder.path()), image.summary.diff_ids[i]);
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

void ImageFiles::add_layer(Services& services, const LibraryRules& rules, Package& blob, const Digest& diff_id) {
    File tar(services.store.scratch(), File::Mode::Spool);
    HashSink hash(&tar);
    blob.use([&] {
        ArchiveReader stream(blob, ArchiveReader::Kind::Stream);
        if (stream.next()) stream.copy(hash);
    });
    if (const auto found = hash.finish().digest; found != diff_id) {
        throw Error("it unpacks to {}, but the config says {}", found.str(), diff_id.str()).as(Error::Kind::Damaged);
    }
    if (tar.size() == 0) return;
    const Mapping mapping(tar);
    files_.apply(tar, [&](const ArchiveReader::Entry& entry, ArchiveReader& reader) {
        if (contains(entry.path, "etc/ld.so.") || entry.path.ends_with(Contents::file)) return reader.read();
        const auto bytes = mapping.part(entry.offset, entry.size);
        auto object = contains(name_of(entry.path), ".so") ? SharedObject::parse(bytes) : std::nullopt;
        if (!object) return std::string();
        auto opens = opened_by(rules, object->soname, {bytes.data(), bytes.size()});
        libraries_.push_back({std::move(*object), std::move(opens)});
        return fmt::format("{}{}", library_mark, libraries_.size() - 1);
    });
}

const ImageFiles::Library* ImageFiles::library(const std::string& path) const {
    const auto index = parse_number(split_once(files_.content(path), library_mark).second).value_or(SIZE_MAX);
    return index < libraries_.size() ? &libraries_[index] : nullptr;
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
