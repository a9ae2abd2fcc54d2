#include "layers/config/r_values.hpp"

#include <fmt/core.h>

namespace cudalayer::r_values {
namespace {

// One token stands on each line. A value is its type and flags, its length, its items and then its attributes.
enum : unsigned {
    Logicals = 10,
    Integers = 13,
    Characters = 16,
    List = 19,
    IsObject = 1U << 8U,
    HasAttributes = 1U << 9U
};

std::string ascii_string(const std::string& text) {
    const auto escaped = replace_all(replace_all(replace_all(text, "\\", "\\\\"), " ", "\\040"), "\n", "\\n");
    return fmt::format("262153\n{}\n{}\n", text.size(), escaped);
}

std::string vector_of(unsigned type, const Strings& items, const Tagged& attributes = {}) {
    std::string tail;
    for (const auto& [name, value] : attributes) {
        type |= name == "class" ? HasAttributes | IsObject : HasAttributes;
        tail += "1026\n1\n" + ascii_string(name) + value;
    }
    return fmt::format("{}\n{}\n{}{}", type, items.size(), join(items, ""), tail.empty() ? "" : tail + "254\n");
}

std::pair<Strings, Strings> names_and_values(const Tagged& items) {
    std::pair<Strings, Strings> both;
    for (const auto& [name, value] : items) {
        both.first.push_back(name);
        both.second.push_back(value);
    }
    return both;
}

}  // namespace

std::string characters(const Strings& texts, const Tagged& attributes) {
    Strings items(texts.size());
    std::transform(texts.begin(), texts.end(), items.begin(), ascii_string);
    return vector_of(Characters, items, attributes);
}

std::string named_characters(const Tagged& texts) {
    const auto [names, values] = names_and_values(texts);
    return characters(values, {{"names", characters(names)}});
}

std::string integers(const std::vector<std::size_t>& numbers) {
    Strings items;
    for (const auto number : numbers) items.push_back(fmt::format("{}\n", number));
    return vector_of(Integers, items);
}

std::string logical(bool value) { return vector_of(Logicals, {value ? "1\n" : "0\n"}); }

std::string list(const Strings& items, const Tagged& attributes) { return vector_of(List, items, attributes); }

std::string named_list(const Tagged& items, Tagged attributes) {
    const auto [names, values] = names_and_values(items);
    attributes.emplace(attributes.begin(), "names", characters(names));
    return list(values, attributes);
}

std::string stored(const std::string& value) { return "A\n2\n262144\n131840\n" + value; }

}  // namespace cudalayer::r_values
