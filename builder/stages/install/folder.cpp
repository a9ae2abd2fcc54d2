#include "builder/stages/install/folder.hpp"

#include "builder/stages/compose/wheel_contents.hpp"
#include "builder/stages/seal/seal.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_contents_size = 256'000'000;

const fs::path& checked_prefix(const fs::path& prefix) {
    if (fs::exists(prefix) && !fs::is_directory(prefix))
        throw Error("--prefix {} is not a folder", prefix.string()).usage();
    return prefix;
}

Error no_install_in(const fs::path& prefix) {
    return Error("{} holds no CUDA from cudalayer", prefix.string())
        .hint("name a folder that `cudalayer install` made")
        .usage();
}

// Returns its fingerprint. `fill` adds the content that the node does not hold.
std::string write_node(const fs::path& path, const Node& node, const std::function<void(Sink&)>& fill = nullptr) {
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

void check_nothing_is_dropped(const Contents& kept, const ImagePlan& image) {
    const auto& plan = image.platforms[0];
    if (kept.platform != plan.platform.plain()) {
        throw Error("the folder holds CUDA for {}", kept.platform.str())
            .hint("choose another --prefix, or replace it with --exact")
            .usage();
    }
    for (const auto& component : kept.components) {
        const auto same = [&](const PlannedLayer& layer) { return layer.name == component.name; };
        if (std::any_of(plan.layers.begin(), plan.layers.end(), same)) continue;
        throw Error("the folder holds {}, which {} lacks", component.name,
                    image.is_from_lock ? "the lock" : "CUDA " + plan.cuda.series())
            .hint("--exact removes what is not asked for")
            .usage();
    }
}

std::vector<ImagePath> paths_of(const Fingerprints& files) {
    std::vector<ImagePath> paths;
    paths.reserve(files.size());
    for (const auto& file : files) paths.push_back(file.first);
    return paths;
}

}  // namespace

Contents read_contents(const fs::path& prefix) {
    FolderTransaction::settle(prefix);
    if (!fs::exists(prefix / Contents::file)) throw no_install_in(prefix);
    return Contents::parse(read_file(prefix / Contents::file, max_contents_size));
}

std::set<std::string> components_in_place(const fs::path& prefix, const PlatformPlan& plan) {
    auto receipt = Receipt::read(prefix).value_or(Receipt());
    std::set<std::string> in_place;
    for (const auto& layer : plan.layers) {
        const auto& installed = receipt.components[layer.name];
        const auto is_there = [&](const auto& file) {
            return fs::exists(fs::symlink_status(prefix / file.first.str()));
        };
        if (installed.part == layer.part().key() &&
            std::all_of(installed.files.begin(), installed.files.end(), is_there))
            in_place.insert(layer.name);
    }
    return in_place;
}

std::uint64_t download_size(const PlatformPlan& plan, const std::set<std::string>& in_place, const Packages& wheels) {
    std::set<Digest> counted;
    std::uint64_t total = 0;
    for (const auto& layer : plan.layers) {
        const auto& wheel = layer.part().wheel;
        if (!in_place.contains(layer.name) && !wheels.is_here(wheel) && counted.insert(wheel.sha256).second)
            total += wheel.size;
    }
    return total;
}

Folder::Folder(const fs::path& prefix, bool exact)
    : prefix_(checked_prefix(prefix)), transaction_(prefix), before_(Receipt::read(prefix)) {
    if (!before_ || exact) return;
    if (!fs::exists(prefix / Contents::file)) {
        throw Error("{} is missing, which lists what is installed", (prefix / Contents::file).string())
            .hint("name every component, and pass --exact")
            .usage();
    }
    kept_ = read_contents(prefix);
}

// Throws where writing `path` would replace someone else's file, or go through their link.
void Folder::check_way_is_free(const ImagePath& path, const std::set<ImagePath>& leaving) const {
    for (auto each = path; !each.is_root(); each = each.parent()) {
        std::error_code absent;
        const auto status = fs::symlink_status(prefix_ / each.str(), absent);
        if (!fs::exists(status) || leaving.contains(each) || (each != path && fs::is_directory(status))) continue;
        throw Error("{} is in the way: cudalayer did not write it, or it was changed since",
                    (prefix_ / each.str()).string())
            .hint("move it away, or choose a --prefix of its own, such as ~/cuda");
    }
}

// A file that differs may have been edited on purpose, so it is only named.
void Folder::warn_of_changes(const Fingerprints& files, Reporter& reporter) const {
    Strings changed;
    for (const auto& [path, print] : files) {
        if (fingerprint(prefix_ / path.str()) != print) changed.push_back(path.str());
    }
    if (!changed.empty())
        reporter.warning("changed since the install; remove them and install again to restore them: " + join(changed));
}

Receipt::Entry Folder::unpack(const PlannedLayer& layer, const Inputs& inputs) const {
    const auto& part = layer.part();
    const auto label = layer.label();
    Receipt::Entry component{part.key()};
    const auto package = inputs.wheels.open(part.wheel);
    package->use([&] {
        const Zip wheel(*package);
        const auto placement = place(wheel, part);
        std::uint64_t done = 0;
        std::uint64_t total = 0;
        for (const auto& entry : placement.entries) total += entry.member ? wheel.members()[*entry.member].size : 0;
        for (const auto& entry : placement.entries) {
            component.files[entry.path] = write_node(transaction_.stage(entry.path), entry.node, [&](Sink& out) {
                CallSink counted([&](std::string_view bytes) {
                    out.write(bytes);
                    inputs.reporter.progress(label, done += bytes.size(), total);
                });
                if (entry.member) wheel.extract(wheel.members()[*entry.member], counted);
            });
        }
        if (!part.is_driver_stub()) component.facts = WheelFacts::of(wheel);
    });
    inputs.reporter.finished(label);
    return component;
}

Fingerprints Folder::stage_shared_files(const ImagePlan& plan) const {
    const auto& platform = plan.platforms[0];
    const Site site{Site::Kind::Folder, prefix_.generic_string()};
    Fingerprints files;
    for (const auto& [path, node] :
         added_files(contents_of(plan, platform), known_parts(plan, platform), site).in_toolkit) {
        if (node.kind != Node::Kind::Folder) files[path] = write_node(transaction_.stage(path), node);
    }
    return files;
}

// Their links would name the wrong versions once the folder changes, so they change with it.
std::vector<Venv> Folder::linked_venvs(Reporter& reporter) const {
    std::vector<Venv> venvs;
    for (const auto& folder : before_ ? before_->venvs : std::set<std::string>()) {
        try {
            if (fs::exists(folder)) venvs.emplace_back(folder);
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Usage) throw;
            reporter.warning(fmt::format("{}, so its links into this folder are no longer kept right", error.what()));
        }
    }
    return venvs;
}

std::size_t Folder::commit(const std::optional<Receipt>& after, const Fingerprints& staged, Reporter& reporter) {
    const auto wanted = after ? after->all_files() : Fingerprints();
    std::set<ImagePath> leaving;
    Strings changed;
    for (const auto& [path, print] : before_ ? before_->all_files() : Fingerprints()) {
        if (wanted.contains(path) && !staged.contains(path)) continue;
        const auto found = fingerprint(prefix_ / path.str());
        if (found == print) leaving.insert(path);
        if (found != print && !found.empty() && !wanted.contains(path)) changed.push_back(path.str());
    }
    if (before_) leaving.insert(Receipt::file);
    auto added = paths_of(staged);
    if (after) added.emplace_back(Receipt::file);
    for (const auto& path : added) check_way_is_free(path, leaving);
    if (after) write_file(transaction_.stage(Receipt::file), after->text());
    transaction_.commit({leaving.begin(), leaving.end()}, added);
    if (!changed.empty()) reporter.notice("left in place, since they were changed after the install: " + join(changed));
    return leaving.size();
}

std::size_t Folder::uninstall(Reporter& reporter) {
    if (!before_) throw no_install_in(prefix_);
    for (const auto& venv : linked_venvs(reporter)) venv.link({}, prefix_, Venv::Scope::Linked, reporter);
    const auto removed = commit(std::nullopt, {}, reporter);
    if (before_->made_the_folder) transaction_.remove_folder_if_empty();
    return removed;
}

std::set<std::string> Folder::install(ImagePlan plan, const Inputs& inputs) {
    if (on_windows && !plan.platforms.at(0).platform.is_windows())
        throw Error("a folder for Linux holds symbolic links, so it cannot be made on Windows")
            .hint("install it from WSL")
            .usage();
    const auto& layers = plan.platforms.at(0).layers;
    if (kept_) {
        check_nothing_is_dropped(*kept_, plan);
        plan.with.insert(kept_->with.begin(), kept_->with.end());
    }
    if (inputs.venv || (before_ && !before_->venvs.empty())) {
        if (plan.platforms[0].platform.is_windows()) throw Error("a folder for Windows cannot serve a venv").usage();
        plan.with.insert("python");
    } else if (plan.with.contains("python")) {
        inputs.reporter.notice("pip and uv will use this folder only in a venv that --venv names");
    }
    // Another toolkit's folder shows before any download.
    if (!before_) {
        for (const auto* path : {"version.txt", "version.json", "lib"}) check_way_is_free(path, {});
    }

    Receipt after{.made_the_folder = before_ ? before_->made_the_folder : transaction_.made_the_folder()};
    auto unchanged = components_in_place(prefix_, plan.platforms[0]);
    if (const auto bytes = download_size(plan.platforms[0], unchanged, inputs.wheels); bytes > 0)
        inputs.reporter.notice(fmt::format("{} to download", human_size(bytes)));
    std::vector<Fetch> fetches;
    for (const auto& layer : layers) {
        auto& component = after.components[layer.name];
        if (before_ && unchanged.contains(layer.name)) {
            component = before_->components.at(layer.name);
            warn_of_changes(component.files, inputs.reporter);
            continue;
        }
        const auto& wheel = layer.part().wheel;
        fetches.push_back(
            {wheel.size, [&] { inputs.wheels.locate(wheel); }, [&] { component = unpack(layer, inputs); }});
    }
    fetch_all(std::move(fetches), inputs.jobs);

    PathTree paths;
    Fingerprints staged;
    for (const auto& layer : layers) {
        const auto& component = after.components.at(layer.name);
        for (const auto& file : component.files) paths.claim_alone(layer.part().wheel.file, file.first);
        if (!layer.part().is_driver_stub()) plan.known.learn(layer.part().wheel.sha256, component.facts);
        if (!unchanged.contains(layer.name)) staged.insert(component.files.begin(), component.files.end());
    }
    if (needs_members(plan.with)) learn_members(plan, {inputs.wheels, inputs.book, inputs.jobs});
    for (const auto& layer : layers) {
        if (!layer.part().is_driver_stub())
            after.components.at(layer.name).facts = *plan.known.facts(layer.part().wheel);
    }
    after.shared_files = stage_shared_files(plan);
    staged.insert(after.shared_files.begin(), after.shared_files.end());
    const auto venvs = linked_venvs(inputs.reporter);
    for (const auto& venv : venvs) after.venvs.insert(venv.folder().string());
    if (inputs.venv) after.venvs.insert(inputs.venv->folder().string());
    commit(after, staged, inputs.reporter);

    const auto parts = known_parts(plan, plan.platforms[0]);
    for (const auto& venv : venvs) venv.link(parts, prefix_, Venv::Scope::Linked, inputs.reporter);
    if (inputs.venv) inputs.venv->link(parts, prefix_, Venv::Scope::All, inputs.reporter);
    return unchanged;
}

}  // namespace cudalayer
