// The part of Index that knows where to look.
#include "builder/services/index/index.hpp"

namespace cudalayer {

std::shared_ptr<WheelSite> Index::site(WheelSite::Kind kind, const Sourced& url) {
    return std::make_shared<WheelSite>(kind, url, authorities_, logins_, store_, client_);
}

// pip's files are read only once an index is needed.
const Index::SearchScope& Index::own_scope() {
    const std::lock_guard lock(mutex_);
    if (own_) return *own_;
    const auto settings = find_index_settings({named_.main, named_.extra.empty() ? spec_indexes_ : named_.extra});
    authorities_ = settings.authorities;
    SearchScope scope;
    if (!settings.main.value.empty()) scope.main = site(WheelSite::Kind::Index, settings.main);
    for (const auto& url : settings.extra) scope.extra.push_back(site(WheelSite::Kind::Index, url));
    return own_.emplace(std::move(scope));
}

void Index::use_extra_indexes(const std::vector<Sourced>& urls) {
    if (urls.empty() && spec_indexes_.empty()) return;
    // An earlier image's pins may lie on its indexes.
    if (!spec_indexes_.empty()) followed_.insert(followed_.begin(), own_scope());
    spec_indexes_ = urls;
    own_.reset();
}

void Index::follow(const IndexLines& lines) {
    SearchScope scope;
    if (lines.no_index || (lines.main && !is_public_index(lines.main->value))) scope.tied = lines.projects;
    if (lines.main || !lines.extra.empty() || !lines.find_links.empty()) own_scope();
    if (lines.main) scope.main = site(WheelSite::Kind::Index, *lines.main);
    for (const auto& url : lines.extra) scope.extra.push_back(site(WheelSite::Kind::Index, url));
    for (const auto& location : lines.find_links) {
        if (contains(location.value, "://")) {
            scope.link_pages.push_back(site(WheelSite::Kind::Links, location));
        } else if (fs::is_directory(location.value)) {
            scope.folders.emplace_back(std::vector{location});
        } else {
            client_.reporter().warning(fmt::format("{}: {} is not a folder here, so pip may find other versions",
                                                   location.source, location.value));
        }
    }
    // With --for, the installer may be given its folders in another way.
    scope.no_index = lines.no_index && (!scope.tied.empty() || !scope.folders.empty() || !scope.link_pages.empty());
    followed_.push_back(std::move(scope));
}

// All that pip would ask, in the order in which uv asks them. A file's --index-url replaces every index before it.
Index::Sites Index::sites_for_versions() {
    const auto& own = own_scope();
    const auto& file = followed_.back();
    const std::lock_guard lock(mutex_);
    const bool replaces = file.main && !given_up_.contains(file.main.get());

    auto sites = file.no_index ? Sites() : file.extra;
    if (!file.no_index && !replaces) sites.insert(sites.begin(), own.extra.begin(), own.extra.end());
    if (!file.no_index) sites.push_back(replaces ? file.main : own.main);
    sites.insert(sites.end(), file.link_pages.begin(), file.link_pages.end());
    std::erase_if(sites, [&](const auto& each) { return !each || given_up_.contains(each.get()); });
    return sites;
}

// A hash says which file is meant, so any site will do, and the user's own come first. But where a requirements file
// has an index of its own, the names in it go only there, and after that to an index that the user named.
Index::Sites Index::sites_for_pins(const std::string& project) {
    Sites sites;
    const auto add = [&](const SearchScope& scope) {
        if (scope.main) sites.push_back(scope.main);
        sites.insert(sites.end(), scope.extra.begin(), scope.extra.end());
        sites.insert(sites.end(), scope.link_pages.begin(), scope.link_pages.end());
    };
    const auto ties_it = [&](const SearchScope& scope) { return scope.tied.contains(project); };
    if (std::ranges::any_of(followed_, ties_it)) {
        for (const auto& scope : followed_) {
            if (ties_it(scope)) add(scope);
        }
        for (const auto& named : named_sites()) sites.push_back(named);
        return sites;
    }
    add(own_scope());
    for (const auto& scope : followed_) add(scope);
    return sites;
}

// An index that the user named for this run stands in for a file's that cannot be reached, as behind a firewall.
bool Index::gives_up_on(WheelSite& site, const Error& error) {
    const auto is_this = [&](const auto& each) { return each.get() == &site; };
    const auto& own = own_scope();
    const bool is_own = is_this(own.main) || std::any_of(own.extra.begin(), own.extra.end(), is_this);
    if (is_own || named_.main.value.empty() || !site.is_unreachable()) return false;

    const std::lock_guard lock(mutex_);
    if (given_up_.insert(&site).second) {
        client_.reporter().warning(
            fmt::format("{} is passed over, so pip may find other versions there: {}", site.describe(), error.what()));
    }
    return true;
}

// Only a hash could show that another index has the same file.
std::vector<const Page*> Index::tied_pages(const std::string& project) {
    const auto pages_on = [&](const Sites& sites) {
        std::vector<const Page*> pages;
        for (const auto& site : sites) pages.push_back(&site->page(project));
        return pages;
    };
    const auto& file = followed_.back();
    try {
        return pages_on(sites_for_versions());
    } catch (Error& error) {
        if (!file.main || !file.main->is_unreachable()) throw;
        if (!file.tied.at(project) || named_sites().empty())
            throw std::move(error).hint("an index that --index-url names may stand in, for requirements with hashes");
        tell_of_stand_in(*named_sites()[0], file.main->describe());
        return pages_on(named_sites());
    }
}

void Index::each_page(const std::string& project, const std::function<void(const Page&)>& visit) {
    if (followed_.back().tied.contains(project)) {
        for (const auto* page : tied_pages(project)) visit(*page);
        return;
    }
    std::vector<const Page*> pages;
    for (const auto& site : sites_for_versions()) {
        try {
            pages.push_back(&site->page(project));
        } catch (const Error& error) {
            if (!gives_up_on(*site, error)) throw;
            return each_page(project, visit);
        }
    }
    for (const auto* page : pages) visit(*page);
}

void Index::each_local_wheel(const std::string& project, const Visit& visit) {
    for (const auto& link : local_.wheels(project)) visit(link);
    for (const auto& link : spec_folders_.back().wheels(project)) visit(link);
    for (const auto& folder : followed_.back().folders) {
        for (const auto& link : folder.wheels(project)) visit(link);
    }
}

std::optional<fs::path> Index::local_path(const Pin& pin) const {
    const auto* file = offered(pin);
    if (file != nullptr && is_readable_file(file->path)) return file->path;
    // A file that came with no hash is the one at its URL, whatever else has its name.
    if (file != nullptr && !file->has_hash() && file->path.empty() && !is_offline()) return std::nullopt;
    auto path = local_.find(pin);
    for (const auto& folder : spec_folders_) path = path ? path : folder.find(pin);
    for (const auto& scope : followed_) {
        for (const auto& folder : scope.folders) path = path ? path : folder.find(pin);
    }
    return path;
}

std::string Index::describe() {
    Strings names;
    for (const auto& site : sites_for_versions()) names.push_back(site->describe());
    if (names.empty()) return "--find-links (no index is set; see --index-url)";
    if (const auto& offline = client_.options().offline)
        return "the cache or --find-links, and " + *offline + " is set";
    return join(names, " or ");
}

std::optional<long> Index::refusal_of(const std::string& project) {
    std::optional<long> status;
    for (const auto& site : sites_for_versions()) {
        status = site->refusal_of(project);
        if (!status) break;
    }
    return status;
}

std::optional<Link> Index::link_on(WheelSite& site, const Pin& pin) {
    const auto project = WheelName::parse(pin.file).project;
    std::optional<Link> found;
    site.page(project).each_wheel(project, [&](const Link& link) {
        if (link.file == pin.file && !found) found = link;
    });
    if (found && found->sha256 && pin.sha256 != Digest() && found->sha256 != pin.sha256) {
        throw Error("{} has the wrong hash in {}: {} is pinned, but it lists {}", pin.file, site.describe(),
                    pin.sha256.str(), found->sha256->str());
    }
    if (found && pin.sha256 != Digest()) found->sha256 = pin.sha256;
    return found;
}

Link Index::remote_link(const Pin& pin) {
    const auto* file = is_offline() ? nullptr : offered(pin);
    const bool has_place = file != nullptr && !(file->url.empty() && file->index.empty() && file->path.empty());
    if (has_place && !is_public_index(file->index)) return tied_link(*file, pin);

    std::optional<Error> first_failure;
    for (const auto& site : sites_for_pins(WheelName::parse(pin.file).project)) {
        try {
            if (auto link = link_on(*site, pin)) return *link;
        } catch (const Error& error) {
            if (!first_failure) first_failure = error;
        }
    }
    if (has_place && !file->url.empty()) {
        auto link = link_to_url(*file);
        link.sha256 = pin.sha256;
        return link;
    }
    if (first_failure) throw Error(*first_failure);

    auto error = Error("{} is not in {}", pin.file, describe());
    if (const auto status = refusal_of(WheelName::parse(pin.file).project))
        error.set_hint("the index answered {} for the project; check its URL and credentials", *status);
    throw std::move(error);
}

}  // namespace cudalayer
