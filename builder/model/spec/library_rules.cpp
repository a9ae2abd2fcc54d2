#include "builder/model/spec/library_rules.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {

LibraryRules::LibraryRules(const Catalogue& catalogue) {
    const std::string file = "libraries.toml";
    const auto top = Table::parse(catalogue.files().label(file), catalogue.files().read(file).value_or(""))
                         .allow({"cuda", "numbered", "driver", "bundled", "opens"});
    cuda = top.texts("cuda");
    numbered = top.texts("numbered");
    driver = top.texts("driver");
    bundled = top.texts("bundled");
    for (const auto& name : top.table("opens").keys()) opens[name] = top.table("opens").texts(name);
    for (const auto& component : catalogue.components())
        optional.insert(optional.end(), component.optional.begin(), component.optional.end());
}

}  // namespace cudalayer
