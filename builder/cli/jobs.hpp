#pragma once

#include "builder/cli/command.hpp"
#include "builder/model/lock/lock.hpp"
#include "builder/model/spec/settings.hpp"
#include "builder/stages/driver/build.hpp"
#include "builder/stages/resolve/resolver.hpp"

// From the command line, a spec and a lock to the images that they ask for.
namespace cudalayer {

// The options of every setting up to `scope`.
Options setting_options(Setting::Scope scope);
// --lock and --image.
Options lock_options();
// build's options: the image's, and where it goes.
Options build_options();
Option repack_option();

Records records_mode(const Arguments& arguments);
BuildOptions options_for_building(const Arguments& arguments);

// The spec that the command line names, which for a project's folder is its pyproject.toml; empty where it names a
// version or nothing.
fs::path spec_path(const Arguments& arguments);
// An option outranks the spec, and the spec outranks a variable. With --lock, refuses a lock that no longer fits its
// spec, its --for files or the options.
std::vector<Job> jobs_of(const Arguments& arguments, Setting::Scope scope);

}  // namespace cudalayer
