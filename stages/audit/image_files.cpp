#include "stages/audit/image_files.hpp"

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

void unpack_checked(Readable& blob, const Digest& diff_id, Sink& tar) {
    HashSink hash(&tar);
    ArchiveReader stream(blob, ArchiveReader::Kind::Stream);
    if (stream.next()) stream.copy(hash);
    if (const auto found = hash.finish().digest; found != diff_id)
        throw Error("it unpacks to {}, but the config says {}", found.str(), diff_id.str()).as(Error::Kind::Damaged);
}

}  // namespace

ImageFiles::ImageFiles(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                       Reporter& reporter)
    : platform_(image.summary.platform) {
    const auto apply = [&](Filesystem& files, std::size_t index, Package& blob) {
        const auto tar = nameless_file(scratch);
        unpack_checked(blob, image.summary.diff_ids[index], *tar);
        add_layer(files, index, *tar, rules);
    };
    files_ =
        apply_layers(source, image, {.job = "reading " + platform_.str(), .fresh = true, .apply = apply}, reporter);
    loader_.emplace(files_, platform_, image.summary.variable("LD_LIBRARY_PATH"));
}

void ImageFiles::add_layer(Filesystem& files, std::size_t index, File& tar, const LibraryRules& rules) {
    std::optional<Mapping> mapping;
    if (tar.size() > 0) mapping.emplace(tar);
    files.apply(tar, [&](const ArchiveReader::Entry& entry, ArchiveReader& reader) {
        if (entry.path.name() == "ld.so.cache" || entry.path.str().ends_with(Contents::file)) return reader.read();
        const auto bytes = mapping->part(entry.offset, entry.size);
        auto object = contains(entry.path.name(), ".so") ? SharedObject::parse(bytes) : std::nullopt;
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
    const auto runpath = chain.empty() ? Strings() : expand(library(chain.back())->object.runpath, chain.back());
    // An RPATH holds for all that its library leads to, unless the one that asks has a RUNPATH.
    Strings rpath;
    for (auto link = chain.rbegin(); runpath.empty() && link != chain.rend(); ++link) {
        const auto& object = library(*link)->object;
        for (const auto& folder : object.runpath.empty() ? expand(object.rpath, *link) : Strings())
            rpath.push_back(folder);
    }
    for (const auto& path : loader_->candidates(name, rpath, runpath)) {
        // One for another CPU is passed over, but one that is damaged ends the search.
        const auto* found = library(path);
        if (found == nullptr || found->object.arch == platform_.arch) return path;
    }
    return std::nullopt;
}

}  // namespace cudalayer
