#include "builder/services/store/store.hpp"

#include "layers/os/staging.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_note_size = 256'000'000;
constexpr std::size_t hash_digits = 64;
// Several layers may be reading one damaged copy at once.
constexpr int max_damaged_copies = 4;

constexpr auto files_folder = "files";
constexpr auto scratch_folder = "scratch";
// Lock files are never removed: they are empty.
constexpr auto locks_folder = "locks";
constexpr auto note_folders = std::to_array<std::pair<Note, const char*>>({
    {Note::Facts, "facts"},
    {Note::Manifests, "manifests"},
    {Note::Metadata, "metadata"},
    {Note::Pages, "pages"},
    {Note::BlobRepositories, "places"},  // existing caches and `cache info --json` have it under this name
    {Note::Records, "records"},
    {Note::Tags, "tags"},
});

// `cache prune` goes by this time.
void mark_used(const fs::path& path) {
    std::error_code read_only;
    fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
}

bool is_hash(std::string_view text) {
    return text.size() == hash_digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// A note's first line is the hash of the rest.
bool starts_like_a_note(const fs::path& path) {
    try {
        const auto line = File(path).read(0, hash_digits + 1);
        return line.ends_with('\n') && is_hash(trim(line));
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

class Store::Slot final : public CacheSlot {
public:
    Slot(Store& store, const Digest& digest, bool is_cached)
        : store_(store), digest_(digest), path_(store.folder(files_folder) / digest.hex()), is_cached_(is_cached) {}

    std::shared_ptr<Readable> find() override {
        if (!is_cached_ || digest_ == Digest()) return nullptr;
        if (!store_.has(digest_) && store_.prepare(locks_folder)) {
            const auto lock = store_.folder(locks_folder) / digest_.hex();
            lock_.emplace(lock, [&] {
                if (!fs::exists(lock) && store_.prepare(locks_folder)) File(lock, File::Mode::Create).size();
            });
        }
        if (!store_.has(digest_)) return nullptr;
        lock_.reset();
        mark_used(path_);
        return std::make_shared<File>(path_);
    }

    Draft start_draft() override {
        if (is_cached_ && store_.prepare(files_folder)) draft_ = std::make_shared<AtomicFile>(path_.parent_path());
        const auto file = draft_ ? draft_ : nameless_file(store_.scratch());
        return {file, file};
    }

    bool keep_draft(const Digest& digest) override {
        if (!draft_) return false;
        draft_->commit(path_.parent_path() / digest.hex());
        const std::lock_guard lock(store_.mutex_);
        store_.failures_[digest_].copy_is_stuck = false;
        return true;
    }

    bool drop_copy() override {
        std::error_code refused;
        fs::remove(path_, refused);
        const std::lock_guard lock(store_.mutex_);
        auto& failures = store_.failures_[digest_];
        failures.copy_is_stuck = static_cast<bool>(refused);
        return ++failures.damaged_copies <= max_damaged_copies;
    }

    bool forgive_download() override {
        const std::lock_guard lock(store_.mutex_);
        return ++store_.failures_[digest_].damaged_downloads == 1;
    }

private:
    Store& store_;
    Digest digest_;
    fs::path path_;
    bool is_cached_;
    std::optional<FileLock> lock_;
    std::shared_ptr<AtomicFile> draft_;
};

Store::Store(const Sourced& folder, const http::Client& client)
    : root_(full_path(with_context(folder.source, [&] { return typed_path(folder.value); }))),
      source_(folder.source),
      client_(client) {}

Sourced Store::default_folder() {
    if (const auto cache = variable(on_windows ? "LOCALAPPDATA" : "XDG_CACHE_HOME"); !cache.value.empty())
        return {cache.value + "/cudalayer", cache.source};
    if (const auto home = home_folder(); !home.value.empty()) return {home.value + "/.cache/cudalayer", home.source};
    return {".cudalayer-cache", "the current folder"};
}

std::string Store::folder_name(Note kind) {
    for (const auto& [each, name] : note_folders) {
        if (each == kind) return name;
    }
    throw std::logic_error("a kind of note has no folder");
}

bool Store::prepare(const std::string& kind) {
    std::error_code error;
    std::error_code absent;
    fs::create_directories(folder(kind), error);
    const bool refused = error == std::errc::permission_denied || error == std::errc::read_only_file_system ||
                         error == std::errc::operation_not_permitted;
    if (error && !(refused && fs::is_directory(folder(""), absent))) {
        throw Error("cannot create the cache in {} (from {}): {}", root_.string(), source_, error.message())
            .hint("--cache-dir chooses another place");
    }
    if (!is_writable_folder(folder(kind))) return false;
    const std::lock_guard lock(mutex_);
    if (swept_.insert(kind).second) remove_abandoned(folder(kind));
    return true;
}

fs::path Store::scratch() { return prepare(scratch_folder) ? folder(scratch_folder) : fs::temp_directory_path(); }

bool Store::has(const Digest& digest) const {
    const std::lock_guard lock(mutex_);
    const auto known = failures_.find(digest);
    if (known != failures_.end() && known->second.copy_is_stuck) return false;
    return is_readable_file(folder(files_folder) / digest.hex());
}

std::unique_ptr<Package> Store::open(const Pin& pin, std::function<Remote()> locate) {
    return std::make_unique<Package>(pin, std::make_unique<Slot>(*this, pin.sha256, true), std::move(locate), client_);
}

std::unique_ptr<Package> Store::download(const Pin& pin, std::function<Remote()> locate) {
    return std::make_unique<Package>(pin, std::make_unique<Slot>(*this, pin.sha256, false), std::move(locate), client_);
}

std::optional<std::string> Store::load(Note kind, const std::string& name) const {
    const auto path = folder(folder_name(kind)) / name;
    if (!is_readable_file(path)) return std::nullopt;
    mark_used(path);
    std::string text;
    try {
        text = read_file(path, max_note_size);
    } catch (const Error&) {
        return std::nullopt;
    }
    const auto hash = text.substr(0, hash_digits);
    text.erase(0, hash_digits + 1);
    if (hash != Digest::of(text).hex()) return std::nullopt;
    return text;
}

void Store::save(Note kind, const std::string& name, std::string_view text) {
    try {
        if (!prepare(folder_name(kind))) return;
        AtomicFile file(folder(folder_name(kind)));
        file.write(Digest::of(text).hex() + "\n");
        file.write(text);
        file.commit(folder(folder_name(kind)) / name);
    } catch (const Error& error) {
        client_.reporter().detail(fmt::format("a note is not cached: {}", error.what()));
    }
}

void Store::each_file(const std::function<void(const fs::directory_entry&)>& visit) const {
    const auto visit_folder = [&](const std::string& kind, auto is_ours) {
        std::error_code gone;
        for (const auto& file : fs::directory_iterator(folder(kind), gone)) {
            const bool plain = fs::is_regular_file(file.symlink_status(gone));
            if (plain && !is_unfinished(file.path()) && is_ours(file.path())) visit(file);
        }
    };
    visit_folder(files_folder, [](const fs::path& path) { return is_hash(path.filename().string()); });
    for (const auto& [kind, name] : note_folders) visit_folder(name, starts_like_a_note);
}

std::map<std::string, Store::Usage> Store::usage() const {
    std::map<std::string, Usage> kinds;
    each_file([&](const fs::directory_entry& file) {
        std::error_code gone;
        const auto size = file.file_size(gone);
        if (gone) return;
        auto& usage = kinds[file.path().parent_path().filename().string()];
        usage = {usage.files + 1, usage.bytes + size};
    });
    return kinds;
}

Store::Usage Store::prune(std::chrono::hours age) {
    for (const auto* kind : {files_folder, scratch_folder}) remove_abandoned(folder(kind));
    for (const auto& [kind, name] : note_folders) remove_abandoned(folder(name));
    Usage removed;
    each_file([&](const fs::directory_entry& file) {
        std::error_code gone;
        const auto unused = fs::file_time_type::clock::now() - file.last_write_time(gone);
        const auto size = file.file_size(gone);
        const bool old = age.count() == 0 || unused >= age;
        if (!gone && old && fs::remove(file.path())) removed = {removed.files + 1, removed.bytes + size};
    });
    return removed;
}

}  // namespace cudalayer
