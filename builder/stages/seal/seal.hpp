#pragma once

#include "builder/model/lock/lock.hpp"
#include "builder/stages/assemble/layers.hpp"

namespace cudalayer {

// The plan with all that the book knows of it. Throws where that contradicts the plan's lock, or shows that two layers
// own one path.
ImagePlan recall(ImagePlan plan, const RecordBook& book);

// Completes a plan. Every layer is offered to `maker`, which must write those that have no record. So a first build
// packs while it uploads, and a `lock` packs into nothing.
LockedImage seal(ImagePlan plan, const LayerSources& sources, LayerMaker& maker, Records records);

}  // namespace cudalayer
