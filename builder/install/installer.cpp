#include "builder/install/installer.hpp"

#include "builder/install/transaction.hpp"
#include "builder/resolve/resolver.hpp"
#include "layers/base/json.hpp"
#include "layers/pack/packer.hpp"
#include "layers/rootfs/glue.hpp"

namespace cudalayer {
namespace {

constexpr auto receipt_file = "share/cudalayer/receipt.json";
constexpr std::uint64_t max_receipt_size = 256'000'000;

// By path: a file's hash, or "-> " and a link's target.
using Fingerprints = std::map<std::string, std::string>;

// What one install wrote for a component, or under the name "" for the toolkit as a whole.
struct Part {
    Digest wheel;
    LayerRecord record;
    Fingerprints files;
    Strings exclude;
    bool driver_stub = false;
};
using Receipt = std::map<std::string, Part>;

Receipt read_receipt(const fs::path& prefix) {
    if (!fs::exists(prefix / receipt_file)) return {};
    return read_json((prefix / receipt_file).string(), read_file(prefix / receipt_file, max_receipt_size),
                     [](const Json& json) {
                         Receipt receipt;
                         for (const auto& [name, part] : json.items()) {
                             receipt[name] = {part.at("wheel"), part.at("record"), part.at("files")};
                             // Receipts of 0.1.0 name no recipe, and had these.
                             const Strings alt_twins = {"*.alt.so*", "*.alt.dll"};
                             receipt[name].exclude = part.value("exclude", name == "nvrtc" ? alt_twins : Strings());
                             receipt[name].driver_stub = part.value("driver_stub", name == "stubs");
                             for (const auto& file : receipt[name].files) {
                                 if (file.first.starts_with('/') || contains(split(file.first, "/"), ".."))
                                     throw Error("'{}' escapes the folder", file.first);
                             }
                         }
                         return receipt;
                     });
}

std::string receipt_text(const Receipt& receipt) {
    Json json;
    for (const auto& [name, part] : receipt)
        json[name] = {{"wheel", part.wheel},
                      {"record", part.record},
                      {"files", part.files},
                      {"exclude", part.exclude},
                      {"driver_stub", part.driver_stub}};
    return pretty(json);
}

// Empty where there is nothing.
std::string fingerprint(const fs::path& path) {
    std::error_code absent;
    const auto status = fs::symlink_status(path, absent);
    if (fs::is_symlink(status)) return "-> " + fs::read_symlink(path).string();
    return fs::is_regular_file(status) ? hash_file(path).digest.hex() : fs::exists(status) ? "folder" : "";
}

std::string write_node(const fs::path& path, const Node& node, const std::function<void(Sink&)>& fill) {
    if (node.kind == Node::Kind::Link) {
        fs::remove(path);
        fs::create_symlink(node.data, path);
        return "-> " + node.data;
    }
    File file(path, File::Mode::Create);
    HashSink hash(&file);
    hash.write(node.data);
    if (fill) fill(hash);
    fs::permissions(path, static_cast<fs::perms>(node.mode));
    return hash.finish().digest.hex();
}

// No layer is made here, so a record's digests are those of nothing.
Part blank_part(LayerRecord record = {}) {
    record.blob = BlobId::of("");
    record.diff_id = record.blob.digest;
    return {record.diff_id, record};
}

Part unpack(Services& services, const LockedLayer& layer, const FolderTransaction& transaction) {
    Part part;
    const auto wheel = services.index.open(layer.wheel);
    wheel->use([&] {
        const Zip zip(*wheel);
        const auto layout = lay_out(zip, layer.recipe);
        std::uint64_t done = 0;
        std::uint64_t total = 0;
        Fingerprints files;
        for (const auto& entry : layout.entries) total += entry.member != nullptr ? entry.member->size : 0;
        for (const auto& entry : layout.entries) {
            files[entry.path] = write_node(transaction.stage(entry.path), entry.node, [&](Sink& out) {
                CallSink counted([&](std::string_view bytes) {
                    out.write(bytes);
                    services.reporter.progress(layer.label(), done += bytes.size(), total);
                });
                if (entry.member != nullptr) zip.extract(*entry.member, counted);
            });
        }
        part = blank_part(describe_wheel(zip, layout).record);
        part.wheel = layer.wheel.sha256;
        part.files = std::move(files);
        part.exclude = layer.recipe.exclude;
        part.driver_stub = layer.recipe.driver_stub;
    });
    services.reporter.finished(layer.label());
    return part;
}

Part write_toolkit_files(const Contents& contents, const fs::path& prefix, const FolderTransaction& transaction) {
    auto tree = toolkit_files(contents);
    if (contents.with.contains("python")) tree.merge(python_glue(contents, prefix));
    if (contents.with.contains("r")) {
        for (const auto& [path, node] : r_package(contents, "..")) tree["R/" + path] = node;
    }
    if (contents.find("opencl") != nullptr && !contents.platform.is_windows()) tree[icd_path] = Node::file(icd_text);
    auto part = blank_part();
    for (const auto& [path, node] : tree) {
        if (node.kind != Node::Kind::Folder) part.files[path] = write_node(transaction.stage(path), node, {});
    }
    return part;
}

Fingerprints all_files(const Receipt& receipt) {
    Fingerprints files;
    for (const auto& part : receipt) files.insert(part.second.files.begin(), part.second.files.end());
    return files;
}

// Throws where writing `path` would replace someone else's file, or go through their link.
void check_way_is_free(const fs::path& prefix, const std::string& path, const std::set<std::string>& leaving) {
    for (auto each = path; !each.empty(); each = parent_of(each)) {
        std::error_code absent;
        const auto status = fs::symlink_status(prefix / each, absent);
        if (!fs::exists(status) || leaving.contains(each) || (each != path && fs::is_directory(status))) continue;
        throw Error("{} is in the way: cudalayer did not write it, or it was changed since", (prefix / each).string())
            .hint("move it away, or choose a --prefix of its own, such as ~/cuda");
    }
}

void check_nothing_is_dropped(const Contents& earlier, const LockedPlatform& locked) {
    for (const auto& component : earlier.components) {
        const auto same = [&](const LockedLayer& layer) { return layer.recipe.component == component.name; };
        if (std::any_of(locked.layers.begin(), locked.layers.end(), same)) continue;
        throw Error("the folder holds {}, which CUDA {} lacks", component.name, locked.cuda.series())
            .hint("--exact removes what is not asked for")
            .usage();
    }
}

// False where a file is missing. One that differs may have been edited on purpose, so it is only named.
bool is_in_place(const Part& part, const fs::path& prefix, Reporter& reporter) {
    Strings changed;
    for (const auto& [path, print] : part.files) {
        const auto found = fingerprint(prefix / path);
        if (found.empty()) return false;
        if (found != print) changed.push_back(path);
    }
    if (!changed.empty())
        reporter.warning("changed since the install; remove them and install again to restore them: " + join(changed));
    return true;
}

void apply(FolderTransaction& transaction, const fs::path& prefix, const Receipt& before, const Receipt& after,
           const Fingerprints& staged, Reporter& reporter) {
    const auto wanted = all_files(after);
    std::set<std::string> leaving;
    Strings changed;
    for (const auto& [path, print] : all_files(before)) {
        if (wanted.contains(path) && !staged.contains(path)) continue;
        const auto found = fingerprint(prefix / path);
        if (found == print) leaving.insert(path);
        if (found != print && !found.empty() && !wanted.contains(path)) changed.push_back(path);
    }
    if (!before.empty()) leaving.insert(receipt_file);
    Strings added;
    for (const auto& file : staged) added.push_back(file.first);
    added.emplace_back(receipt_file);
    for (const auto& path : added) check_way_is_free(prefix, path, leaving);
    write_file(transaction.stage(receipt_file), receipt_text(after));
    transaction.commit({leaving.begin(), leaving.end()}, added);
    if (!changed.empty()) reporter.notice("left in place, since they were changed after the install: " + join(changed));
}

}  // namespace

Contents read_contents(const fs::path& prefix) {
    FolderTransaction::settle(prefix);
    if (!fs::exists(prefix / Contents::file)) {
        throw Error("{} holds no CUDA from cudalayer", prefix.string())
            .hint("name the folder with --prefix; `cudalayer install` makes one")
            .usage();
    }
    return Contents::parse(read_file(prefix / Contents::file, max_receipt_size));
}

Installed install(Services& services, const Request& request, const fs::path& prefix, bool exact) {
    if (fs::exists(prefix) && !fs::is_directory(prefix))
        throw Error("--prefix {} is not a folder", prefix.string()).usage();
    FolderTransaction transaction(prefix);
    const auto before = read_receipt(prefix);
    if (!before.empty() && !exact && !fs::exists(prefix / Contents::file)) {
        throw Error("{} is missing, which lists what is installed", (prefix / Contents::file).string())
            .hint("name every component, and pass --exact")
            .usage();
    }
    const auto earlier = before.empty() || exact ? std::nullopt : std::optional(read_contents(prefix));
    Installed result{resolve_folder(services, request, earlier ? &*earlier : nullptr)};
    auto& locked = result.image.platforms[0];
    if (earlier) check_nothing_is_dropped(*earlier, locked);
    if (before.empty()) {
        for (const auto* path : {"version.txt", "version.json", "lib"}) check_way_is_free(prefix, path, {});
    }

    Receipt after;
    std::vector<const LockedLayer*> work;
    for (const auto& layer : locked.layers) {
        const auto& name = layer.recipe.component;
        auto& part = after[name] = before.contains(name) ? before.at(name) : Part();
        const bool same_recipe = part.exclude == layer.recipe.exclude && part.driver_stub == layer.recipe.driver_stub;
        if (part.wheel == layer.wheel.sha256 && same_recipe && is_in_place(part, prefix, services.reporter)) {
            result.unchanged.insert(name);
            continue;
        }
        if (!services.index.is_here(layer.wheel)) services.index.locate(layer.wheel);
        work.push_back(&layer);
    }
    std::stable_sort(work.begin(), work.end(),
                     [](const auto* a, const auto* b) { return a->wheel.size > b->wheel.size; });
    parallel_for(work.size(), services.jobs, [&](std::size_t i) {
        after.at(work[i]->recipe.component) =
            refetching_damaged([&] { return unpack(services, *work[i], transaction); });
    });

    PathOwners owners;
    Fingerprints staged;
    for (auto& layer : locked.layers) {
        const auto& part = after.at(layer.recipe.component);
        Strings paths;
        for (const auto& file : part.files) paths.push_back(file.first);
        owners.claim(layer.wheel.file, paths);
        layer.record = part.record;
        if (!result.unchanged.contains(layer.recipe.component)) staged.insert(part.files.begin(), part.files.end());
    }
    after[""] = write_toolkit_files(contents_of(result.image, locked), prefix, transaction);
    staged.insert(after[""].files.begin(), after[""].files.end());
    apply(transaction, prefix, before, after, staged, services.reporter);
    return result;
}

}  // namespace cudalayer
