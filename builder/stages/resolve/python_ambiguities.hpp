#pragma once

#include "builder/stages/resolve/python_graph.hpp"

namespace cudalayer {

// Says where an installer may choose otherwise than the graph did. It throws where that could change the CUDA wheels
// unseen, and warns where it is unlikely to.
void report_ambiguities(const ResolveInputs& inputs, const PythonGraph& graph);

}  // namespace cudalayer
