#pragma once

#include "builder/stages/collect/collect.hpp"
#include "layers/util/json_fwd.hpp"
#include "layers/util/reporter.hpp"

// What became of the project's files and of each --copy, in words.
namespace cudalayer {

// For build: what went in though git does not track it, and what the user would miss of all that stayed out.
void announce(const FileReport& report, bool in_full, Reporter& reporter);

// For plan: all that goes in and all that stays out. Unless `in_full`, folders are summed up.
std::string describe(const FileReport& report, bool in_full);

// Adds the keys files, untracked, left_out and copies to plan's JSON.
void add_to_json(const std::vector<FileReport>& reports, Json& json);

}  // namespace cudalayer
