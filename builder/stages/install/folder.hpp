#pragma once

#include "builder/model/lock/plan.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/record_book.hpp"
#include "builder/stages/install/receipt.hpp"
#include "builder/stages/install/transaction.hpp"
#include "builder/stages/install/venv.hpp"

namespace cudalayer {

// What a folder holds; an error where cudalayer did not make it.
Contents read_contents(const fs::path& prefix);

// By their receipt and their presence, the components of a plan that a folder has already.
std::set<std::string> components_in_place(const fs::path& prefix, const PlatformPlan& plan);

// The bytes to download for those of a plan's components that are not in place.
std::uint64_t download_size(const PlatformPlan& plan, const std::set<std::string>& in_place, const Packages& wheels);

// A folder that is being installed into. No other install runs there while this exists.
class Folder : Immovable {
public:
    struct Inputs {
        Packages& wheels;
        RecordBook& book;
        std::size_t jobs;
        Reporter& reporter;
        std::optional<Venv> venv;  // to be linked to the folder
    };

    // With `exact`, what it holds now need not stay.
    Folder(const fs::path& prefix, bool exact);

    // What must stay; null for a new folder, and with `exact`.
    const Contents* kept() const { return kept_ ? &*kept_ : nullptr; }

    // Lays out what an image of this one-platform plan has under /usr/local/cuda, all or nothing. A file that cudalayer
    // did not write, or that was changed since, is never replaced or removed. Returns the components that were in
    // place.
    std::set<std::string> install(ImagePlan plan, const Inputs& inputs);

    // Removes the files that installs wrote and that are unchanged, and the venvs' links to them. Returns how many.
    std::size_t uninstall(Reporter& reporter);

private:
    void warn_of_changes(const Fingerprints& files, Reporter& reporter) const;
    Receipt::Entry unpack(const PlannedLayer& layer, const Inputs& inputs) const;
    Fingerprints stage_shared_files(const ImagePlan& plan) const;
    std::vector<Venv> linked_venvs(Reporter& reporter) const;
    // With no receipt, nothing of ours stays. Returns how many files left.
    std::size_t commit(const std::optional<Receipt>& after, const Fingerprints& staged, Reporter& reporter);
    void check_way_is_free(const ImagePath& path, const std::set<ImagePath>& leaving) const;

    fs::path prefix_;
    FolderTransaction transaction_;
    std::optional<Receipt> before_;
    std::optional<Contents> kept_;
};

}  // namespace cudalayer
