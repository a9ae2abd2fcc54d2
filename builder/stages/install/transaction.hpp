#pragma once

#include "layers/os/staging.hpp"
#include "layers/util/image_path.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// Changes many files of a folder, all or none. A journal lets the next one undo what a killed process left half done.
class FolderTransaction : Immovable {
public:
    // Creates and locks the folder.
    explicit FolderTransaction(const fs::path& folder);
    // Undoes all, unless commit() returned.
    ~FolderTransaction();

    // Waits for a commit that is under way in `folder`, and undoes one that was killed.
    static void settle(const fs::path& folder);

    bool made_the_folder() const { return !created_.empty(); }
    // Has the folder go at the end, if it is empty then.
    void remove_folder_if_empty() { created_ = {folder_}; }

    // Where to write the file that is to be `path`. Its folder exists.
    fs::path stage(const ImagePath& path) const;
    // Takes `removed` away and moves the staged files `added` in. A path that is replaced stands in both.
    void commit(const std::vector<ImagePath>& removed, const std::vector<ImagePath>& added);

private:
    void create_folder();
    void roll_back() const;
    void drop_empty_folders(const std::vector<ImagePath>& paths) const;

    fs::path folder_;
    fs::path work_;
    std::vector<fs::path> created_;  // the deepest first
    FileLock lock_;
};

}  // namespace cudalayer
