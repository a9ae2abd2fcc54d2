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
    accounts_ = before;
    named_user_ = overrides_.user.empty() ? base_user : overrides_.user;
    if (!overrides_.user.empty()) {
        overrides_.user = with_context(image_.request.source_of("user", "--user"),
                                       [&] { return add_missing_accounts(named_user_, accounts_); });
    }
    identity_ = accounts_.identify(named_user_);
    if (overrides_.user.empty()) return;

    write_accounts(passwd_file, before.passwd, accounts_.passwd);
    write_accounts(group_file, before.group, accounts_.group);
    const auto user = accounts_.find_user(split_once(named_user_, ":").first).value();
    // A base that added this user gave the number, for Kubernetes' sake.
    if (named_user_ == user.name && base_user == std::to_string(user.uid)) overrides_.user = base_user;
    const bool is_added = accounts_.passwd != before.passwd;
    const bool base_runs_as_another = is_added || before.identify(base_user).uid != user.uid;
    set_up_home(user, is_added, base_runs_as_another);
    for (const auto* name : {"USER", "LOGNAME"}) {
        if (base_runs_as_another && site_.base_env.contains(name)) overrides_.env.emplace(name, user.name);
    }
}

bool ImageTree::can_write_to(const ImagePath& folder) const {
    constexpr unsigned write_and_enter = 3;
    if (!paths_.is_folder(folder)) return false;
    const auto node = paths_.find(paths_.walk(folder).path).value().node;
    return (node.permissions_of(identity_.uid, identity_.groups) & write_and_enter) == write_and_enter;
}

// An engine takes the home from passwd unless HOME is set. So we set that only where the one it would take is wrong.
void ImageTree::set_up_home(const Accounts::User& user, bool is_added, bool base_runs_as_another) {
    if (user.uid == 0) return;
    const bool has_home = !is_added && !user.home.empty() && paths_.is_folder(user.home);
    if (!has_home && !paths_.has(added_home)) added_files_[added_home] = Node::folder(01777);

    const auto home = has_home ? user.home : std::string(added_home);
    const auto base_home = site_.base_env.find("HOME");
    const bool is_wrong = base_home == site_.base_env.end()
                              ? user.home != home
                              : is_added || (base_runs_as_another && !can_write_to(base_home->second));
    if (is_wrong) overrides_.env.emplace("HOME", home);
}

void ImageTree::check_copied_accounts(const ReadCopied& read_copied) const {
    // Otherwise nothing in the image holds the user's number, and the engine looks the name up.
    if (overrides_.user == image_.request.config.user && writable_.folders.empty()) return;
    const Accounts copied{.passwd = read_copied(passwd_file).value_or(accounts_.passwd),
                          .group = read_copied(group_file).value_or(accounts_.group)};
    const auto found = copied.identify(named_user_);
    const bool names_a_group = !split_once(named_user_, ":").second.empty();
    if (found.uid == identity_.uid && (!names_a_group || found.gid == identity_.gid)) return;

    auto error =
        Error("a copy replaces /etc/passwd or /etc/group, and does not give '{}' the number that the image does",
              named_user_);
    if (found.uid && found.gid) {
        error.set_hint("pass the numbers of the copied file: --user {}:{}", *found.uid, *found.gid);
    } else {
        error.set_hint("leave that copy out, since --user adds a user by itself");
    }
    throw std::move(error).usage();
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
