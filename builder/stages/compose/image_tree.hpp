#pragma once

#include "builder/services/source/base_reader.hpp"
#include "layers/rootfs/accounts.hpp"

namespace cudalayer {

// One platform of a plan on its base: who runs it, what may be written, and what its config layer holds.
// The plan must outlive it.
class ImageTree : Immovable {
public:
    ImageTree(const ImagePlan& image, const PlatformPlan& plan, BaseReader& bases);

    // The base alone.
    const PathTree& base() const { return paths_; }
    BasePaths& base_paths() { return base_paths_; }
    const std::string& base_config() const { return base_config_; }

    const Site& site() const { return site_; }
    const Writable& writable() const { return writable_; }
    // The request's, with what its user needs.
    const ConfigOverrides& overrides() const { return overrides_; }

    // The config layer. This needs the facts of every component.
    Tree config_files(const std::string& inventory) const;
    // Its paths with no wheel read, and so without the links to the components' files.
    Tree planned_config_files() const;

    // Throws where a closed folder keeps the user from a writable one, and warns where it keeps group 0 out.
    void check_writable_is_reached(Reporter& reporter) const;

    // The user is chosen before this machine's files are read. Throws where those files give the name another number.
    // `read_copied` gives the content of one of them by its path in the image.
    using ReadCopied = std::function<std::optional<std::string>(const ImagePath&)>;
    void check_copied_accounts(const ReadCopied& read_copied) const;

    // The base's paths as far as this request asks about them, for a lock. Call it on a new tree of a sealed plan.
    KnownPaths base_answers();

private:
    void set_up_python();
    void set_up_user(const std::string& base_user);
    void set_up_home(const Accounts::User& user, bool is_added, bool base_runs_as_another);
    void set_up_writable();
    bool can_write_to(const ImagePath& folder) const;
    std::string read_accounts(const ImagePath& file);
    void write_accounts(const ImagePath& file, const std::string& before, const std::string& after);
    Tree config_files(const Contents& contents, const std::vector<KnownPart>& parts,
                      const std::string& inventory) const;

    const ImagePlan& image_;
    const PlatformPlan& plan_;
    BaseFacts facts_;
    BasePaths base_paths_;
    PathTree paths_;
    std::string base_config_;
    Site site_;
    ConfigOverrides overrides_;
    Accounts accounts_;       // with those who are added
    std::string named_user_;  // by --user, or else by the base
    Accounts::Identity identity_;
    Tree added_files_;  // to the config layer, for the user's sake
    Writable writable_;
};

}  // namespace cudalayer
