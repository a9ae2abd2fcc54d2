#pragma once

#include "builder/model/lock/lock.hpp"
#include "builder/stages/collect/collect.hpp"
#include "builder/stages/driver/services.hpp"
#include "builder/stages/resolve/resolver.hpp"

namespace cudalayer {

// One image that is asked for.
struct Job {
    ImageSpec spec;
    std::optional<LockedImage> locked;  // from --lock
    fs::path spec_file;                 // the lock beside it is followed as far as it fits. Empty for none
};

// Where a spec's lock lies by default.
fs::path lock_of_spec(const fs::path& spec);

// Points the services at the indexes and the mirror that a spec names, with the logins of its projects' indexes.
void use_origins(Services& services, const ImageSpec& spec);

// Takes the records of a lock, if there is one that can be read, so that only what changed is downloaded.
void adopt_lock(const fs::path& file, RecordBook& book);

// For each variable that looks like a secret. `holders` is what will hold its value.
void warn_of_secrets(const Request& request, const std::string& holders, Reporter& reporter);

// The job's plan, from its lock or by resolving it, with the records of --cache-from and of the lock beside it.
ImagePlan plan_of(Services& services, const Job& job, Purpose purpose, Records records);
// The same with this machine's files.
Collected plan_with_files(Services& services, const Job& job, Purpose purpose, Records records);

}  // namespace cudalayer
