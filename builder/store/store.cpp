#include "builder/store/store.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_note_size = 256'000'000;

}  // namespace

fs::path Store::default_folder() {
    if (const auto cache = environment("XDG_CACHE_HOME"); !cache.empty()) return fs::path(cache) / "cudalayer";
    if (const auto home = environment("HOME"); !home.empty()) return fs::path(home) / ".cache/cudalayer";
    return ".cudalayer-cache";
}

fs::path Store::made(const std::string& kind) const {
    std::error_code error;
    fs::create_directories(folder(kind), error);
    if (error)
        throw Error("cannot create the cache in {}: {}", root_.string(), error.message())
            .hint("--cache-dir chooses another place");
    return folder(kind);
}

bool Store::has(const Digest& digest) const {
    std::error_code unreadable;
    return fs::exists(folder("files") / digest.hex(), unreadable);
}

std::unique_ptr<Package> Store::open(const Pin& pin, std::function<Remote()> locate) {
    return std::make_unique<Package>(pin, made("files") / pin.sha256.hex(), made("locks") / pin.sha256.hex(),
                                     std::move(locate), client_);
}

// A note's first line is the hash of the rest.
std::optional<std::string> Store::load(const std::string& kind, const std::string& name) const {
    const auto path = folder(kind) / name;
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    auto [hash, text] = split_once(read_file(path, max_note_size), "\n");
    if (hash != Digest::of(text).hex()) return std::nullopt;
    return text;
}

void Store::save(const std::string& kind, const std::string& name, std::string_view text) {
    AtomicFile file(made(kind));
    file.write(Digest::of(text).hex() + "\n");
    file.write(text);
    file.commit(folder(kind) / name);
}

// Lock files stay: they are empty, and removing one would let two processes hold it.
void Store::each_file(
    const std::function<void(const fs::path&, std::uint64_t, fs::file_time_type::duration)>& visit) const {
    std::error_code gone;
    for (const auto& kind : fs::directory_iterator(root_ / "v1", gone)) {
        if (kind.path().filename() == "locks") continue;
        for (const auto& file : fs::directory_iterator(kind.path(), gone)) {
            const auto changed = file.last_write_time(gone);
            const auto size = file.file_size(gone);
            if (!gone) visit(file.path(), size, fs::file_time_type::clock::now() - changed);
        }
    }
}

std::map<std::string, Store::Usage> Store::usage() const {
    std::map<std::string, Usage> kinds;
    each_file([&](const fs::path& path, std::uint64_t size, auto /*unused*/) {
        auto& usage = kinds[path.parent_path().filename()];
        usage = {usage.files + 1, usage.bytes + size};
    });
    return kinds;
}

Store::Usage Store::prune(std::chrono::hours age) {
    Usage removed;
    each_file([&](const fs::path& path, std::uint64_t size, auto unused) {
        // A running build writes to its unfinished files all the time.
        const bool unfinished = path.extension() == ".part" || path.filename().string().starts_with(unfinished_prefix);
        if (unused >= (unfinished ? std::chrono::minutes(10) : age) && fs::remove(path))
            removed = {removed.files + 1, removed.bytes + size};
    });
    return removed;
}

}  // namespace cudalayer
