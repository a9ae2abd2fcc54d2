#include "builder/stages/compose/image_tree.hpp"

#include "builder/model/lock/inventory.hpp"
#include "layers/config/config_layer.hpp"
#include "layers/config/user.hpp"
#include "layers/python/dist_info.hpp"
#include "layers/rootfs/placing.hpp"

namespace cudalayer {
namespace {

const ImagePath passwd_file = "etc/passwd";
const ImagePath group_file = "etc/group";

bool lets_through(const Node& folder, std::optional<std::uint64_t> uid, const std::set<std::uint64_t>& groups) {
    return uid == 0 || (folder.permissions_of(uid, groups) & 1U) != 0;
}

}  // namespace

ImageTree::ImageTree(const ImagePlan& image, const PlatformPlan& plan, BaseReader& bases)
    : image_(image),
      plan_(plan),
      facts_(plan.base_facts.value_or(BaseFacts()).mended(plan.system_libraries, plan.platform)),
      base_paths_(bases.paths(image.request.base, plan)),
      base_config_(bases.config(image.request.base, plan)),
      overrides_(image.request.config) {
    paths_.add_layer("the base", [this](const ImagePath& path) { return base_paths_.node(path); });
    const auto config = plan.base_image() != nullptr ? ConfigSummary::parse(base_config_) : ConfigSummary();
    const bool is_scratch = image.request.base.kind == ImageName::Kind::Scratch;
    site_ = {.kind = is_scratch ? Site::Kind::Scratch : Site::Kind::Image,
             .base = &facts_,
             .paths = &paths_,
             .base_env = config.env};
    set_up_python();
    if (!overrides_.user.empty() || !image.request.writable.empty()) set_up_user(config.user);
    if (!image.request.writable.empty())
        with_context(image.request.source_of("writable", "--writable"), [&] { set_up_writable(); });
}

void ImageTree::set_up_python() {
    const auto& request = image_.request;
    auto& python = site_.python;
    python = {.version = plan_.python_target().python,
              .venv = request.venv.value_or(default_venv),
              .is_activated = request.venv.has_value(),
              .follows_a_lock = request.is_application()};
    for (const auto& part : plan_.packages()) {
        if (WheelName::parse(part.wheel.file).project == "pip") python.has_own_pip = true;
    }
    for (const auto& layer : plan_.components()) {
        if (!layer.is_linked && layer.part().has_facts()) python.unlinked.insert(layer.part().wheel.sha256);
    }
}

std::string ImageTree::read_accounts(const ImagePath& file) {
    const auto walk = paths_.walk(file);
    if (!walk.found()) return "";
    // A scan keeps these files by their names, and we must not replace one whose content we do not have.
    if (walk.path.name() != file.name())
        throw Error("the base's {} leads to {}, which cannot be read", file.absolute(), walk.path.absolute()).usage();
    return base_paths_.text(walk.path);
}

void ImageTree::write_accounts(const ImagePath& file, const std::string& before, const std::string& after) {
    if (after == before) return;
    const auto path = paths_.walk(file).path;
    auto& node = added_files_[path] = base_paths_.node(path).value_or(Node());
    node.data = after;
}

void ImageTree::set_up_user(const std::string& base_user) {
    const Accounts before{.passwd = read_accounts(passwd_file), .group = read_accounts(group_file)};
    if (overrides_.user.empty()) {
        identity_ = before.identify(base_user);
        return;
    }
    auto after = before;
    overrides_.user = with_context(image_.request.source_of("user", "--user"),
                                   [&] { return add_missing_accounts(overrides_.user, after); });
    write_accounts(passwd_file, before.passwd, after.passwd);
    write_accounts(group_file, before.group, after.group);
    identity_ = after.identify(overrides_.user);
    if (identity_.uid == 0) return;

    const auto user = after.find_user(split_once(overrides_.user, ":").first).value();
    const bool is_added = after.passwd != before.passwd;
    const bool has_home = !is_added && !user.home.empty() && paths_.is_folder(user.home);
    if (has_home) return;
    if (!paths_.has(added_home)) added_files_[added_home] = Node::folder(01777);
    // An engine takes the home from passwd unless HOME is set. So we set that where the base's is for another user than
    // ours, and where passwd gives one of the base's users a home that is not there.
    const auto& base_env = site_.base_env;
    const bool base_sets_home = base_env.contains("HOME");
    if (is_added ? base_sets_home : !base_sets_home) overrides_.env.emplace("HOME", added_home);
    for (const auto* name : {"USER", "LOGNAME"}) {
        if (base_env.contains(name)) overrides_.env.emplace(name, user.name);
    }
}

void ImageTree::set_up_writable() {
    if (!identity_.uid) throw Error("the base runs as a user whom its passwd lacks").hint("pass --user").usage();
    const auto config = planned_config_files();
    auto paths = paths_;
    paths.add_layer("the config layer", nodes_in(config));
    writable_.owner = *identity_.uid;
    for (const auto& typed : image_.request.writable) {
        const auto folder = paths.real_folder(typed);
        if (folder.is_root())
            throw Error("{} is the whole image", typed.absolute()).hint("name a folder in it").usage();
        writable_.folders.insert(folder);
        added_files_.emplace(folder, Node::folder());
    }
}

Tree ImageTree::config_files(const Contents& contents, const std::vector<KnownPart>& parts,
                             const std::string& inventory) const {
    auto more = added_files_;
    if (site_.python.follows_a_lock) more[Inventory::file] = Node::file(inventory);
    auto files =
        with_context("the config layer", [&] { return config_layer(contents, parts, site_, std::move(more)); });
    for (auto& [path, node] : files) writable_.apply(path, node);
    return files;
}

Tree ImageTree::config_files(const std::string& inventory) const {
    return config_files(contents_of(image_, plan_), known_parts(image_, plan_), inventory);
}

Tree ImageTree::planned_config_files() const { return config_files(planned_contents(image_, plan_), {}, ""); }

void ImageTree::check_writable_is_reached(Reporter& reporter) const {
    for (const auto& folder : writable_.folders) {
        for (auto above = folder.parent(); !above.is_root(); above = above.parent()) {
            const auto found = paths_.find(above);
            if (!found || writable_.covers(above)) continue;
            if (!lets_through(found->node, identity_.uid, identity_.groups)) {
                throw Error("--writable {}: the base's {} is closed to the image's user", folder.absolute(),
                            above.absolute())
                    .hint("choose another folder, or pass --writable {}", above.absolute())
                    .usage();
            }
            if (lets_through(found->node, std::nullopt, {0})) continue;
            reporter.warning(
                fmt::format("the base's {} is closed to group 0, so only the image's own user can write to {}",
                            above.absolute(), folder.absolute()));
        }
    }
}

KnownPaths ImageTree::base_answers() {
    config_files("");
    const auto& request = image_.request;
    if (!request.project.empty()) paths_.walk(project_root);
    if (request.venv) paths_.walk(site_packages(*request.venv, site_.python.version));
    for (const auto& copy : request.copies) paths_.walk(copy.destination / copy.source.filename().string());
    return base_paths_.answers();
}

}  // namespace cudalayer
