#pragma once

#include <memory>

#include "layers/util/error.hpp"
#include "layers/util/json_fwd.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// A TOML table. A getter gives an empty value for a missing key, and for a wrong type an error with file and line.
class Table {
public:
    static Table parse(const std::string& file, std::string_view text);

    // Refuses any other key, with the nearest of these.
    const Table& allow(const Strings& known) const;
    Strings keys() const;
    bool has(const std::string& key) const;
    bool has_table(const std::string& key) const;

    std::string text(const std::string& key) const;
    bool flag(const std::string& key) const;
    std::uint64_t number(const std::string& key) const;
    // A lone string counts as a list of one.
    Strings texts(const std::string& key) const;
    Strings texts_or_numbers(const std::string& key) const;
    Table table(const std::string& key) const;
    std::vector<Table> tables(const std::string& key) const;
    std::vector<std::vector<Table>> lists_of_tables(const std::string& key) const;
    // For a list that may hold both. A lone one counts as a list of one.
    struct Mixed {
        Strings texts;
        std::vector<Table> tables;
    };
    Mixed texts_and_tables(const std::string& key) const;
    // Dates and times become null.
    Json json() const;

    // "FILE:LINE" of a key, or of this table where it lacks the key.
    std::string where(const std::string& key) const;

private:
    struct State;
    explicit Table(std::shared_ptr<const State> state) : state_(std::move(state)) {}
    [[noreturn]] void wrong_type(const std::string& key, std::string_view wanted) const;

    std::shared_ptr<const State> state_;
};

}  // namespace cudalayer
